"""Adapters' cost, a failing service and a sparse table: `python -m benchmarks.integration`."""

import json
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain, pairwise
from pathlib import Path
from timeit import timeit
from typing import Any

import numpy as np
import pandas as pd
import requests
from scipy import sparse
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression

from benchmarks.command import existing, new_parser, resumable
from benchmarks.peak_memory import in_new_process, megabytes
from benchmarks.records import kept, record_parts, rounded
from benchmarks.services.proxy import DROP, HANG, Reply, proxy_to
from fastanchors_core import Explanation, HttpModel, TabularExplainer, TextExplainer, load_model
from fastanchors_core.demo import load_adult, load_reviews
from fastanchors_core.demo.reviews import HUB_NAMES
from fastanchors_core.models.matching import matched_to
from fastanchors_core.models.predictor import Predictor
from fastanchors_core.support.frames import as_pandas, form_of
from fastanchors_core.support.threads import one_thread
from fastanchors_core.types import Json

_BATCH, _SECONDS_EACH, _JOB_ROWS, _FAILING = 1000, 4, 2000, 0.05
_FAULTS: list[Reply | str] = [
    (503, {}, b""),
    (429, {"Retry-After": "1"}, b""),
    (500, {}, b""),
    DROP,
    HANG,
]
Pair = tuple[str, Callable[[], object], Callable[[], object]]  # a name, its own call, and ours


def _pair(name: str, own: Callable[[Any], object], model: Any, batch: Any) -> Pair:
    """Ours starts from the rows as a search holds them, and ends with checked labels."""
    rows = as_pandas(batch)
    return (
        name,
        partial(own, batch),
        partial(Predictor(matched_to(model, rows, form_of(batch))), rows),
    )


def _saved_models(folder: Path) -> Iterator[Pair]:
    """On Adult, each in its library's default size."""
    import catboost
    import lightgbm
    import mlflow.sklearn
    import onnxruntime
    import polars as pl
    import skl2onnx
    import torch
    import xgboost

    train = load_adult("gbt").train
    texts = train.rows.select_dtypes(exclude="number").columns.tolist()
    filled, outcomes = train.rows.fillna(dict.fromkeys(texts, "?")), pd.factorize(train.outcomes)[0]
    typed = filled.astype(dict.fromkeys(texts, "category"))
    numbers = typed.assign(**{name: typed[name].cat.codes for name in texts}).astype("float32")

    lightgbm.train(
        {"objective": "binary", "verbose": -1}, lightgbm.Dataset(typed, outcomes)
    ).save_model(folder / "m.txt")
    trees = load_model(folder / "m.txt")
    yield _pair("LightGBM file", trees.predict, trees, typed[:_BATCH])
    matrix = partial(xgboost.DMatrix, enable_categorical=True)
    booster = xgboost.train({"objective": "binary:logistic"}, matrix(typed, outcomes), 100)
    yield _pair(
        "XGBoost Booster", lambda rows: booster.predict(matrix(rows)), booster, typed[:_BATCH]
    )
    quiet = {"verbose": 0, "allow_writing_files": False}
    fitted = catboost.CatBoostClassifier(cat_features=texts, **quiet).fit(
        filled[:2000], outcomes[:2000]
    )
    fitted.save_model(folder / "m.cbm")
    yield _pair("CatBoost file", fitted.predict, load_model(folder / "m.cbm"), filled[:_BATCH])

    forest = RandomForestClassifier(max_depth=10, random_state=0).fit(numbers.to_numpy(), outcomes)
    graph = skl2onnx.to_onnx(forest, numbers.to_numpy(), options={"zipmap": False})
    (folder / "m.onnx").write_bytes(graph.SerializeToString())
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    run = onnxruntime.InferenceSession(folder / "m.onnx", options).run
    yield _pair(
        "ONNX forest",
        lambda rows: run(["label"], {"X": rows.to_numpy()}),
        load_model(folder / "m.onnx"),
        numbers[:_BATCH],
    )

    histograms = HistGradientBoostingClassifier(random_state=0).fit(numbers, outcomes)
    if not (saved := folder / "mlflow").exists():
        signature = mlflow.models.infer_signature(numbers)
        more: Any = {"pip_requirements": [], "serialization_format": "cloudpickle"}
        mlflow.sklearn.save_model(histograms, saved, signature=signature, **more)
    yield _pair(
        "MLflow folder",
        mlflow.pyfunc.load_model(str(saved)).predict,
        load_model(saved),
        numbers[:_BATCH],
    )
    yield _pair("polars frame", histograms.predict, histograms, pl.DataFrame(numbers[:_BATCH]))

    torch.set_num_threads(1)
    sizes = numbers.shape[1], 256, 256, 2
    layers = (
        layer for pair in pairwise(sizes) for layer in (torch.nn.ReLU(), torch.nn.Linear(*pair))
    )
    network = torch.nn.Sequential(*layers)[1:].eval().requires_grad_(False)
    yield _pair(
        "torch module",
        lambda rows: network(torch.tensor(rows.to_numpy())),
        network,
        numbers[:_BATCH],
    )


