"""Local cores, a real Dask cluster on loopback, and builds that are killed and resumed."""

import json
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import Future
from contextlib import ExitStack
from dataclasses import replace
from itertools import count
from pathlib import Path

import pytest
from distributed import Client
from planted import Recorder, approve, loans

from fastanchors_core import FastAnchorsError, RuleBank, TabularExplainer
from fastanchors_core.cli.main import main
from fastanchors_core.workers.pool import Workers, open_pool
from fastanchors_core.workers.window import finished_futures

TESTS = Path(__file__).parent
ENVIRONMENT = {"PYTHONPATH": f"{TESTS}{os.pathsep}{TESTS.parent}"}


def essence(bank):
    """All but the time that it took."""
    made = replace(bank.provenance, build_seconds=0)
    return made, bank.prototypes, bank.rules, bank.embeddings.tolist()


def free_address():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return f"tcp://127.0.0.1:{free.getsockname()[1]}"


def traced(folder):
    """`approve`, which notes each process that unpickles it."""

    def arrive():
        with (folder / f"{os.getpid()}.arrivals").open("a") as file:
            file.write(".")
        return approve

    class Traced:
        def __call__(self, rows):
            return approve(rows)

        def __reduce__(self):
            return arrive, ()

    return Traced()


def arrivals(folder):
    return [len(path.read_text()) for path in folder.glob("*.arrivals")]


@pytest.fixture(scope="module")
def expected(explainer):
    return explainer.pretrain(n=150)


@pytest.fixture
def dask(tmp_path):
    """Starts `dask ARGUMENTS`, as the docs do."""
    with ExitStack() as stack:

        def start(*arguments):
            command = [sys.executable, "-m", "dask", *arguments, "--host", "127.0.0.1"]
            command += ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
            process = stack.enter_context(
                subprocess.Popen(command, cwd=tmp_path, env=os.environ | ENVIRONMENT)
            )
            stack.callback(process.kill)
            return process

        yield start


def test_local_cores_give_the_same_results_and_get_the_model_once(
    data, explainer, expected, tmp_path
):
    parallel = TabularExplainer(traced(tmp_path), data, model_id="approve")
    assert essence(parallel.pretrain(n=150, n_jobs=2)) == essence(expected)
    assert set(arrivals(tmp_path)) == {1}
    rows = loans(150, seed=1)
    assert parallel.explain_many(rows, n_jobs=2) == explainer.explain_many(rows)
    assert parallel.audit(expected, n_jobs=2).to_dict() == explainer.audit(expected).to_dict()
    both = (
        e.evaluate(expected, rows, searches=3, n_jobs=n) for e, n in [(parallel, 2), (explainer, 1)]
    )
    assert next(both).to_dict() == next(both).to_dict()


def test_a_cluster_gives_the_same_results_though_a_worker_is_killed(
    data, explainer, expected, dask, tmp_path, monkeypatch
):
    address = free_address()
    scheduler = dask("scheduler", "--port", address.rpartition(":")[2])
    workers = [dask("worker", address, "--nthreads", "1", "--no-nanny") for _ in range(2)]
    with Client(address, timeout=60) as client:
        client.wait_for_workers(2, timeout=60)

    def kill_one(done, total):
        if done > 64 and len(arrivals(tmp_path)) == 2:
            workers[0].kill()

    remote = TabularExplainer(traced(tmp_path), data, model_id="approve")
    assert essence(remote.pretrain(n=150, scheduler=address, progress=kill_one)) == essence(
        expected
    )
    assert (workers[0].poll(), arrivals(tmp_path)) == (-9, [1, 1])
    rows = loans(70, seed=1)
    assert remote.explain_many(rows, scheduler=address) == explainer.explain_many(rows)

    def fails_there(rows, home=os.getpid()):  # noqa: B008
        return approve(rows) if os.getpid() == home else 1 / 0

    with pytest.raises(FastAnchorsError, match="The model raised ZeroDivisionError"):
        TabularExplainer(fails_there, data).pretrain(n=2, scheduler=address)
    monkeypatch.setattr("fastanchors_core.workers.cluster.EMPTY_SECONDS", 1)
    with pytest.raises(FastAnchorsError, match="no worker for"):
        explainer.pretrain(
            n=150, scheduler=address, progress=lambda done, _: done and workers[1].kill()
        )
    monkeypatch.setattr("fastanchors_core.workers.cluster.CONNECT_SECONDS", 1)
    with pytest.raises(FastAnchorsError, match="Dask"):
        explainer.pretrain(n=2, scheduler=address, progress=lambda *_: scheduler.kill())


@pytest.mark.parametrize("address", [None, "127.0.0.1:port", "ftp://127.0.0.1:1"])
def test_an_unreachable_scheduler_is_named(explainer, monkeypatch, address):
    monkeypatch.setattr("fastanchors_core.workers.cluster.CONNECT_SECONDS", 1)
    with pytest.raises(FastAnchorsError, match="No Dask scheduler answers at"):
        explainer.pretrain(n=2, scheduler=address or free_address())


