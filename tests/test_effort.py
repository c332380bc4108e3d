"""`effort` trades evaluations for coverage, and leaves the certificate alone."""

import numpy as np
import pandas as pd
import pytest
from word_game import play

from fastanchors_core import FastAnchorsError
from fastanchors_core.search.guided.search import GuidedSearch
from fastanchors_core.search.guided.tuning import QUICK_LABELS, SLOW_LABELS, TABLE
from fastanchors_core.settings import EFFORT_LEVELS


def test_on_adult_more_effort_buys_wider_rules(adult):
    rows = adult.test.rows.iloc[:30]
    runs = pd.DataFrame(
        {"level": level, "samples": one.samples, "coverage": one.coverage, "status": one.status}
        for level in EFFORT_LEVELS
        for one in adult.explainer.explain_many(rows, effort=level, neighbourhood="overwritten")
    )
    means = runs.groupby("level", sort=False)[["samples", "coverage"]].mean()
    assert (means.diff().dropna() > 0).all(axis=None)
    assert set(runs.status) == {"certified"}


@pytest.mark.parametrize("effort", [TABLE, QUICK_LABELS, SLOW_LABELS])
def test_only_more_effort_certifies_a_rule_that_is_barely_precise_enough(effort):
    def model(kept):  # word 0 alone has a precision of 31/32
        return (kept[:, 0] == 1) & kept[:, 1:6].any(axis=1)

    def length(level, seed):
        outcome, _ = play(lambda it: GuidedSearch(it, effort.at(level)).run(), model, 24, seed)
        assert outcome.status == "certified"
        return len(outcome.rule)

    low, high = (np.mean([length(level, seed) for seed in range(12)]) for level in ("low", "high"))
    assert high < 1.5 < low


@pytest.mark.parametrize("effort", ["most", 2, None, np.array(["low", "high"])])
def test_an_unknown_level_is_refused_with_the_choices(adult, effort):
    with pytest.raises(FastAnchorsError, match="must be one of low, medium, high"):
        adult.explainer.explain(adult.test.rows.iloc[0], effort=effort)


def test_a_result_records_the_effort_that_was_asked_for(adult):
    result = adult.explainer.explain(adult.test.rows.iloc[0], effort="low")
    assert result.to_dict()["effort"] == "low"


def test_a_borrowed_rule_that_has_held_goes_before_one_that_is_no_wider():
    def either(kept):
        return kept[:, :2].any(axis=1)

    def found(borrowed, seed):
        tuning = SLOW_LABELS.at("medium")
        return play(lambda it: GuidedSearch(it, tuning).run(borrowed), either, 15, seed)[0].rule

    for borrowed in ((0,), (1,)):
        assert {found(borrowed, seed) for seed in range(12)} == {borrowed}
