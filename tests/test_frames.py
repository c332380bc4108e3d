"""Tables of other libraries. The model gets batches of the kind that it was given."""

import datetime

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier

from fastanchors_core import FastAnchorsError, LimeExplainer, TabularExplainer

COUNT = np.arange(600)
PEOPLE = pl.DataFrame(
    {
        "age": pl.Series(COUNT % 61, dtype=pl.Int16),
        "huge": [None if n % 9 == 0 else 2**60 + n % 2 for n in range(600)],
        "debt": pl.Series(np.where(COUNT % 7, COUNT % 5 / 4, np.nan), dtype=pl.Float32),
        "job": [[None, "cook", "nurse"][n % 3] for n in range(600)],
        "grade": pl.Series(["b", "a"] * 300, dtype=pl.Enum(["b", "unused", "a"])),
        "kind": pl.Series(["x", "y", "y", "z"] * 150, dtype=pl.Categorical),
        "day": [datetime.date(2024, 1, 1 + n % 11) for n in range(600)],
        "flag": [True, None, False, True, True] * 120,
    }
)
NUMBERS = (np.random.default_rng(0).integers(2, size=(600, 5)) * 1.5).astype(np.float32)


def decide(rows):
    return rows.select((pl.col("age") > 30) & pl.col("job").is_null() | pl.col("debt").is_nan())


@pytest.mark.parametrize("given", [PEOPLE, PEOPLE.to_arrow()], ids=["polars", "arrow"])
def test_a_frame_reaches_the_model_with_its_own_types_and_gaps(given):
    seen = []

    def model(rows):
        assert type(rows) is type(given) and rows.schema == given.schema
        seen.append(pl.DataFrame(rows))
        return decide(seen[-1]).to_series()

    explainer, expected = TabularExplainer(model, given), decide(PEOPLE).to_series().to_list()
    assert seen[0].cast({"kind": str}).equals(PEOPLE.cast({"kind": str}))
    assert explainer.predict(given) == expected
    result = explainer.explain(given[33:34])
    assert {condition.column for condition in result.conditions} == {"age", "job"}
    assert (
        result
        == explainer.explain(PEOPLE.row(33, named=True))
        == explainer.explain_many(given[32:34])[1]
    )
    assert explainer.apply(result, given).rows == result.rows
    outcomes = pl.Series(expected) ^ pl.Series(COUNT % 61 < 9)
    assert (
        explainer.errors(given, outcomes).to_dict()["rules"][0]["conditions"][0]["column"] == "age"
    )
    assert not explainer.differences(model, given).to_dict()["rules"]


def test_an_estimator_gets_polars_columns_by_name_and_a_fraction_is_not_cut_off():
    rows = pl.DataFrame({"a": COUNT % 9, "b": COUNT % 4})
    model = DecisionTreeClassifier().fit(rows, COUNT % 9 > 4)
    explainer = TabularExplainer(model, rows.select("b", "a"))
    assert explainer.predict(rows) == (COUNT % 9 > 4).tolist()
    assert explainer.predict([{"a": 4.7, "b": 1}]) == [True]
    assert next(iter(LimeExplainer(model, rows).explain(rows[0], samples=300).weights)) == "a"


@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
@pytest.mark.parametrize(
    "kind", [sparse.csr_matrix, sparse.csc_array, sparse.coo_array, np.asmatrix]
)
def test_a_matrix_gives_the_results_of_its_array(kind, tmp_path):
    given, fitted = kind(NUMBERS), LogisticRegression().fit(NUMBERS, NUMBERS[:, 2] > 0)

    def model(rows):
        assert type(rows) is type(given) and rows.dtype == np.float32
        return fitted.predict(rows if sparse.issparse(rows) else np.asarray(rows))

    explainer, plain = TabularExplainer(model, given), TabularExplainer(fitted, NUMBERS)
    assert explainer.explain(kind(NUMBERS[3:4])).text == plain.explain(NUMBERS[3]).text
    assert explainer.predict(given) == plain.predict(NUMBERS)
    assert explainer.explain_many(kind(NUMBERS[:5]), out=tmp_path / "out.csv").certified == 5


def test_a_large_sparse_table_is_never_made_dense_as_a_whole(monkeypatch):
    monkeypatch.setattr("fastanchors_core.support.frames.MOST_DENSE_CELLS", 1000)
    monkeypatch.setattr("fastanchors_core.domains.tabular.table._MOST_SPARSE_CELLS", 1000)
    rows = sparse.csr_array(NUMBERS)
    explainer = TabularExplainer(lambda some: some[:, [0]].toarray() > 0, rows)
    labels = explainer.matching_rows(())
    assert len(labels) == 200 and labels.tolist() == (NUMBERS[labels.index, 0] > 0).tolist()
    with pytest.raises(FastAnchorsError, match="Give fewer rows"):
        explainer.predict(rows)


def test_a_wide_sparse_table_gets_rules_on_the_columns_that_decide():
    rows = sparse.random_array((3000, 400), density=0.03, format="csr", rng=0)

    def model(some):
        return some[:, [3, 50, 170, 399]].sum(axis=1) > 0

    explainer, labels = TabularExplainer(model, rows), model(rows)
    for place, most in ((labels.argmin(), 4), (labels.argmax(), 1)):
        result = explainer.explain(rows[[place]], neighbourhood="overwritten")
        named = {condition.column for condition in result.conditions}
        assert result.status == "certified" and 1 <= len(named) <= most
        assert named <= {"x3", "x50", "x170", "x399"}


def test_what_a_table_cannot_keep_apart_is_refused_if_the_model_does():
    rows = pl.DataFrame({"x": [1.0, None, np.nan] * 9})
    assert TabularExplainer(lambda some: some["x"].to_numpy() > 0, rows).predict(rows[:2]) == [1, 0]
    with pytest.raises(FastAnchorsError, match="NaN and null in the column 'x'"):
        TabularExplainer(lambda some: some["x"].is_null(), rows)
    stored = sparse.csr_array(NUMBERS)
    stored.data[::3] = 0
    with pytest.raises(FastAnchorsError, match="eliminate_zeros"):
        TabularExplainer(lambda some: np.diff(some.indptr) > 2, stored)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (np.zeros((4, 3, 2)), r"has the shape \(4, 3, 2\)"),
        (PEOPLE.lazy(), "collect"),
        (pa.array([1, 2]), r"has the shape \(2,\)"),
        (pd.Series([1, 2]), r"has the shape \(2,\)"),
        ([[1, 2]], "is a list"),
    ],
)
def test_what_is_no_table_is_named(data, cause):
    with pytest.raises(FastAnchorsError, match=cause):
        TabularExplainer(len, data)
