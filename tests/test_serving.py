"""Small versions of benchmarks/serving, against a real server. Nothing here is timed."""

import gc
import shutil
import sys
import threading
import weakref

import pytest
from threadpoolctl import threadpool_info, threadpool_limits
from visiting import visit

from benchmarks.serving import errands, trials
from benchmarks.serving.cache_faults import first_answer
from benchmarks.serving.server import running_server
from benchmarks.serving.visitor import Visitor
from fastanchors_core.threads import one_thread


@pytest.fixture(scope="module")
def server(adult, cache_folder):
    with running_server(cache_folder) as running:
        yield running


def test_visitors_at_once_get_their_own_answers_and_see_no_other_upload(server):
    figures = trials.crowd(server, 5)
    assert figures["same_as_alone"] == figures["distinct_answers"] == 5
    assert (figures["saw_own_upload"], figures["saw_anothers_upload"]) == (2, 0)


def test_others_are_served_during_a_slow_search_which_ends_when_its_visitors_leave(server):
    assert trials.beside(server, errands.start_slow_search, 1)["job_outlasted_them"]
    assert trials.leaving(server, ["close", "switch", "reload"]) is not None


@pytest.mark.skipif(sys.platform != "linux", reason="The faults are made with Linux's means.")
@pytest.mark.parametrize("fault", ["read-only", "full"])
def test_a_cache_that_takes_no_file_costs_only_time(server, cache_folder, tmp_path, fault):
    if any(cache_folder.glob("*.bank")):
        pytest.skip("With these library versions, each server would refresh the whole bank.")
    with Visitor(server.address) as visitor:
        expected = errands.explain_row(visitor, 0)
    run = first_answer(tmp_path, fault)
    assert (run["answer"], run["files"]) == (expected, 0)


def test_a_cache_that_is_deleted_under_the_server_costs_only_time(server, cache_folder, tmp_path):
    aside = shutil.move(cache_folder, tmp_path / "aside")
    try:
        with Visitor(server.address) as visitor:
            page = visitor.open("tabular", model="XGBoost", bank="None")
            assert "Certified" in page.wait_for("fa-status")
    finally:
        shutil.copytree(aside, cache_folder, dirs_exist_ok=True)


def test_a_visitor_keeps_only_the_last_upload_and_the_last_results(data, monkeypatch):
    monkeypatch.setattr("fastanchors_core.ui.tasks._KEPT_PER_KIND", 2)
    monkeypatch.setattr("fastanchors_core.ui.parts.race._SETTLING_SECONDS", 0)
    app, explainers = visit("data"), []
    for number in range(4):
        table = data.iloc[number : 200 + number].assign(rich=lambda rows: rows["income"] > 50)
        app.switch_page("pages/data.py").run()
        app.main.file_uploader[0].upload("t.csv", table.to_csv(index=False).encode()).run()
        app.selectbox("own-target").set_value("rich").run()
        app.button("load-own").click().run()
        explainers.append(weakref.ref(app.session_state["own-tabular"].explainer))
    gc.collect()
    assert [one() is not None for one in explainers] == [False, False, False, True]
    assert len(app.session_state["kept-search"]) == 2


def test_work_on_one_thread_never_waits_for_another_and_the_last_lifts_the_limit():
    def blas_threads():
        return {one["num_threads"] for one in threadpool_info() if one["user_api"] == "blas"}

    entered, may_leave = threading.Event(), threading.Event()

    def other():
        with one_thread():
            entered.set()
            may_leave.wait()

    with threadpool_limits(2):
        thread = threading.Thread(target=other, daemon=True)
        with one_thread():
            thread.start()
            assert entered.wait(30)
        assert blas_threads() == {1}
        may_leave.set()
        thread.join()
        assert blas_threads() == {2}
