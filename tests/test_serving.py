"""Small versions of benchmarks/serving, against a real server. Nothing here is timed."""

import gc
import shutil
import sys
import threading
import weakref

import pytest
from threadpoolctl import threadpool_info
from visiting import errors_of, finish_jobs, open_part, visit

from benchmarks.serving import errands, trials
from benchmarks.serving.cache_faults import first_answer
from benchmarks.serving.server import running_server
from benchmarks.serving.visitor import Visitor
from fastanchors_core.support.threads import Shared, in_turn, one_thread, pin_blas
from fastanchors_core.ui.banks.jobs import USUAL_SIZES, spare_jobs
from fastanchors_core.ui.runtime import memory as garbage
from fastanchors_core.workspace.demos import DEMOS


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
    assert trials.leaving(server, ["stay"]) is None, "the search ends by itself"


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


def test_a_visitor_keeps_only_the_last_upload(data, monkeypatch):
    monkeypatch.setitem(USUAL_SIZES, "tabular", 2)
    monkeypatch.setattr("fastanchors_core.ui.banks.jobs._MOST_JOBS", 1)
    app, explainers = visit("data"), []
    for number in range(3):
        table = data.iloc[number : 200 + number].assign(rich=lambda rows: rows["income"] > 50)
        app.switch_page("pages/data.py").run()
        app.main.file_uploader[0].upload("t.csv", table.to_csv(index=False).encode()).run()
        app.selectbox("own-target").set_value("rich").run()
        app.button("load-own").click().run()
        explainers.append(weakref.ref(app.session_state["own-tabular"].explainer))
        app.session_state["editing"] = app.session_state["browsing"] = True
        app.switch_page("pages/tabular.py").run()
        for part in app.segmented_control("part").options:
            assert not errors_of(open_part(app, part))
        if number == 0:
            next(one for one in app.button if one.label == "Build a bank").click().run()
            assert "Download" in [one.label for one in finish_jobs(app).get("download_button")]
        for page in ("model", "banks", "lime"):
            assert not errors_of(app.switch_page(f"pages/{page}.py").run())
    gc.collect()
    assert [one() is not None for one in explainers] == [False, False, True]


def test_a_visitor_keeps_only_the_last_results(adult, monkeypatch):
    monkeypatch.setattr("fastanchors_core.ui.runtime.memory._KEPT_PER_KIND", 2)
    app = visit("tabular", model="XGBoost", bank="None", row="0")
    first = weakref.ref(*app.session_state["kept-results"]["search"].values())
    for row in (1, 2):
        assert first() is not None
        app.number_input("row").set_value(row).run()
        gc.collect()
    assert first() is None
    assert max(map(len, app.session_state["kept-results"].values())) == 2


def test_the_server_lets_go_of_a_replaced_upload(server):
    with Visitor(server.address) as visitor:
        held = []
        for number in range(3):
            errands.explain_upload(visitor, number)
            held.append(server.uploaded_bytes)
    assert max(held) - min(held) < 2000 < held[0]  # each file has over 14,000 bytes


def test_a_page_collects_garbage_and_then_rests_in_proportion_to_the_cost(monkeypatch):
    now, collected_at = 0, []

    def collect_for_two_seconds():
        nonlocal now
        collected_at.append(now)
        now += 2

    monkeypatch.setattr(garbage, "monotonic", lambda: now)
    monkeypatch.setattr(gc, "collect", collect_for_two_seconds)
    monkeypatch.setattr("fastanchors_core.ui.shell.COLLECTOR", garbage.Collector())
    for arrival in (0, 3, 61, 62, 65):
        now = arrival
        visit("data")
        for timer in threading.enumerate():
            if isinstance(timer, threading.Timer):
                timer.join()
    assert collected_at == [0, 62]


def test_work_takes_turns_but_a_long_one_holds_up_nobody():
    entered = threading.Event()

    def second():
        with in_turn():
            entered.set()

    with in_turn(seconds=600):
        threading.Thread(target=second).start()
        assert not entered.wait(0.1)
    assert entered.wait(60)
    entered.clear()
    with in_turn(seconds=0.01):
        threading.Thread(target=second).start()
        assert entered.wait(60)


def test_once_blas_is_pinned_work_on_one_thread_never_waits_for_another():
    entered = threading.Event()

    def other():
        with one_thread():
            entered.set()

    pin_blas()
    with one_thread():
        threading.Thread(target=other, daemon=True).start()
        assert entered.wait(30)
    assert {one["num_threads"] for one in threadpool_info() if one["user_api"] == "blas"} == {1}


def test_only_one_visitor_at_a_time_gets_worker_processes(monkeypatch):
    monkeypatch.setattr("joblib.cpu_count", lambda: 3)
    with spare_jobs(DEMOS[0]) as first, spare_jobs(DEMOS[0]) as second:
        assert (first, second) == (3, 1)
    with spare_jobs(DEMOS[0]) as again:
        assert again == 3


def test_a_build_on_a_full_disk_does_without_its_workers(explainer, tmp_path, monkeypatch):
    expected = explainer.pretrain(n=4)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "unwritable"))
    assert explainer.pretrain(n=4, n_jobs=2).rules == expected.rules


def test_a_slow_download_keeps_nobody_from_another_model():
    class Model:
        pass

    shared, got = Shared(), []

    def slow():
        other = threading.Thread(target=lambda: got.append(shared.get("other", Model)), daemon=True)
        other.start()
        other.join(30)
        assert got
        return Model()

    assert shared.get("slow", slow) is not got[0] is shared.get("other", Model)
