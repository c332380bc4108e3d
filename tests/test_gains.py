"""The gains over vanilla, as seeded counts of evaluations and coverage. Nothing here is timed.

Each bound lies a little below what is measured, since other library versions train other forests.
"""

import os
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from benchmarks.image_tables import TruthTable
from benchmarks.samplers import vanilla_evaluations
from fastanchors_core import RuleBank
from fastanchors_core.demo import load_adult, load_reviews
from fastanchors_core.demo.recorded import recorded
from fastanchors_core.domains.tabular.real.beam import Beam
from fastanchors_core.search.guided.forecast import Forecaster

TABLES = Path(__file__).with_name("truth-tables.npz")


def means(explainer, inputs, bank=None, **options):
    options |= {"neighbourhood": "overwritten"} if isinstance(inputs, pd.DataFrame) else {}
    results = explainer.explain_many(inputs, bank, seed=0, **options)
    return pd.DataFrame(
        {
            "evaluations": result.samples,
            "coverage": result.coverage,
            "length": len(result.conditions),
            "certified": result.status == "certified",
        }
        for result in results
    ).mean()


def assert_gain(ours, vanilla, fewer, wider):
    assert vanilla.evaluations / ours.evaluations >= fewer
    assert ours.coverage / vanilla.coverage >= wider


@pytest.fixture(scope="module")
def rows(adult):
    return adult.test.rows.iloc[:40]


@pytest.fixture(scope="module")
def vanilla(adult, rows):
    return means(adult.explainer, rows, method="vanilla")


def test_on_adult_the_guided_search_alone_saves_evaluations(adult, rows, vanilla):
    ours = means(adult.explainer, rows)
    assert_gain(ours, vanilla, fewer=5, wider=1.1)
    assert ours.certified == 1


def test_on_adult_the_papers_bank_alone_saves_evaluations(adult, rows, vanilla):
    ours = means(adult.explainer, rows, RuleBank.load(adult.shipped_bank_path), method="paper")
    assert_gain(ours, vanilla, fewer=2, wider=0.7)


def test_on_adult_stored_rules_save_most_evaluations_and_are_wider(adult, rows, vanilla):
    bank = RuleBank.load(adult.shipped_bank_path)
    if adult.explainer.bank_mismatch(bank):
        reason = "These library versions train another forest than the shipped bank's. Rebuild it."
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
    ours = means(adult.explainer, rows, bank)
    assert_gain(ours, vanilla, fewer=38, wider=3)
    assert ours.certified == 1


def test_where_they_draw_alike_vanilla_asks_about_as_much_as_the_authors_code_and_alibi():
    theirs = recorded("samplers")["shuffled"]
    ours = vanilla_evaluations(load_adult("gbt", columns=None), is_shuffled=True)
    assert all(0.85 < ours / theirs[peer] < 1.15 for peer in ("alibi", "anchor-exp"))


def test_vanilla_is_offered_the_published_conditions_alone(adult):
    domain = adult.explainer._domain
    offered = domain.neighbourhood(
        domain.read(adult.test.rows.iloc[0]), "<=50K", False, ()
    ).conditions
    assert {condition.op for condition in offered} == {"==", "<=", ">"}


def test_the_planners_look_at_few_rules(adult, rows, monkeypatch):
    """Most of our own time goes there, so this guards it without a clock."""
    looks = Counter()
    for kind in (Beam, Forecaster):

        def counted(self, rule, look=kind._look):
            looks[type(self)] += 1
            return look(self, rule)

        monkeypatch.setattr(kind, "_look", counted)
    adult.explainer.explain_many(rows)
    assert 0 < looks[Beam] / len(rows) < 20 and 0 < looks[Forecaster] / len(rows) < 18


def test_a_batch_learns_enough_to_spare_most_searches():
    demo = load_adult("gbt", columns=None)
    results = demo.explainer.explain_many(demo.test.rows[:512])[256:]
    alone = demo.explainer.explain_many(demo.test.rows[256:512], reuse=False)
    assert np.mean([one.reused for one in results]) > 0.85
    assert sum(one.coverage for one in results) > 0.95 * sum(one.coverage for one in alone)


def test_a_small_bank_serves_most_rows_for_few_evaluations():
    demo = load_adult("gbt", columns=None)
    bank = demo.explainer.pretrain(n=8)
    assert bank.provenance.build_samples < 150_000
    assert (
        np.mean([one.reused for one in demo.explainer.explain_many(demo.test.rows[:200], bank)])
        > 0.85
    )


def test_on_reviews_fast_saves_evaluations_at_vanillas_coverage():
    demo = load_reviews("rf")
    texts = demo.test.texts[:60]
    ours = means(demo.explainer, texts)
    assert_gain(ours, means(demo.explainer, texts, method="vanilla"), fewer=3.3, wider=0.95)
    assert ours.certified == 1


def test_trimming_shortens_the_rules_of_borderline_reviews(monkeypatch):
    demo = load_reviews("rf")
    texts = np.array(demo.test.texts[1000:1200])
    borderline = texts[demo.model.predict_proba(texts).max(axis=1) < 0.53].tolist()
    trimmed = means(demo.explainer, borderline)
    monkeypatch.setattr("fastanchors_core.search.scored._LONG", np.inf)
    assert trimmed.length < 0.93 * means(demo.explainer, borderline).length
    assert trimmed.certified == 1


def test_on_resnets_truth_tables_fast_saves_evaluations_and_keeps_the_promise():
    with np.load(TABLES) as packed:
        tables = [TruthTable(packed[name]) for name in packed.files]
    ours, vanilla = (
        pd.DataFrame(table.ours(method, seed) for table in tables for seed in range(10))
        for method in ("fast", "vanilla")
    )
    assert_gain(
        ours.mean(numeric_only=True), vanilla.mean(numeric_only=True), fewer=6.7, wider=0.97
    )
    assert set(ours.status) == {"certified"}
    assert (ours.true_precision < 0.95).mean() <= 0.05


def test_measuring_shortens_the_forests_narrowest_rules(adult, monkeypatch):
    rows = adult.test.rows.iloc[:200]
    rich = rows[np.array(adult.explainer.predict(rows)) == ">50K"]
    ours = means(adult.explainer, rich)
    domain = adult.explainer._subject.domain
    monkeypatch.setattr(type(domain), "tuning", replace(domain.tuning, trim_below=0))
    planned_only = means(adult.explainer, rich)
    assert ours.length <= planned_only.length - 0.15
    assert ours.coverage >= 0.97 * planned_only.coverage
    assert ours.certified == 1
