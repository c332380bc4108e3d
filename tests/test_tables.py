"""Tables that break other explainers."""

import sqlite3

import numpy as np
import pandas as pd
import pytest
from planted import Recorder, columns_of, meets
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_iris
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier

from fastanchors_core import FastAnchorsError, RuleBank, TabularExplainer, pandas_query, sql_where
from fastanchors_core.support.text_columns import TEXT


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def rule_of(result):
    return [tuple(condition.to_dict().values()) for condition in result.conditions]


@pytest.fixture
def mixed(rng):
    rows = 600

    def with_gaps(values, dtype):
        return pd.Series(values).astype(dtype).mask(rng.random(rows) < 0.1)

    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 400, rows), "D")
    return pd.DataFrame(
        {
            "text": with_gaps(rng.choice(["a", "b"], rows), TEXT),
            "object": pd.Series(rng.choice(["p", "q"], rows), dtype=object),
            "bool": rng.random(rows) < 0.5,
            "category": pd.Categorical(rng.choice(["s", "m"], rows), ["s", "m", "l"], ordered=True),
            "Int64": with_gaps(rng.integers(0, 9, rows), "Int64"),
            "boolean": with_gaps(rng.random(rows) < 0.5, "boolean"),
            "Float32": with_gaps(rng.random(rows), "Float32"),
            "float32": rng.random(rows).astype("float32"),
            "uint8": rng.integers(0, 200, rows).astype("uint8"),
            "day": days,
            "zoned": days.tz_localize("Asia/Tokyo"),
        }
    )


@pytest.mark.parametrize("method", ["fast", "paper", "vanilla"])
def test_every_model_call_has_the_original_names_order_and_dtypes(mixed, method, tmp_path):
    model = Recorder(lambda rows: (rows["Int64"].fillna(0) > 4) & (rows["day"] > "2024-06-01"))
    explainer = TabularExplainer(model, mixed.head(500))
    explainer.pretrain(n=4).save(tmp_path / "bank")
    bank = RuleBank.load(tmp_path / "bank")
    for number in range(495, 510):  # the later rows hold values that the reference lacks
        result = explainer.explain(mixed.iloc[number], bank, method=method, reuse=False)
        assert meets(mixed, result.conditions)[number]
        assert mixed.query(pandas_query(result.conditions)).index.equals(
            mixed.index[meets(mixed, result.conditions)]
        )
    for batch in model.batches:
        pd.testing.assert_series_equal(batch.dtypes, mixed.dtypes)


def test_a_pipeline_that_picks_columns_by_name(mixed):
    encoder = make_column_transformer((OneHotEncoder(), ["category", "object"]))
    wanted = (mixed["category"] == "m") & (mixed["object"] == "p")
    pipeline = make_pipeline(encoder, DecisionTreeClassifier()).fit(mixed, wanted)
    result = TabularExplainer(pipeline, mixed).explain(mixed[wanted].iloc[0])
    assert rule_of(result) == [("object", "==", "p"), ("category", "==", "m")]


def test_category_codes_and_odd_levels_stay_as_they_are(rng):
    table = pd.DataFrame(
        {"code": rng.choice([10, 20, 99], 500), "size": rng.choice(["<5", "5+"], 500)}
    )
    explainer = TabularExplainer(
        lambda rows: (rows["code"] == 99) & (rows["size"] == "<5"), table, categorical=["code"]
    )
    result = explainer.explain({"code": 99, "size": "<5"})
    assert rule_of(result) == [("code", "==", 99), ("size", "==", "<5")]
    assert 'code = 99 AND size = "<5"' in result.text


@pytest.mark.parametrize("method", ["fast", "vanilla"])
def test_missing_is_a_condition(rng, method):
    table = pd.DataFrame(
        {"x": np.where(rng.random(800) < 0.3, np.nan, rng.random(800)), "y": rng.random(800)}
    )
    explainer = TabularExplainer(lambda rows: rows["x"].isna().astype(int), table)
    missing = explainer.explain({"x": np.nan, "y": 0.5}, method=method)
    assert missing.text == "IF x is missing THEN the model predicts 1"
    if method == "fast":
        assert rule_of(explainer.explain({"x": 0.4, "y": 0.5})) == [("x", "present", None)]


