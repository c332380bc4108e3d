"""The public interface: results, budgets, the stream, and bad requests."""

import json
import subprocess
import sys
import threading
import time

import numpy as np
import pandas as pd
import pytest
from planted import APPROVED, DENIED, Recorder, approve, columns_of, meets, timeless

from fastanchors_core import (
    Borrowed,
    Explanation,
    FastAnchorsError,
    Progress,
    Step,
    TabularExplainer,
)

METHODS = ["fast", "paper", "vanilla"]


@pytest.mark.parametrize("method", METHODS)
def test_finds_the_planted_rule(explainer, bank, data, method):
    result = explainer.explain(APPROVED, bank, method=method, reuse=False)
    assert result.label == "approve"
    assert result.status == ("certified" if method == "fast" else "estimated")
    assert columns_of(result) == {"income", "region"}
    assert result.rows == meets(data, result.conditions).sum()
    assert result.base_rate == np.mean(approve(data) == "approve")


def test_fast_cuts_at_the_boundary_and_vanilla_at_a_quartile(explainer, data):
    assert str(explainer.explain(APPROVED)) == (
        'IF region = "north" AND income > 60 THEN the model predicts approve'
    )
    rule = explainer.explain(APPROVED, method="vanilla").conditions
    (cut,) = (condition.value for condition in rule if condition.column == "income")
    assert cut == np.quantile(data["income"], 0.75, method="inverted_cdf")


def test_the_result_is_plain_json_with_the_fixed_keys(explainer, bank):
    result = explainer.explain(APPROVED, bank, reuse=False, seed=np.int64(3)).to_dict()
    assert json.loads(json.dumps(result, allow_nan=False)) == result
    fixed = "format method status reason label conditions target delta seed base_rate precision"
    fixed += " precision_lower coverage rows rows_agree samples model_calls seconds prototype steps"
    assert set(fixed.split()) <= result.keys()
    assert result["conditions"][0] == {"column": "region", "op": "==", "value": "north"}
    assert result["steps"][0]["kind"] == "HT"


def test_every_form_of_row_gives_the_same_answer(explainer):
    forms = [
        pd.Series(APPROVED),
        pd.Series(APPROVED).iloc[::-1],
        pd.DataFrame([APPROVED]),
        np.array(list(APPROVED.values()), dtype=object),
        list(APPROVED.values()),
    ]
    expected = timeless(explainer.explain(APPROVED))
    assert [timeless(explainer.explain(form)) for form in forms] == [expected] * len(forms)


@pytest.mark.parametrize("method", METHODS)
def test_the_answer_does_not_depend_on_what_ran_before(explainer, bank, method):
    before = np.random.get_state()[1].copy()
    first = explainer.explain(APPROVED, bank, method=method, reuse=False)
    explainer.explain(DENIED, bank, method=method, reuse=False)
    assert explainer.explain(APPROVED, bank, method=method, reuse=False) == first
    assert (np.random.get_state()[1] == before).all()


def test_explain_many_equals_explain(explainer, bank, data):
    rows = data.head(6)
    assert explainer.explain_many(rows, bank, seed=2) == [
        explainer.explain(row, bank, seed=2) for _, row in rows.iterrows()
    ]


@pytest.mark.parametrize("method", ["fast", "vanilla"])
def test_samples_and_calls_are_what_the_model_saw(data, method):
    model = Recorder(approve)
    explainer = TabularExplainer(model, data)
    model.batches.clear()
    result = explainer.explain(APPROVED, method=method)
    assert (result.samples, result.model_calls) == (
        sum(map(len, model.batches)),
        len(model.batches),
    )


def test_fast_sends_an_input_again_only_to_check_the_model():
    coins = pd.DataFrame(np.random.default_rng(0).integers(2, size=(500, 7)), columns=[*"abcdefg"])
    model = Recorder(lambda rows: rows["a"] & rows["b"] & rows["c"])
    explainer = TabularExplainer(model, coins)
    model.batches.clear()
    explainer.explain([1] * 7)
    assert len(model.batches) > 1
    sent = pd.concat(model.batches[1:])
    assert 0 < sent.duplicated().sum() <= len(sent) / 32 + len(model.batches)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("budget", [1, 2, 30, 90])
