"""The model sees the user's own values, whatever types a real DataFrame holds."""

import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from planted import columns_of
from scipy import stats

from fastanchors_core import FastAnchorsError, TabularExplainer, pandas_query, sql_where

DAYS = [datetime.date(2024, 1, 1) + datetime.timedelta(2 * day) for day in range(100)]
BANDS = pd.cut([5, 15] * 50, [0, 10, 20, 30])


@pytest.mark.parametrize(
    ("cells", "model", "unseen"),
    [
        (DAYS, lambda x: x > datetime.date(2024, 4, 1), datetime.date(2024, 6, 2)),
        ([Decimal(n) / 4 for n in range(100)], lambda x: x * Decimal(2) > 20, Decimal("20.1")),
        (BANDS, lambda x: x.cat.codes > 0, pd.Interval(20, 30)),
        (pd.arrays.SparseArray([0, 0, 0, 2.5] * 25, fill_value=0), lambda x: x > 1, 3.5),
    ],
    ids=["date", "decimal", "bands", "sparse"],
)
def test_an_unseen_value_keeps_its_columns_type(cells, model, unseen):
    explainer = TabularExplainer(lambda rows: model(rows["x"]), pd.DataFrame({"x": cells}))
    result = explainer.explain({"x": unseen})
    assert (result.status, result.label) == ("certified", True)


def test_one_rows_gap_does_not_change_the_dtype_for_others():
    table = pd.DataFrame({"code": [10, 20] * 50})
    explainer = TabularExplainer(lambda rows: rows["code"].astype(str) == "10", table)
    assert explainer.predict([[10], [None], [20], [10]]) == [True, False, False, True]


def test_a_model_that_tells_none_from_nan_is_refused():
    table = pd.DataFrame({"x": pd.Series(["a", None, np.nan] * 30, dtype=object)})
    with pytest.raises(FastAnchorsError, match="'x' marks missing values in several ways"):
        TabularExplainer(lambda rows: [cell is None for cell in rows["x"]], table)
    result = TabularExplainer(lambda rows: rows["x"].isna(), table).explain({"x": None})
    assert result.text == "IF x is missing THEN the model predicts True"


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("body_mass_index", np.linspace(15, 40, 200)),
        ("price_index", np.arange(200)),
        ("sort_key", np.linspace(0, 1, 200)),
        ("wait", pd.to_timedelta(np.arange(200), "min")),
    ],
)
def test_a_quantity_is_no_id_whatever_its_name(name, cells):
    table = pd.DataFrame({name: cells})
    result = TabularExplainer(lambda rows: rows[name] > cells[120], table).explain(table.iloc[150])
    assert (result.status, columns_of(result)) == ("certified", {name})


def test_a_rule_on_one_exact_row_is_flagged_and_never_stored():
    table = pd.DataFrame(np.random.default_rng(0).random((300, 3)), columns=[*"abc"])
    explainer = TabularExplainer(lambda rows: (rows * 1e6).astype(int).sum(axis=1) % 2, table)
    results = [explainer.explain(table.iloc[0], seed=seed) for seed in range(4)]
    assert {(result.status, result.rows) for result in results} == {("certified", 1)}
    pinned = [result for result in results if all(c.op == "==" for c in result.conditions)]
    assert pinned and all(one.pinned and "pins every feature" in one.notes[0] for one in pinned)
    assert explainer.pretrain(table.head(1)).rules == ()


def test_an_interaction_gets_a_rule_without_idle_columns():
    coins = pd.DataFrame(np.random.default_rng(0).integers(2, size=(3000, 12))).add_prefix("c")
    explainer = TabularExplainer(lambda rows: rows["c0"] ^ rows["c1"], coins)
    for result in explainer.explain_many(coins.head(6)):
        assert (result.status, columns_of(result)) == ("certified", {"c0", "c1"})


@pytest.mark.parametrize("categorical", [[False, True], 1.5])
def test_categorical_takes_names_only(categorical):
    with pytest.raises(FastAnchorsError, match="There is no column"):
        TabularExplainer(lambda rows: rows[0] > 0, pd.DataFrame(np.eye(2)), categorical)


def test_exports_take_a_saved_rule_and_refuse_a_whole_result(explainer, data):
    result = explainer.explain(data.iloc[0])
    for export in (pandas_query, sql_where):
        assert export(result.to_dict()["conditions"]) == export(result.conditions)
        with pytest.raises(FastAnchorsError, match=r"result\.conditions"):
            export(result)


def test_a_search_draws_under_many_rules_what_measuring_draws_under_each(adult):
    domain, rng = adult.explainer._domain, np.random.default_rng(0)
    row = domain.read(adult.test.rows.iloc[0].to_dict() | {"age": 17.5})
    around = domain.neighbourhood(row, "<=50K", True, ())
    picks = (rng.choice(len(around.space), 5).tolist() for _ in range(6))
    rules = [(), around.space.pinned, *(around.space.rule(tuple(some)) for some in picks)]
    drawn = around.draw([(rule, 20_000) for rule in rules], rng).codes
    for rule, ours in zip(rules, np.split(drawn, len(rules)), strict=True):
        theirs = domain.sample(row, tuple(around.conditions[n] for n in rule), 20_000, rng).codes
        assert stats.ks_2samp(ours, theirs).pvalue.min() > 1e-4
