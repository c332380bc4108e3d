"""A printed or exported rule selects exactly the rows that it counts."""

import datetime as dt
import json
import shlex
import sqlite3
from contextlib import closing
from decimal import Decimal

import duckdb
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fastanchors_core import FastAnchorsError, TabularExplainer, pandas_query, sql_where
from fastanchors_core.support.shell import quoted
from fastanchors_core.support.text_columns import TEXT

sqlite3.register_adapter(Decimal, float)
sqlite3.register_adapter(pd.Timestamp, str)

DAYS = st.dates(dt.date(2023, 12, 28), dt.date(2024, 1, 3))
TIMES = st.sampled_from([dt.time(0), dt.time(12, 30), dt.time(12, 30, 0, 500)])
MOMENTS = st.builds(dt.datetime.combine, DAYS, TIMES)
# Clocks in Berlin go back during these hours, so local times repeat.
FOLD = st.integers(-8, 8).map(
    lambda n: pd.Timestamp("2023-10-29 01:00Z") + n * pd.Timedelta("20min")
)
ZONES = st.sampled_from([dt.timezone(dt.timedelta(hours=hours)) for hours in (-5, 0, 5.5)])
TEXTS = st.sampled_from(
    ["", " n", "é", "010", "O'Brien\\", 'a "b"', "2024-01-01", "x\ny", "@x", "%"]
)
TENTHS = st.integers(-4, 9).map(lambda n: n / 10)
COLUMNS = {
    "int": ("int64", st.integers(-(2**62), 2**62) | st.integers(-3, 3)),
    "nullable int": ("Int64", st.none() | st.integers(0, 5)),
    "float": ("float64", st.none() | TENTHS | st.floats(-1e9, 1e9, allow_subnormal=False)),
    "infinite": ("float64", st.sampled_from([-np.inf, -0.0, 1.5, np.inf])),
    "float32": ("float32", st.none() | TENTHS | st.floats(-1e3, 1e3, width=32)),
    "nullable float32": ("Float32", st.none() | TENTHS),
    "float16": ("float16", TENTHS),
    "decimal": (object, st.none() | TENTHS.map(lambda n: Decimal(str(n)))),
    "bool": ("bool", st.booleans()),
    "nullable bool": ("boolean", st.none() | st.booleans()),
    "text": (TEXT, st.none() | TEXTS),
    "object text": (object, st.none() | TEXTS),
    "category": ("category", st.none() | TEXTS),
    "category of numbers": ("category", st.integers(0, 3)),
    "category of dates": ("category", MOMENTS),
    "datetime": ("datetime64[us]", st.none() | MOMENTS),
    "datetime objects": (object, st.none() | MOMENTS),
    "date objects": (object, st.none() | DAYS),
    "zoned": ("datetime64[us, Europe/Berlin]", st.none() | FOLD),
    "mixed zones": (
        object,
        st.builds(lambda t, zone: t.to_pydatetime().astimezone(zone), FOLD, ZONES),
    ),
    "time": (object, st.none() | TIMES),
    "arrow date": ("date32[pyarrow]", st.none() | DAYS),
    "arrow text": ("string[pyarrow]", st.none() | TEXTS),
    "duration": ("timedelta64[us]", st.none() | st.integers(0, 3).map(dt.timedelta)),
    "period": ("period[D]", DAYS),
    "interval": ("category", st.integers(0, 3).map(lambda n: pd.Interval(n, n + 1))),
}
NOT_IN_DATABASES = ("duration", "period", "interval")


def in_databases(table, where):
    table = table.assign(row=range(len(table)))
    query = f"SELECT row FROM data WHERE {where} ORDER BY row"
    with closing(sqlite3.connect(":memory:")) as database:
        table.to_sql("data", database, dtype={"c": "NUMERIC"} if is_decimal(table) else None)
        yield [row for (row,) in database.execute(query)]
    if table["c"].dtype == "float16":
        table = table.astype({"c": "float32"})
    duckdb.register("data", table)
    yield [row for (row,) in duckdb.execute(query).fetchall()]


def is_decimal(table):
    return any(isinstance(value, Decimal) for value in table["c"])