def test_the_sample_budget_is_kept(explainer, bank, method, budget):
    result = explainer.explain(
        APPROVED, bank, method=method, reuse=False, max_samples=budget, precision=0.99
    )
    assert result.samples <= budget
    if method != "paper" or budget < 30:  # paper's borrowed rule can pass on a part of its batch
        assert result.status == "stopped"
        assert str(budget) in result.reason


def test_a_wide_slow_model_reports_progress_and_stops_in_budget():
    wide = pd.DataFrame(np.random.default_rng(0).random((400, 500))).add_prefix("x")

    def slow(rows):
        time.sleep(0.05)
        return rows.sum(axis=1) > 250

    explainer = TabularExplainer(slow, wide)
    *events, result = explainer.stream(wide.iloc[0], max_samples=500)
    assert (result.status, result.samples) == ("stopped", 500)
    assert len(result.conditions) > 0
    assert result.precision > result.base_rate
    assert [e.samples for e in events if isinstance(e, Progress)][-1] == 500
    assert "seconds" in explainer.explain(wide.iloc[0], max_seconds=0.06).reason


@pytest.mark.parametrize("method", ["fast", "vanilla"])
def test_a_parity_within_three_conditions_is_unreached(method):
    bits = pd.DataFrame(np.random.default_rng(0).integers(2, size=(2000, 20))).add_prefix("b")
    explainer = TabularExplainer(lambda rows: rows.sum(axis=1) % 2, bits)
    result = explainer.explain(bits.iloc[0], method=method, max_conditions=3)
    assert result.status == "unreached"
    assert "limit on conditions (3)" in result.reason
    assert len(result.conditions) <= 3
    assert 0.3 < result.precision_lower <= result.precision < 0.7


@pytest.mark.parametrize("method", METHODS)
def test_max_conditions_also_binds_what_is_borrowed(explainer, bank, method):
    for limit in (0, 1):
        result = explainer.explain(APPROVED, bank, method=method, max_conditions=limit)
        assert (result.status, result.reused) == ("unreached", False)
        assert len(result.conditions) <= limit


@pytest.mark.parametrize("method", ["fast", "paper"])
def test_the_stream_tells_the_story_of_the_result(explainer, bank, data, method):
    for _, row in data.head(15).iterrows():
        *events, result = explainer.stream(row, bank, method=method, reuse=False)
        steps = [event for event in events if isinstance(event, Step)]
        assert result == explainer.explain(row, bank, method=method, reuse=False)
        assert [event for event in events if isinstance(event, Borrowed)] == [result.borrowed]
        assert tuple(steps) == result.steps
        assert steps[-1].rule == result.conditions
        assert steps[-1].precision.measured
        assert [step.samples for step in steps] == sorted(step.samples for step in steps)


def test_closing_the_stream_ends_the_work(data):
    model = Recorder(approve)
    stream = TabularExplainer(model, data).stream(APPROVED, method="vanilla")
    next(stream)
    calls = len(model.batches)
    stream.close()
    assert list(stream) == []
    assert len(model.batches) == calls


def test_cancelling_returns_the_best_rule_so_far():
    coins = pd.DataFrame(np.random.default_rng(0).integers(2, size=(500, 7)))
    explainer = TabularExplainer(lambda rows: rows.iloc[:, :4].all(axis=1), coins)
    cancel = threading.Event()
    for event in explainer.stream([1] * 7, method="vanilla", cancel=cancel):
        if isinstance(event, Step):
            cancel.set()
    assert isinstance(event, Explanation)
    assert (event.status, event.reason) == ("stopped", "The search was cancelled.")
    assert event.precision > event.base_rate


def test_the_readers_pauses_are_not_on_the_clock(explainer, monkeypatch):
    clock, now = time.perf_counter, [0.0]
    monkeypatch.setattr(time, "perf_counter", lambda: clock() + now[0])
    for event in explainer.stream(APPROVED, max_seconds=500):  # noqa: B007
        now[0] += 1000
    assert event.status == "certified"


