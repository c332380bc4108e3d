"""Serve small models with MLflow and MLServer, until it is ended: `python start.py FOLDER`.

Their pins clash with ours, so it runs in an environment of its own, with requirements.txt.
Once both answer, FOLDER has addresses.json, and the rows with each model's own answers.
"""

import json
import os
import signal
import socket
import subprocess
import sys
import time
import urllib.request
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

_HOST, _ROWS, _START_SECONDS = "127.0.0.1", 6000, 180
_NO_TELEMETRY = {"MLFLOW_DISABLE_TELEMETRY": "true", "DO_NOT_TRACK": "true"}


def _applicants() -> tuple[pd.DataFrame, Any]:
    draw = np.random.default_rng(0)
    rows = pd.DataFrame(
        {
            "monthly income": draw.integers(10, 90, _ROWS),
            "debt": np.where(draw.random(_ROWS) < 0.1, np.nan, draw.normal(size=_ROWS)),
            "city": draw.choice(["Aalen", "Bonn", "München"], _ROWS),
            "member": draw.random(_ROWS) < 0.5,
        }
    )
    score = rows["monthly income"] / 20 - rows["debt"].fillna(2) + (rows["city"] == "München")
    return rows, np.where(score + rows["member"] / 2 > 3, "approve", "decline")


def _save_models(folder: Path) -> None:
    import mlflow.sklearn

    rows, outcomes = _applicants()
    numbers = rows[["monthly income", "debt"]].to_numpy()
    encoder = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), ["city"]), remainder="passthrough"
    )
    trees = (HistGradientBoostingClassifier(max_iter=20, random_state=0) for _ in range(2))
    words = make_pipeline(CountVectorizer(), LogisticRegression(C=100))
    models = {
        "loans": make_pipeline(encoder, next(trees)).fit(rows, outcomes),
        "numbers": next(trees).fit(numbers, outcomes == "approve"),
        "reviews": words.fit(["a good film", "a film", "a dull film"], ["pos", "neg", "neg"]),
    }
    inputs = {"numbers": [{"name": "rows", "datatype": "FP64", "shape": [-1, 2]}]}
    for name, model in models.items():
        (home := folder / "mlserver" / name).mkdir(parents=True)
        joblib.dump(model, home / "model.joblib")
        about = {"name": name, "implementation": "mlserver_sklearn.SKLearnModel"}
        (home / "model-settings.json").write_text(
            json.dumps(about | {"inputs": inputs.get(name, [])})
        )
    signature = mlflow.models.infer_signature(rows, outcomes)
    mlflow.sklearn.save_model(
        models["loans"],
        folder / "mlflow",
        signature=signature,
        pip_requirements=[],
        serialization_format="cloudpickle",
    )
    answers = {
        "loans": models["loans"].predict(rows),
        "numbers": models["numbers"].predict(numbers),
    }
    rows.assign(**answers).to_parquet(folder / "rows.parquet")


def _free_ports(count: int) -> list[int]:
    with ExitStack() as stack:
        servers = [stack.enter_context(socket.create_server((_HOST, 0))) for _ in range(count)]
        return [server.getsockname()[1] for server in servers]


def _wait_for(url: str, server: "subprocess.Popen[bytes]") -> None:
    deadline = time.monotonic() + _START_SECONDS
    while server.poll() is None and time.monotonic() < deadline:
        with suppress(OSError), urllib.request.urlopen(url, timeout=5):
            return
        time.sleep(0.3)
    sys.exit(f"{url} does not answer.")


def main() -> None:
    """Ending this process ends both servers."""
    folder, programs = Path(sys.argv[1]).resolve(), Path(sys.executable).parent
    path = f"{programs}{os.pathsep}{os.environ['PATH']}"
    os.environ.update(_NO_TELEMETRY, PATH=path, OMP_NUM_THREADS="1")
    os.chdir(folder)
    _save_models(folder)
    port, http_port, grpc_port = _free_ports(3)
    settings = {"host": _HOST, "http_port": http_port, "grpc_port": grpc_port, "debug": False}
    settings |= {"parallel_workers": 0, "metrics_endpoint": None}
    (folder / "mlserver" / "settings.json").write_text(json.dumps(settings))
    serve = ["mlflow", "models", "serve", "-m", "mlflow", "--env-manager", "local"]
    commands = [[*serve, "-h", _HOST, "-p", str(port)], ["mlserver", "start", "mlserver"]]
    addresses = {"mlflow": f"http://{_HOST}:{port}", "mlserver": f"http://{_HOST}:{http_port}"}
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    with ExitStack() as stack:
        servers = [subprocess.Popen(command, start_new_session=True) for command in commands]
        for server in servers:
            stack.callback(os.killpg, server.pid, signal.SIGTERM)
        _wait_for(f"{addresses['mlflow']}/ping", servers[0])
        _wait_for(f"{addresses['mlserver']}/v2/health/ready", servers[1])
        (folder / "addresses.json").write_text(json.dumps(addresses))
        signal.pause()


if __name__ == "__main__":
    main()