def rules_for(explainer, table, value):
    """The search's own rule, and a user's on a value of the column, each as a result gives it."""
    yield explainer.explain(table.iloc[[0]]).conditions
    for op in ("missing", "present", "==", "<=", ">"):
        given = {"column": "c", "op": op, "value": value}
        if (
            op in ("missing", "present", "==")
            or explainer._domain.table.columns[0].kind != "category"
        ):
            yield explainer._domain.read_conditions([given])
    if explainer._domain.table.columns[0].kind == "category":
        levels = [value, *table["c"].astype(object).dropna()[-2:]]
        for op in ("in", "not in"):
            cells = list(map(explainer._domain.table.columns[0].read, levels))
            yield explainer._domain.read_conditions([{"column": "c", "op": op, "value": cells}])


@pytest.mark.parametrize("kind", COLUMNS)
@settings(max_examples=4)
@given(data=st.data())
def test_exports_select_the_rows_that_are_counted(kind, data):
    dtype, cells = COLUMNS[kind]
    value = data.draw(cells.filter(lambda cell: cell is not None))
    values = [value, *data.draw(st.lists(cells, min_size=8, max_size=14))]
    table = pd.DataFrame({"c": pd.Series(values, dtype=object).astype(dtype)})
    first = str(table["c"].astype(object).iloc[0])
    explainer = TabularExplainer(
        lambda rows: [str(v) == first for v in rows["c"].astype(object)], table
    )
    own = value if isinstance(value, float) else table["c"].astype(object).iloc[0]
    for conditions in rules_for(explainer, table, own):
        counted = explainer.matching_rows(conditions).index.tolist()
        saved = json.loads(json.dumps([condition.to_dict() for condition in conditions]))
        assert pandas_query(saved) == pandas_query(conditions)
        assert table.query(pandas_query(conditions)).index.tolist() == counted
        if kind not in NOT_IN_DATABASES:
            assert sql_where(saved) == sql_where(conditions)
            assert list(in_databases(table, sql_where(conditions))) == [counted, counted]


def test_a_users_threshold_on_narrow_floats_counts_as_pandas_does():
    table = pd.DataFrame({"c": np.array([0.1, 0.2, 0.3] * 5, dtype="float32")})
    explainer = TabularExplainer(lambda rows: rows["c"] > 0.15, table)
    rule = [{"column": "c", "op": "<=", "value": 0.1}]
    assert explainer.measure(table.iloc[0], rule).rows == (table["c"] <= 0.1).sum() == 5
    assert explainer._domain.phrases(explainer._domain.read_conditions(rule)) == ["c <= 0.1"]


def test_a_cut_at_zero_has_no_sign():
    table = pd.DataFrame({"a": [-0.03, 0.02, 0.5] * 10})
    assert (
        "IF a > 0 THEN" in TabularExplainer(lambda rows: rows["a"] > 0, table).explain([0.02]).text
    )


def test_a_saved_rule_still_undoes_groups_and_missing_codes():
    table = pd.DataFrame({"c": [-9, 1, 2, 7] * 20, "r_a": [0, 1] * 40, "r_b": [1, 0] * 40})
    table.loc[:39, ["r_a", "r_b"]] = table.loc[:39, ["r_b", "r_a"]].to_numpy()
    columns = {"c": {"missing": [-9]}, "r": {"one_hot": ["r_a", "r_b"]}}
    explainer = TabularExplainer(
        lambda rows: rows["c"].between(0, 2) & (rows["r_a"] == 1), table, columns=columns
    )
    result = explainer.explain({"c": 1, "r_a": 1, "r_b": 0})
    saved = json.loads(json.dumps(result.to_dict()))["conditions"]
    assert len(table.query(pandas_query(saved))) == result.rows == 20
    assert [len(rows) for rows in in_databases(table, sql_where(saved))] == [20, 20]


def test_sql_is_refused_where_databases_differ():
    table = pd.DataFrame({"wait": pd.to_timedelta([1, 2] * 10, "D")})
    result = TabularExplainer(lambda rows: rows["wait"].dt.days > 1, table).explain(table.iloc[0])
    with pytest.raises(FastAnchorsError, match="numbers or text"):
        sql_where(result.conditions)


def test_the_empty_rule_selects_every_row():
    table = pd.DataFrame({"index": [1.0, np.nan]})
    assert len(table.query(pandas_query([]))) == 2


@pytest.mark.parametrize(
    ("word", "shown"),
    [
        ("loans.csv", "loans.csv"),
        ("my loans & co.csv", '"my loans & co.csv"'),
        ("--text=it's good", '"--text=it\'s good"'),
        ("costs $5", "'costs $5'"),
    ],
)
def test_a_command_has_the_double_quotes_of_cmd_exe_where_those_are_safe(word, shown):
    assert quoted(word) == shown
    assert shlex.split(shown) == [word]