def test_measure_matches_the_exact_precision(explainer, data):
    north = [{"column": "region", "op": "==", "value": "north"}]
    measured = explainer.measure(APPROVED, north, samples=5000)
    assert measured.precision_lower < (data["income"] > 60).mean() < measured.precision_upper
    assert measured.coverage == (data["region"] == "north").mean()
    assert measured.covers_input
    assert set(approve(measured.agreeing)) == {"approve"}
    assert set(approve(measured.disagreeing)) == {"deny"}
    assert not explainer.measure(APPROVED, [{"column": "debt", "op": ">", "value": 9}]).covers_input


@pytest.mark.parametrize("form", [pd.DataFrame, np.array])
def test_no_example_is_shown_twice(form):
    rows = form([[0, 0], [0, 1], [1, 1]] * 20)
    check = TabularExplainer(lambda batch: np.asarray(batch)[:, 0], rows).measure([0, 1], [])
    assert sorted(np.asarray(check.agreeing).tolist()) == [[0, 0], [0, 1]]
    assert np.asarray(check.disagreeing).tolist() == [[1, 1]]


def test_flips_are_the_nearest_single_changes(explainer):
    flips = {flip.column: (flip.value, flip.label) for flip in explainer.flips(APPROVED)}
    assert flips.keys() == {"income", "region"}
    assert flips["income"] == (60, "deny")


def test_matching_rows_gives_the_models_label_by_position(explainer, data):
    labels = explainer.matching_rows([{"column": "debt", "op": "<=", "value": 3}])
    assert labels.index.tolist() == np.flatnonzero(data["debt"] <= 3).tolist()
    assert labels.tolist() == approve(data[data["debt"] <= 3]).tolist()


@pytest.mark.parametrize(
    ("row", "options", "message"),
    [
        ({"income": 1, "debt": 1, "region": "north"}, {}, "lacks the columns 'member'"),
        ({**APPROVED, "income": "high"}, {}, "'income' got 'high', but takes a number"),
        ([1, 2], {}, "2 values, but the table has 4"),
        (pd.DataFrame([APPROVED] * 2), {}, "2 rows.*explain_many"),
        ("row", {}, "A row is a Series"),
        (APPROVED, {"precision": 1}, "precision .* is 1, but must be .* below 1"),
        (APPROVED, {"precision": 95}, "precision .* is 95"),
        (APPROVED, {"precision": float("nan")}, "precision .* is nan"),
        (APPROVED, {"delta": 0}, "delta .* is 0"),
        (APPROVED, {"delta": "0.1"}, "delta .* is '0.1'"),
        (APPROVED, {"seed": -1}, "seed is -1"),
        (APPROVED, {"max_samples": 0}, "max_samples is 0"),
        (APPROVED, {"max_seconds": -2}, "max_seconds is -2"),
        (APPROVED, {"method": "quick"}, "one of fast, paper, vanilla"),
        (APPROVED, {"method": "paper"}, "Pass bank="),
        (APPROVED, {"threshold": 0.9}, "no option 'threshold'"),
        (APPROVED, {"bank": "income.bank"}, "RuleBank.load"),
    ],
)
def test_a_bad_request_is_refused_at_once_with_its_cause(explainer, row, options, message):
    with pytest.raises(FastAnchorsError, match=message):
        explainer.stream(row, **options)


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ("income > 3", "list of conditions"),
        ([{"column": "age", "op": ">", "value": 3}], "no column 'age'"),
        ([{"column": "income", "op": "<", "value": 3}], "operator '<'"),
        ([{"column": "income", "op": ">"}], "needs a value"),
        ([{"column": "region", "op": ">", "value": "a"}], "no order"),
        ([{"column": "income", "op": ">", "value": 500}], "Neither the input nor any reference"),
    ],
)
def test_a_bad_rule_is_refused_with_its_cause(explainer, rule, message):
    with pytest.raises(FastAnchorsError, match=message):
        explainer.measure(APPROVED, rule)


def test_importing_the_package_loads_no_heavy_library():
    code = "import sys, fastanchors_core; print({'torch', 'streamlit'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
