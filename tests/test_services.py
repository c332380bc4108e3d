"""Models behind HTTP, on a real MLflow server and a real MLServer, and calls that fail.

benchmarks/services/start.py starts them, and FASTANCHORS_SERVICES names its folder.
"""

import email.utils
import io
import json
import os
import pickle
import socket
import sys
import threading
import time
import zipfile
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import quote

import numpy as np
import pandas as pd
import polars as pl
import pytest
import requests
from planted import approve
from sklearn.dummy import DummyClassifier
from test_contract import assert_same_labels, loaded, saved
from test_docs import blocks

from benchmarks.services.proxy import DROP, HANG, proxy_to
from fastanchors_core import (
    Explanation,
    FastAnchorsError,
    HttpModel,
    TabularExplainer,
    TextExplainer,
    Thresholded,
)
from fastanchors_core.cli.main import main
from fastanchors_core.errors import ModelDownError, RefusedInputWarning
from fastanchors_core.models.libraries import prediction_call
from fastanchors_core.models.remote.protocols import mlflow_request
from fastanchors_core.readers.models.opening import open_model
from fastanchors_core.support.files import APP_ROOT
from fastanchors_core.workspace.workspace import as_flags

KEY = "s3cret-key-of-ours"


@pytest.fixture(scope="module")
def services():
    if not (folder := os.environ.get("FASTANCHORS_SERVICES")):
        assert not os.environ.get("CI"), ".ci/run starts the services"
        pytest.skip("no scoring services are running")
    table = pd.read_parquet(Path(folder, "rows.parquet"))
    addresses = json.loads(Path(folder, "addresses.json").read_text())
    return SimpleNamespace(**addresses, table=table, rows=table.iloc[:400, :4])


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr("fastanchors_core.models.patience.FIRST_PAUSE", 0.002)


def answering(body, status=200, **headers):
    return lambda _: (
        status,
        headers,
        body if isinstance(body, bytes) else json.dumps(body).encode(),
    )


def without_costs(result):
    steps = tuple(replace(step, samples=0) for step in result.steps)
    return replace(result, samples=0, model_calls=0, steps=steps)


@pytest.mark.parametrize("server", ["mlflow", "mlserver"])
def test_a_service_gives_its_models_own_labels(services, server):
    paths = {"mlflow": "", "mlserver": "/v2/models/loans/infer"}
    model = HttpModel(getattr(services, server) + paths[server], rows_per_request=700)
    rows, expected = services.rows, services.table["loans"][:400].tolist()
    for file in ("csv", "parquet"):
        assert_same_labels(own := loaded(model, saved(rows, file)), expected)
    gap = rows["debt"].isna().argmax()
    assert np.ravel(model.predict(rows[gap : gap + 1])).tolist() == [expected[gap]]
    assert np.ravel(model.predict(pl.DataFrame(rows))).tolist() == expected
    result = own.explainer.explain(rows.iloc[3])
    assert (result.status, result.label) == ("certified", expected[3])


def test_an_open_inference_model_takes_a_matrix_or_texts(services):
    rows = services.rows[["monthly income", "debt"]]
    explainer = TabularExplainer(HttpModel(f"{services.mlserver}/v2/models/numbers"), rows)
    assert explainer.predict(rows) == services.table["numbers"][:400].tolist()
    result = TextExplainer(HttpModel(f"{services.mlserver}/v2/models/reviews")).explain(
        "a good film"
    )
    assert (result.label, [condition.word for condition in result.conditions]) == ("pos", ["good"])


def test_failing_and_hanging_calls_change_only_the_counts(services):
    faults = {3: (503, {}, b"busy"), 7: HANG, 12: DROP, 16: (500, {}, b"oops")}
    results, sent = [], []
    for fault in (lambda _: None, lambda number: faults.get(number % 19)):
        with proxy_to(services.mlflow, fault) as proxy:
            explainer = TabularExplainer(HttpModel(proxy.address, timeout=2), services.rows)
            before = len(proxy.calls)
            results.append([explainer.explain(services.rows.iloc[n]) for n in range(4)])
            calls = [json.loads(body)["dataframe_split"] for *_, body in proxy.calls[before:]]
            sent.append(len(calls))
            assert sum(r.samples for r in results[-1]) == sum(len(one["data"]) for one in calls)
    assert list(map(without_costs, results[0])) == list(map(without_costs, results[1]))
    assert sent[0] < sent[1]