def test_a_blank_is_a_visible_level(rng):
    table = pd.DataFrame({"city": rng.choice(np.array(["", "Rome", None]), 600)})
    explainer = TabularExplainer(lambda rows: rows["city"].fillna("none"), table)
    assert 'IF city = (blank: "") THEN' in explainer.explain({"city": ""}).text
    assert "IF city is missing THEN" in explainer.explain({"city": None}).text


@pytest.mark.parametrize("dtype", [TEXT, "category", object])
@pytest.mark.parametrize(
    ("cells", "novel"),
    [({"kind": "new"}, "kind"), ({"n": 5000}, "n"), ({"n": None}, "n"), ({"n": 2.5}, "n")],
)
def test_a_value_never_seen_gets_a_result_and_a_note(rng, dtype, cells, novel):
    table = pd.DataFrame(
        {"kind": pd.Series(rng.choice(["a", "b"], 400), dtype=dtype), "n": rng.integers(0, 9, 400)}
    )
    explainer = TabularExplainer(
        lambda rows: (rows["kind"] == "new") | ~rows["n"].isin(range(9)), table
    )
    row = {"kind": "a", "n": 3} | cells
    result = explainer.explain(row)
    assert (result.status, result.label, columns_of(result)) == ("certified", True, {novel})
    assert (result.rows, result.rows_agree) == (0, None)
    assert any(f"No reference row has {novel}" in note for note in result.notes)
    assert meets(pd.DataFrame([row]), result.conditions).all()


def test_every_iris_row_gets_a_certified_rule():
    rows, species = load_iris(return_X_y=True, as_frame=True)
    forest = RandomForestClassifier(5, random_state=0).fit(rows.to_numpy(), species)
    results = TabularExplainer(forest, rows.to_numpy()).explain_many(rows.to_numpy())
    assert [result.label for result in results] == forest.predict(rows.to_numpy()).tolist()
    assert {result.status for result in results} == {"certified"}


@pytest.mark.parametrize(
    "table",
    [
        pd.DataFrame({"only": [1.5, 2.5, 3.5, 4.5]}),
        pd.DataFrame({"a": [*"xxyyzz"], "b": [*"pqpqpq"]}),
        pd.DataFrame({0: [1, 2, 3], 1: [None, None, None]}),
        pd.DataFrame({"x": [-np.inf, 0, 1, np.inf], "gaps": np.nan}),
        pd.DataFrame({"one row": [7]}),
    ],
)
def test_every_row_of_a_tiny_table_gets_a_result(table):
    explainer = TabularExplainer(lambda rows: rows.iloc[:, 0].astype(str), table)
    bank = explainer.pretrain()
    assert len(bank) == len(table)
    for reuse in (True, False):
        results = explainer.explain_many(table, bank, reuse=reuse)
        assert [(r.status, r.precision, r.rows_agree) for r in results] == [
            ("certified", 1, 1)
        ] * len(table)


def test_a_spike_is_cut_at_the_boundary_and_useless_columns_are_left_out(rng):
    gain = np.sort(np.where(rng.random(5000) < 0.9, 0, rng.uniform(0, 1000, 5000)))
    # Sorted by gain, so each kind of row name predicts the label perfectly.
    table = pd.DataFrame({"gain": gain, "same": 1, "customer_id": range(5000), "n": range(5000)})
    table["name"] = [f"c{number}" for number in range(5000)]
    explainer = TabularExplainer(lambda rows: rows["gain"] > 100, table)
    result = explainer.explain(table.iloc[-20])
    ((column, op, cut),) = rule_of(result)
    assert (column, op) == ("gain", ">")
    assert 70 <= cut <= 105
    assert "'customer_id', 'n', 'name'" in result.notes[0]
    assert columns_of(explainer.explain(table.iloc[-20], method="vanilla")) <= {"gain"}


def test_distinct_whole_numbers_that_the_model_uses_are_no_id():
    table = pd.DataFrame({"price": range(1000)})
    result = TabularExplainer(lambda rows: rows["price"] > 700, table).explain({"price": 900})
    assert (result.status, columns_of(result)) == ("certified", {"price"})