def _other_pairs(services: Path) -> Iterator[Pair]:
    import transformers

    rows, outcomes = _sparse_table(5000)
    linear = LogisticRegression().fit(rows, outcomes)
    yield _pair("sparse matrix, linear model", linear.predict, linear, rows[:_BATCH])
    address, table = _service(services)

    def post(batch: pd.DataFrame) -> Any:
        content = json.dumps({"dataframe_split": batch.to_dict("split", index=False)})
        headers = {"Content-Type": "application/json"}
        return requests.post(f"{address}/invocations", content, headers=headers, timeout=60).json()

    yield _pair("MLflow service", post, HttpModel(address), table[:_BATCH])
    pipeline = transformers.pipeline("text-classification", HUB_NAMES["bert"])
    texts = load_reviews("bert").test.texts[:_BATCH]
    own, ours = partial(pipeline, texts, batch_size=32), TextExplainer(pipeline)._subject.predict
    yield "transformers pipeline", own, partial(ours, texts)


def _overhead(folder: Path, services: Path) -> Json:
    figures = {}
    for name, *calls in chain(_saved_models(folder), _other_pairs(services)):
        times, deadline = list[list[float]](), time.perf_counter() + _SECONDS_EACH
        while time.perf_counter() < deadline:
            times.append([timeit(call, number=1) for call in calls])
        own, ours = 1000 * np.median(times, axis=0)
        figures[name] = rounded({"own ms": own, "our ms": ours, "added": ours / own - 1})
    return figures


def _service(folder: Path) -> tuple[str, pd.DataFrame]:
    address = json.loads((folder / "addresses.json").read_text())["mlflow"]
    return address, pd.read_parquet(folder / "rows.parquet").drop(columns=["loans", "numbers"])


def _without_costs(result: Explanation) -> Explanation:
    steps = tuple(replace(step, samples=0) for step in result.steps)
    return replace(result, samples=0, model_calls=0, steps=steps)


def _failing_service(services: Path) -> Json:
    (address, table), figures, results = _service(services), dict[str, int](), []
    for name, chance in (("steady", 0), ("failing", _FAILING)):
        draws = np.random.default_rng(0).random(100_000)
        faults = {
            number: _FAULTS[turn % len(_FAULTS)]
            for turn, number in enumerate(np.flatnonzero(draws < chance).tolist())
        }
        with proxy_to(address, faults.get) as proxy:
            explainer = TabularExplainer(HttpModel(proxy.address, timeout=2), table[_JOB_ROWS:])
            sent = [len(json.loads(body)["dataframe_split"]["data"]) for *_, body in proxy.calls]
            results.append(list(map(_without_costs, explainer.explain_many(table[:_JOB_ROWS]))))
        figures |= {
            f"{name} calls": len(proxy.calls),
            f"{name} faults": sum(number < len(proxy.calls) for number in faults),
            f"{name} rows sent to make the explainer": sum(sent),
        }
    return figures | {"same results": sum(a == b for a, b in zip(*results, strict=True))}


def _sparse_table(count: int) -> tuple[Any, Any]:
    """2,000 columns at 1% density, of which 40 decide the class."""
    rng = np.random.default_rng(0)
    rows = sparse.random_array((count, 2000), density=0.01, format="csr", rng=rng)
    return rows, rows[:, :40] @ rng.normal(1, 1, 40) > 0.3


def _sparse_job(out: Path) -> Json:
    rows, outcomes = _sparse_table(100_000)
    model, figures = LogisticRegression().fit(rows, outcomes), dict[str, float]()

    def work() -> None:
        started = time.perf_counter()
        explainer = TabularExplainer(model, rows)
        figures["seconds to make the explainer"] = time.perf_counter() - started
        figures["certified"] = explainer.explain_many(rows[:20], out=out).certified
        figures["seconds for 20 rows"] = (
            time.perf_counter() - started - figures["seconds to make the explainer"]
        )

    return rounded({"megabytes": megabytes(work)[1]} | figures)


def main() -> None:
    """Run what is not yet done, and print the figures."""
    parser = new_parser(__doc__, "integration")
    parser.add_argument(
        "--services", type=existing, required=True, help="services/start.py's folder"
    )
    parser.add_argument("--parts", nargs="+", help="default: all")
    arguments = parser.parse_args()
    folder, services = arguments.folder, arguments.services
    tasks: dict[str, Callable[[], Json]] = {
        "overhead": partial(_overhead, folder, services),
        "failing service": partial(_failing_service, services),
        "sparse table": partial(in_new_process, _sparse_job, folder / "sparse.csv"),
    }
    with resumable(parser, arguments) as where, one_thread():
        parts = {}
        for name in arguments.parts or tasks:
            parts[name] = kept(folder / f"{name}.json", tasks[name])
            print(name, parts[name], flush=True)
        if arguments.record:
            record_parts(arguments.record, parts, where)


if __name__ == "__main__":
    main()