@pytest.mark.parametrize("as_date", [False, True])
def test_retry_after_is_honoured(services, as_date):
    asked = email.utils.formatdate(time.time() + 2, usegmt=True) if as_date else "1"
    with proxy_to(services.mlflow, {0: (429, {"Retry-After": asked}, b"")}.get) as proxy:
        assert HttpModel(proxy.address).predict(services.rows[:1]) == [services.table["loans"][0]]
    assert proxy.calls[1][0] - proxy.calls[0][0] > 0.8


def test_headers_come_from_the_environment_and_reach_nothing_that_is_kept(
    services, monkeypatch, tmp_path
):
    monkeypatch.setenv("FASTANCHORS_HEADERS", f"Authorization: Bearer {KEY}\r\nX-Team: risk")
    with proxy_to(services.mlflow, lambda _: None) as proxy:
        explainer = TabularExplainer(HttpModel(proxy.address), services.rows)
        explainer.pretrain(n=1, progress=False).save(tmp_path / "b.bank")
    assert {(h["Authorization"], h["X-Team"]) for _, h, _ in proxy.calls} == {
        (f"Bearer {KEY}", "risk")
    }
    manifest = zipfile.ZipFile(tmp_path / "b.bank").read("manifest.json")
    assert KEY.encode() not in manifest + pickle.dumps(explainer) and b"127.0.0.1" not in manifest
    assert as_flags({"model": f"{proxy.address}/invocations?key={KEY}"}) == ("--model", "ADDRESS")


@pytest.mark.parametrize(
    ("fault", "cause", "calls"),
    [
        (answering({"predictions": [1]}), "gave 1 predictions for 2 inputs", 1),
        (answering({"echo": KEY}), "holds no predictions", 1),
        (answering({"predictions": [{"a": 1, "b": 5}] * 2}), "outputs 'a', 'b'", 1),
        (answering(b"<html>Sign in</html>"), "is no JSON", 1),
        (answering(f"bad key {KEY}".encode(), 401), "401.*FASTANCHORS_HEADERS", 1),
        (answering(b"", 307, Location="/elsewhere"), "redirects", 1),
        (answering(b"no column x", 400), "400: 'no column x'", 1),
        (answering(b"", 429, **{"Retry-After": "3600"}), "a wait of 3,600 seconds", 1),
        (answering(b"oops", 500), "failed 4 times.*oops", 4),
        (answering(b"", 503), "8 attempts", 8),
        (lambda _: HANG, "8 attempts", 8),
    ],
)
def test_a_wrong_answer_or_none_gives_its_cause_after_few_calls(fault, cause, calls, monkeypatch):
    monkeypatch.setenv("FASTANCHORS_HEADERS", f"X-Key: {KEY}")
    timeout = 0.2 if fault(0) == HANG else 30
    with proxy_to("", fault) as proxy, pytest.raises(FastAnchorsError, match=cause) as caught:
        HttpModel(proxy.address, timeout=timeout).predict(["a", "b"])
    assert len(proxy.calls) == calls and KEY not in str(caught.value)


@pytest.mark.parametrize(
    ("predictions", "labels"),
    [
        ([{"label": "a", "score": 0.9}], ["a"]),
        ([{"no": 0.25, "yes": 0.75}], ["yes"]),
        ([{"prediction": "b", "probability": 0.7}], ["b"]),
        ([{"decision": "b", "score": 0.7, "error": None}], ["b"]),
        ([{"ok": 0.25, "error": 0.75}], ["error"]),
        ([[0.25, 0.75]], [1]),
        ({"decision": ["c"]}, ["c"]),
    ],
)
def test_the_usual_shapes_of_an_answer_are_read(predictions, labels):
    with proxy_to("", answering({"predictions": predictions})) as proxy:
        assert TextExplainer(HttpModel(proxy.address)).predict(["a text"]) == labels


LONG_KEY = "Ab1/Cd2+" * 60


