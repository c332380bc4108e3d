"""The column dictionary, regressors, applying a rule, notebooks and the report."""

import sqlite3

import numpy as np
import pandas as pd
import plotly.graph_objects as go
import pytest
from planted import APPROVED, Recorder, approve, columns_of, loans
from sklearn.linear_model import LinearRegression

from fastanchors_core import (
    FastAnchorsError,
    LimeExplainer,
    RuleBank,
    TabularExplainer,
    TextExplainer,
    Thresholded,
    pandas_query,
    rows_report,
    sql_where,
)

REGIONS = ["region_east", "region_north", "region_south"]


def selected(result, data):
    """The rows that the pandas and the SQL export select, which must be the same."""
    data.to_sql("data", database := sqlite3.connect(":memory:"))
    by_sql = database.execute(f'SELECT "index" FROM data WHERE {sql_where(result.conditions)}')
    by_pandas = data.query(pandas_query(result.conditions)).index.tolist()
    assert [number for (number,) in by_sql] == by_pandas
    return by_pandas


@pytest.mark.parametrize(("members", "level"), [(REGIONS, "east"), (REGIONS[1:], "(other)")])
def test_a_one_hot_group_is_one_feature_with_one_level_on(data, members, level, tmp_path):
    dummies = pd.get_dummies(data, drop_first=len(members) == 2)
    model = Recorder(lambda rows: ~rows["region_north"] & ~rows["region_south"])
    explainer = TabularExplainer(model, dummies, columns={"region": {"one_hot": members}})
    row = dummies[data["region"] == "east"].iloc[0]
    result = explainer.explain(row)
    assert result.text == f'IF region = "{level}" THEN the model predicts True'
    assert selected(result, dummies) == data.index[data["region"] == "east"].tolist()
    sent = pd.concat(model.batches)
    assert sent.dtypes.equals(dummies.dtypes)
    assert set(sent[members].sum(axis=1)) == ({1} if len(members) == 3 else {0, 1})
    explainer.pretrain(n=3).save(tmp_path / "a.bank")
    assert explainer.explain(row.tolist(), RuleBank.load(tmp_path / "a.bank")).text == result.text
    with pytest.raises(FastAnchorsError, match="at most one column may be 1"):
        explainer.explain(row.to_dict() | dict.fromkeys(members, True))


def test_a_missing_code_is_a_gap_to_rules_and_a_code_to_the_model(data):
    coded = data.assign(debt=data["debt"].mask(data.index % 4 == 0, -9))
    model = Recorder(
        lambda rows: np.select([rows["debt"] == -9, rows["debt"] < 20], ["ask", "yes"], "no")
    )
    columns = {"debt": {"missing": -9, "label": "Open debt", "unit": "kEUR"}}
    explainer = TabularExplainer(model, coded, columns=columns)
    gap, low = (explainer.explain(APPROVED | {"debt": debt}) for debt in (-9, 5))
    assert gap.text == "IF Open debt is missing THEN the model predicts ask"
    assert low.text == "IF Open debt <= 19 kEUR THEN the model predicts yes"
    assert selected(gap, coded) == coded.index[coded["debt"] == -9].tolist()
    assert selected(low, coded) == coded.index[coded["debt"].between(0, 19)].tolist()
    assert explainer.apply(low, coded).rows == low.rows
    assert {str(batch["debt"].dtype) for batch in model.batches} == {"int64"}
    both, other = {"debt": {"missing": [-9, -8]}}, coded.replace({"debt": {-9: -8}})
    alike = (TabularExplainer(approve, d, columns=both, model_id="m") for d in (coded, other))
    assert "column settings" in next(alike).bank_mismatch(next(alike).pretrain(n=2))
    with pytest.raises(FastAnchorsError, match=r"several ways \(-9, 0\)"):
        TabularExplainer(model, coded, columns={"debt": {"missing": [-9, 0]}})


@pytest.mark.parametrize("method", ["fast", "paper", "vanilla"])
def test_no_rule_breaks_a_bar_or_a_cut_even_with_a_bank_that_does(data, bank, method):
    cut = TabularExplainer(
        approve, data, columns={"income": {"cuts": [30, 75]}}, model_id="approve"
    )
    result = cut.explain(APPROVED, bank, method=method)
    assert [c.value for c in result.conditions if c.column == "income"] == [75]
    barred = TabularExplainer(
        approve, data, columns={"region": {"barred": True}}, model_id="approve"
    )
    for row in (APPROVED, APPROVED | {"region": "south"}):
        result = barred.explain(row, bank, method=method, max_samples=20_000)
        assert "region" not in columns_of(result)
        assert result.status in ("unreached", "stopped")
        assert "Barred from rules: 'region'" in " ".join(result.notes)
    assert all("region" not in columns_of(rule) for rule in barred.refresh(bank).rules)