@pytest.mark.parametrize("x", [0.55, 0.599, 0.601])
def test_a_boundary_inside_a_bin_is_certified(rng, x):
    table = pd.DataFrame({"x": rng.random(3000)})
    result = TabularExplainer(lambda rows: rows["x"] > 0.6, table).explain({"x": x})
    assert result.status == "certified"
    assert result.coverage > 0.35


def test_two_bounds_read_as_one_interval(rng):
    table = pd.DataFrame({"x": rng.integers(0, 1000, 9000)})
    result = TabularExplainer(lambda rows: rows["x"].between(501, 510), table).explain({"x": 505})
    assert result.text == "IF 500 < x <= 510 THEN the model predicts True"


def test_two_fair_coins(rng):
    table = pd.DataFrame(rng.random((4000, 2)) < 0.5, columns=["a", "b"])
    result = TabularExplainer(lambda rows: rows["a"] & rows["b"], table).explain([True, True])
    assert result.coverage == (table["a"] & table["b"]).mean() == pytest.approx(0.25, abs=0.02)


@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_tiny_values_print_exactly(rng, dtype):
    table = pd.DataFrame({"x": rng.uniform(0.0001, 0.004, 2000).astype(dtype)})
    result = TabularExplainer(lambda rows: rows["x"] > 0.00123, table).explain({"x": 0.003})
    printed = result.text.removeprefix("IF ").partition(" THEN")[0]
    assert len(table.query(printed)) == result.rows
    assert len(printed) < len("x > 0.001234567")


def test_exports_select_the_rules_rows_whatever_the_names(rng):
    name = 'a `b` "c"; --' if pd.__version__ >= "3" else 'a "c"; --'  # before 3, no backtick
    table = pd.DataFrame(
        {name: rng.choice(["O'Brien\\", "x"], 500), "class": rng.choice([1.5, np.nan], 500)}
    )
    explainer = TabularExplainer(lambda rows: (rows[name] != "x") & rows["class"].isna(), table)
    result = explainer.explain({name: "O'Brien\\", "class": None})
    with sqlite3.connect(":memory:") as database:
        table.to_sql("data", database)
        for conditions, rows in ((result.conditions, result.rows), ((), len(table))):
            query = f"SELECT COUNT(*) FROM data WHERE {sql_where(conditions)}"
            assert database.execute(query).fetchone()[0] == rows > 0
            assert len(table.query(pandas_query(conditions))) == rows


def test_a_large_table_is_sampled_the_same_way_each_time(rng):
    table = pd.DataFrame({"x": rng.integers(0, 100, 60_000)})
    first, second = (TabularExplainer(lambda rows: rows["x"] > 49, table) for _ in range(2))
    assert first.measure([70], []).rows == 50_000
    assert first.explain([70]) == second.explain([70])
    labels = first.matching_rows([])
    assert (labels.to_numpy() == (table["x"].iloc[labels.index] > 49)).all()


@pytest.mark.parametrize(
    ("table", "categorical", "message"),
    [
        ([[1, 2]], None, "is a list"),
        (pd.DataFrame({"a": []}), None, "0 rows"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), None, "repeats the columns 'a'"),
        (pd.DataFrame({"a": [[1], [2]]}), None, "'a' holds values that cannot be compared"),
        (pd.DataFrame({"a": [1]}), ["b"], "no column 'b'"),
    ],
)
def test_bad_data_is_refused_with_its_cause(table, categorical, message):
    with pytest.raises(FastAnchorsError, match=message):
        TabularExplainer(lambda rows: [0] * len(rows), table, categorical)


def test_a_parity_among_many_columns_does_not_pin_them_all():
    coins = pd.DataFrame(np.random.default_rng(0).integers(0, 2, (2000, 150))).add_prefix("c")
    needed = ["c3", "c40", "c77", "c90", "c120", "c149"]
    result = TabularExplainer(lambda rows: rows[needed].sum(axis=1) % 2, coins).explain(coins[:1])
    assert result.status == "certified"
    assert set(needed) <= columns_of(result)
    assert len(result.conditions) < 12