@pytest.mark.parametrize(
    "fault",
    [
        answering({"error": f"bad {LONG_KEY}"}),
        answering(json.dumps(LONG_KEY).replace("/", r"\/").replace("+", r"\u002B").encode(), 401),
        answering(quote(LONG_KEY, safe="").encode(), 400),
        answering({"predictions": [{"error": f"denied for {LONG_KEY}"}]}),
        answering({"predictions": [f"denied for {LONG_KEY}"]}),
        answering({"predictions": [{LONG_KEY: 0.75, "b": 0.25}]}),
    ],
)
def test_no_part_of_a_key_gets_into_an_error_or_a_label(fault, monkeypatch):
    monkeypatch.setenv("FASTANCHORS_HEADERS", f"Authorization: Bearer {LONG_KEY}")
    with proxy_to("", fault) as proxy:
        explainer = TextExplainer(HttpModel(proxy.address))
        with pytest.raises(FastAnchorsError, match="hidden") as caught:
            explainer.predict(["a"])
        # A job sends probes too, so a reply with one prediction is refused for its length.
        with pytest.raises(FastAnchorsError, match=r"hidden|gave 1 predictions") as in_job:
            explainer.explain_many(["a"], out=(lines := io.StringIO()))
    assert "Cd2" not in f"{caught.value} {in_job.value} {lines.getvalue()}"


def test_a_plain_word_in_a_header_may_be_a_class(monkeypatch):
    monkeypatch.setenv("FASTANCHORS_HEADERS", f"X-Namespace: default\nX-Key: {KEY}")
    with proxy_to("", answering({"predictions": ["default"], "echo": KEY})) as proxy:
        assert HttpModel(proxy.address).predict(["a"]) == ["default"]


def test_a_batch_that_is_too_large_is_halved_for_good(services):
    with proxy_to(services.mlflow, dict.fromkeys([0, 1], (413, {}, b"")).get) as proxy:
        model = HttpModel(proxy.address)
        for _ in range(2):
            assert model.predict(services.rows[:8]) == services.table["loans"][:8].tolist()
    sizes = [len(json.loads(body)["dataframe_split"]["data"]) for *_, body in proxy.calls]
    assert sizes == [8, 4] + [2] * 8


def test_gaps_go_as_null_to_a_service_that_refuses_nan(services):
    gaps = services.rows[services.rows["debt"].isna()]
    with proxy_to(services.mlflow, {0: (400, {}, b"no JSON")}.get) as proxy:
        model = HttpModel(proxy.address)
        for rows in (services.rows, gaps):
            assert model.predict(rows) == services.table["loans"][rows.index].tolist()
    assert [b"NaN" in body for *_, body in proxy.calls] == [True, False, False]
    assert json.dumps(mlflow_request(np.array([[1, np.nan]]), None)) == '{"inputs": [[1.0, null]]}'


@pytest.mark.parametrize("kind", ["table", "text"])
def test_an_input_that_never_gets_an_answer_fails_alone(data, kind):
    def model(batch):
        values = batch if kind == "text" else batch["debt"].tolist()
        if state.is_down or "bad" in values or 777 in values:
            raise TimeoutError("solver gave up")
        return ["good" in text for text in batch] if kind == "text" else approve(batch)

    state, out = SimpleNamespace(is_down=False), io.StringIO()
    if kind == "text":
        explainer, inputs = TextExplainer(model), ["bad", "good film", "dull film"]
    else:
        explainer, inputs = TabularExplainer(model, data), data[:3].assign(debt=[777, 1, 2])
    with pytest.warns(RefusedInputWarning):
        assert explainer.explain_many(inputs, out=out, max_samples=60).failed == 1
    with pytest.raises(FastAnchorsError, match=r"This input failed.*solver gave up"):
        Explanation.from_dict(json.loads(out.getvalue().splitlines()[0]))
    state.is_down = True
    with pytest.raises(ModelDownError):
        explainer.explain_many(inputs, out=out)


def slow(rows):
    time.sleep(0.3)