def test_lime_takes_the_same_dictionary(data):
    def scores(rows):
        return np.column_stack([~rows["region_north"], rows["region_north"]]).astype(float)

    columns = {"region": {"one_hot": REGIONS}, "income": {"cuts": [42], "label": "Pay"}}
    dummies = pd.get_dummies(data)
    result = LimeExplainer(scores, dummies, columns=columns).explain(
        dummies[dummies["region_north"]][:1]
    )
    assert next(iter(result.weights)) == "region"
    assert "Pay > 42" in str(result) or "Pay <= 42" in str(result)
    assert "region = &#34;north&#34;" in result._repr_html_()
    assert result.figures()["weights"].data[0].x[-1] == result.weights["region"]


def test_a_date_condition_is_worded_and_round():
    days = pd.DataFrame({"start": pd.date_range("2019-01-15", periods=36, freq="30D").repeat(20)})
    result = TabularExplainer(lambda rows: rows["start"].dt.year > 2019, days).explain(days[-1:])
    assert result.text == "IF start is after 2019-12-31 THEN the model predicts True"
    explainer = TabularExplainer(lambda rows: rows["start"] > "2019-02-14", days)
    for row in (days[:1], days[-1:]):
        result = explainer.explain(row)
        assert len(selected(result, days)) == result.rows


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        (["income"], "must look like"),
        ({"pay": {"unit": "EUR"}}, "names 'pay', which the data lacks"),
        ({"income": {"units": "EUR"}}, "has the key 'units'"),
        ({"region": {"cuts": [1]}}, "cannot have cut points"),
        ({"income": {"cuts": [500]}}, "rows on both sides"),
        ({"income": {"cuts": ["many"]}}, "takes a number"),
        ({"both": {"one_hot": ["income", "debt"]}}, "at most one column may be 1"),
    ],
)
def test_a_wrong_dictionary_is_named(data, columns, message):
    with pytest.raises(FastAnchorsError, match=message):
        TabularExplainer(approve, data, columns=columns)


def test_a_regressor_is_explained_against_a_threshold_or_a_band(data):
    rows = data[["income", "debt"]]
    model, x = LinearRegression().fit(rows, rows["income"] * 2), {"income": 50, "debt": 1}
    above = TabularExplainer(Thresholded(model, 61), rows)
    assert above.explain(x).label == "above 61"
    assert TabularExplainer(Thresholded(model, 61), rows).bank_mismatch(above.pretrain(n=2)) is None
    within = TabularExplainer(Thresholded(model, band=(79, 121)), rows).explain(x)
    assert within.text == "IF 39 < income <= 60 THEN the model predicts within 79 to 121"
    for options in ({}, {"threshold": 1, "band": (1, 2)}, {"band": (2, 1)}, {"threshold": "x"}):
        with pytest.raises(FastAnchorsError, match=r"threshold|band"):
            Thresholded(model, **options)


def test_a_rule_is_applied_to_other_rows(explainer):
    rows = loans(500, seed=7).assign(extra=1).set_axis(range(1000, 1500))
    applied = explainer.apply([{"column": "income", "op": ">", "value": 50}], rows, label="approve")
    meets = rows["income"] > 50
    assert applied.meets.tolist() == meets.tolist()
    assert (applied.rows, applied.coverage) == (meets.sum(), meets.mean())
    assert applied.rows_agree == (approve(rows[meets]) == "approve").mean()
    assert applied.predictions.index.equals(rows.index[meets])
    assert explainer.apply(explainer.explain(APPROVED), rows.assign(income=0)).rows_agree is None
    with pytest.raises(FastAnchorsError, match="lack the columns 'debt'"):
        explainer.apply(explainer.explain(APPROVED), rows.drop(columns="debt"))


def test_a_result_shows_itself_in_a_notebook(data):
    odd = TabularExplainer(approve, data, columns={"income": {"label": "<b>x</b>"}})
    result = odd.explain(APPROVED)
    assert "&lt;b&gt;x&lt;/b&gt; &gt;" in result._repr_html_()
    figures = result.figures()
    assert all(isinstance(figure, go.Figure) for figure in figures.values())
    assert (list(figures), figures["precision"].data[0].y[1]) == (
        ["precision", "refining"],
        result.precision,
    )
    text = TextExplainer(lambda texts: ["good" in t for t in texts]).explain("a good <i>film")
    assert "&lt;i&gt;film" in text._repr_html_()


def test_the_report_counts_the_decisions_that_one_column_changes(explainer, data):
    rows = pd.DataFrame([APPROVED, APPROVED | {"region": "east"}, APPROVED | {"income": 5}])
    rows.index = ["<b>x</b>", "O'Brien", "c"]
    assert explainer.depends_on("region", rows).tolist() == [True, True, False]
    page = rows_report(explainer, rows, sensitive=["region", "member"], seed=3)
    rich = int((data["income"][::2] > 60).sum())
    assert f"<td>2 of 3</td><td>&lt;b&gt;x&lt;/b&gt;, O&#39;Brien</td><td>{rich} of 1,500" in page
    assert "<td>member</td><td>0 of 3</td>" in page
    assert all(part in page for part in ("id:approve", "seed = 3", "Single changes that flip it"))
    assert not any(part in page for part in ("<b>x</b>", "<script", "http", " src="))
    with pytest.raises(FastAnchorsError, match="at most 200 rows"):
        rows_report(explainer, data)