def test_a_stopped_build_resumes_without_asking_the_model_again(data, expected, tmp_path):
    model = Recorder(approve)
    explainer = TabularExplainer(model, data, model_id="approve")

    def stop(done, total):
        if done > 200:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        explainer.pretrain(n=150, checkpoint=tmp_path, progress=stop)
    damaged = next(tmp_path.iterdir())
    damaged.write_bytes(damaged.read_bytes()[:99])
    model.batches.clear()
    assert essence(explainer.pretrain(n=150, checkpoint=tmp_path)) == essence(expected)
    assert sum(map(len, model.batches)) < 0.5 * expected.provenance.build_samples
    for other, seed in [(explainer, 1), (TabularExplainer(model, data, model_id="new"), 0)]:
        model.batches.clear()
        built = other.pretrain(n=3, seed=seed, checkpoint=tmp_path)
        assert sum(map(len, model.batches)) >= built.provenance.build_samples


def test_a_checkpoint_needs_a_known_model_and_its_failure_costs_only_time(
    data, explainer, bank, tmp_path
):
    with pytest.raises(FastAnchorsError, match="model_id"):
        TabularExplainer(approve, data).pretrain(n=2, checkpoint=tmp_path)
    (tmp_path / "file").touch()
    with pytest.warns(UserWarning, match="could not be resumed"):
        assert essence(explainer.pretrain(n=12, checkpoint=tmp_path / "file" / "in")) == essence(
            bank
        )


def test_a_killed_command_resumes_to_the_same_bank(tmp_path, capsys):
    loans(600).assign(outcome=approve).to_csv(tmp_path / "loans.csv", index=False)
    words = ["bank", "build", "--data", str(tmp_path / "loans.csv"), "--target", "outcome"]
    words += ["--model", "gbt", "--n", "90", "--jobs", "1", "--out"]
    path, kept = tmp_path / "loans.bank", tmp_path / "loans.bank.unfinished"
    with subprocess.Popen([sys.executable, "-m", "fastanchors_core.cli", *words, path]) as build:
        while len(list(kept.glob("*.npz"))) < 2 and build.poll() is None:
            time.sleep(0.02)
        build.kill()
    assert not path.exists()
    assert main([*words, str(path)]) == main([*words, str(tmp_path / "whole.bank")]) == 0
    assert "Resuming" in capsys.readouterr().err
    assert essence(RuleBank.load(path)) == essence(RuleBank.load(tmp_path / "whole.bank"))
    assert not kept.exists()


def test_tasks_are_read_in_the_calling_thread_and_not_far_past_a_slow_one():
    readers, pulses = [], count()

    def submit(number):
        readers.append(threading.current_thread())
        future = Future()
        if number:
            future.set_result(number)
        return future

    def stop_once_stalled():
        if next(pulses) == 7:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        list(finished_futures(submit, count(), lambda: 1, stop_once_stalled))
    assert readers == [threading.current_thread()] * 8


def test_a_pool_closes_quietly_just_after_a_task_was_handed_in(monkeypatch):
    raised, is_held = [], threading.Event()
    monkeypatch.setattr("threading.excepthook", raised.append)

    def hold(_):  # the executor's own thread runs this, and so cannot take the next task
        is_held.set()
        time.sleep(1)

    with open_pool(None, Workers(2)) as pool:
        pool.executor.submit(time.sleep, 0.5).add_done_callback(hold)
        assert is_held.wait(60)
        late = pool.executor.submit(time.sleep, 60)
    assert raised == []
    assert late.done()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_a_stopped_command_leaves_its_lines_and_nothing_else(tmp_path, number):
    loans(5000).assign(outcome=approve).to_csv(tmp_path / "loans.csv", index=False)
    command = [sys.executable, "-m", "fastanchors_core.cli", "explain", "--data", "loans.csv"]
    command += ["--target", "outcome", "--model", "gbt", "--all", "--jobs", "2", "--out", "a.jsonl"]
    (private := tmp_path / "tmp").mkdir()
    options = {"cwd": tmp_path, "env": os.environ | ENVIRONMENT | {"TMPDIR": str(private)}}
    options["preexec_fn"] = lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL)  # under nohup too
    draft = tmp_path / "a.unfinished.jsonl"
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, **options) as job:
        while not (draft.exists() and draft.stat().st_size) and job.poll() is None:
            time.sleep(0.05)
        job.send_signal(number)
        said = job.stderr.read()  # it ends only once every worker has
    assert list(private.iterdir()) == []
    assert json.loads(draft.read_text().partition("\n")[0])["input"] == 0
    if number != signal.SIGKILL:
        assert job.returncode == 128 + number
        assert said.splitlines()[1:] == ["The finished lines are kept in a.unfinished.jsonl."]