def test_a_time_limit_travels_with_the_model_and_is_refused_where_idle(monkeypatch, capsys):
    with proxy_to("", lambda _: HANG) as proxy:
        own = SimpleNamespace(slow=slow, cut=Thresholded(slow, 0.5), http=HttpModel(proxy.address))
        own.fitted = DummyClassifier()
        monkeypatch.setitem(sys.modules, "own", own)
        for name in ("slow", "cut", "http", "http.predict"):
            model = pickle.loads(pickle.dumps(open_model(f"own:{name}", 0.02)))
            with pytest.raises(ModelDownError, match="8 attempts"):
                prediction_call(model)(["a"])
    assert (vars(slow), own.cut.wrapped_model, own.http._timeout) == ({}, slow, 60)
    for name in ("own:fitted", "rf", __file__):
        assert main(["explain", "--demo", "adult", "--row", "0", "--timeout", "5", "--model", name])
        assert "would not limit" in capsys.readouterr().err


def test_a_bad_address_and_a_service_that_is_down_are_named_without_the_key(monkeypatch):
    causes = {"ftp://x": "look like", f"http://me:{KEY}@x": "password", "http://x/go": "must end"}
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        causes[f"http://127.0.0.1:{unheard.getsockname()[1]}?key={KEY}"] = "Connection refused"
        for address, cause in causes.items():
            with pytest.raises(FastAnchorsError, match=cause) as caught:
                HttpModel(address).predict(["a"])
            assert KEY not in str(caught.value)
    monkeypatch.setenv("FASTANCHORS_HEADERS", f"Bearer {KEY}")
    with pytest.raises(FastAnchorsError, match="Line 1 of FASTANCHORS_HEADERS"):
        HttpModel("http://127.0.0.1")


def test_a_nightly_job_keeps_its_work_when_the_service_goes_down(services, tmp_path, capsys):
    table = services.table[:5200].drop(columns="numbers").assign(customer=lambda t: t.index + 7000)
    table.to_csv(tmp_path / "all.csv", index=False)
    table[:80].to_csv(tmp_path / "new.csv", index=False)
    out, draft = tmp_path / "out.parquet", tmp_path / "out.unfinished.jsonl"
    state = SimpleNamespace(may_fail=True)

    def fault(_):
        return DROP if state.may_fail and draft.exists() and draft.stat().st_size else None

    with proxy_to(services.mlflow, fault) as proxy:
        command = ["explain", "--all", "--jobs", "1", "--model", proxy.address, "--model-id", "v1"]
        command += ["--data", f"{tmp_path}/all.csv", "--inputs", f"{tmp_path}/new.csv"]
        command += ["--id-column", "customer", "--predictions", "loans", "--out", str(out)]
        assert main(command) == 2 and "finished lines are kept" in capsys.readouterr().err
        state.may_fail = False
        assert main(command) == 0 and "Resuming: 64 finished" in capsys.readouterr().err
    assert not any(b"customer" in body for *_, body in proxy.calls)
    written = pd.read_parquet(out)
    assert written["id"].tolist() == [str(7000 + n) for n in range(80)]
    assert written["label"].tolist() == table["loans"][:80].tolist()


def test_a_service_is_asked_about_few_reference_rows_unless_told(services):
    explainer = TabularExplainer(HttpModel(services.mlflow), services.table.iloc[:, :4])
    assert len(explainer.matching_rows(())) == 5000


def test_a_function_that_calls_a_service_is_tried_again_too(data):
    calls, released, busy = [], threading.Event(), requests.Response()
    busy.status_code = 503

    def model(rows):
        calls.append(len(rows))
        if len(calls) % 3 == 0:
            rows["income"] = 0
            raise [requests.HTTPError(response=busy), ConnectionResetError()][len(calls) % 2]
        if len(calls) == 4:
            released.wait()
        return approve(rows)

    model.seconds_per_call = 1
    explainer, steady = TabularExplainer(model, data), TabularExplainer(approve, data)
    released.set()
    assert explainer.pretrain(n=2).rules == steady.pretrain(n=2).rules
    before, options = sum(calls), {"neighbourhood": "overwritten", "method": "vanilla"}
    result = explainer.explain(data.iloc[0], **options)
    assert without_costs(result) == without_costs(steady.explain(data.iloc[0], **options))
    assert result.samples == sum(calls) - before


def test_the_docs_example_runs(services):
    (code,) = blocks(APP_ROOT / "docs" / "models.md", "py")
    names = {"TabularExplainer": TabularExplainer, "X": services.rows}
    exec(code.replace("http://localhost:5000", services.mlflow), names)
    assert names["explainer"].predict(services.rows) == services.table["loans"][:400].tolist()
