"""A tabular rule for pandas and for SQL, on the data's own columns, types and missing codes."""

import datetime
import math
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any
from unicodedata import is_normalized

import pandas as pd

from fastanchors_core.domains.tabular.conditions import SET_OPERATORS, ColumnCondition, read_rule
from fastanchors_core.domains.tabular.dictionary import NO_LEVEL, ColumnName
from fastanchors_core.domains.tabular.storage import Storage
from fastanchors_core.errors import FastAnchorsError
from fastanchors_core.types import Condition, Json

_DATE = re.compile(r"\d{4}-\d\d-\d\d( \d\d:\d\d:\d\d(\.\d+)?([+-]\d\d:\d\d)?)?")
_EXACT_DIGITS = 15  # DuckDB reads a longer plain literal as a decimal, and rounds that wrongly


@dataclass(frozen=True)
class _Language:
    name: Callable[[ColumnName], str]
    compare: Callable[[str, str, Any, Storage], str]  # from a name, an operator and a value
    literal: Callable[[Any], str]
    forms: dict[str, str]


def pandas_query(conditions: Iterable[Condition | Json]) -> str:
    """An expression for `DataFrame.query` that selects the rows that meet the rule."""
    return _expression(conditions, _PANDAS) or "index.isna() or index.notna()"


def sql_where(conditions: Iterable[Condition | Json]) -> str:
    """A standard SQL expression that selects the rows that meet the rule."""
    return _expression(conditions, _SQL) or "1 = 1"


def _expression(conditions: Iterable[Condition | Json], language: _Language) -> str:
    tests = (test for condition in read_rule(conditions) for test in _tests(condition, language))
    return language.forms["and"].join(dict.fromkeys(tests))


def _tests(condition: ColumnCondition, language: _Language) -> list[str]:
    spec, forms = condition.spec, language.forms

    def test(op: str, value: Any = None, column: ColumnName = condition.column) -> str:
        name = language.name(column)
        if op in forms:
            return forms[op].format(name, value)
        return language.compare(name, op, value, spec.storage)

    op, value, codes = condition.op, condition.value, spec.missing
    if op in SET_OPERATORS:
        return _set_tests(condition, language)
    if levels := dict(spec.one_hot):
        if op != "==":
            return [test(op, column=next(iter(levels.values())))]
        if value in levels:
            return [test("flag", 1, levels[value])]
        return [test("flag", 0, column) for column in levels.values()]
    if op == "missing" and codes:
        return [f"({forms['or'].join([test(op), *(test('==', code) for code in codes)])})"]
    return [test(op, value), *(test("!=", code) for code in codes if op != "==")]


def _set_tests(condition: ColumnCondition, language: _Language) -> list[str]:
    spec, forms, name = condition.spec, language.forms, language.name(condition.column)
    listed, is_in = condition.value, condition.op == "in"
    if spec.one_hot and not is_in:
        every = [*(level for level, _ in spec.one_hot), NO_LEVEL]
        listed, is_in = [level for level in every if level not in listed], True
    present = [] if is_in else _tests(replace(condition, op="present", value=None), language)
    if not (spec.one_hot or spec.storage.type or any(map(_is_date, listed))):
        literals = ", ".join(map(language.literal, listed))
        return [forms[condition.op].format(name, literals), *present]
    if not is_in:
        return [*(language.compare(name, "!=", level, spec.storage) for level in listed), *present]
    each = (_tests(replace(condition, op="==", value=level), language) for level in listed)
    either = forms["or"].join(f"({forms['and'].join(tests)})" for tests in each)
    return [f"({either or forms['never']})"]


def _is_date(value: Any) -> bool:
    return isinstance(value, str) and _DATE.fullmatch(value) is not None


def _name_in_pandas(name: ColumnName) -> str:
    text = str(name)
    if text in ("inf", "Inf") or re.search("[\r\n]", text) or not is_normalized("NFKC", text):
        raise FastAnchorsError(f"A pandas query cannot name the column {name!r}. Rename it.")
    return "`" + text.replace("`", "``") + "`"


def _pandas_literal(value: Any) -> str:
    """pandas takes a backslash before the closing quote for an escape, even a doubled one."""
    return repr(value).replace("\\\\", "\\x5c")


def _in_pandas(name: str, op: str, value: Any, storage: Storage) -> str:
    literal = _pandas_literal(value)
    if _is_date(value) and storage.type in ("date", "datetime", "zoned"):
        name += f".astype('datetime64[us{', UTC' if storage.type == 'zoned' else ''}]')"
    elif isinstance(value, str) and storage.type is not None:
        name += ".astype('object').astype('str')"
    elif isinstance(value, float) and storage.type == "decimal":
        name += ".astype('float')"  # or the decimal 0.3 would be above the float 0.3
    elif storage.type == "float16":
        name += ".astype('float')"
    if _is_date(value) and op in ("==", "!="):
        # A query turns `==` on text into a test of membership, which finds no date.
        return f"{name}.{'eq' if op == '==' else 'ne'}({literal})"
    return f"{name} {op} {literal}"


def _in_sql(name: str, op: str, value: Any, storage: Storage) -> str:
    if storage.type in ("duration", "bytes"):
        raise FastAnchorsError(
            f"Databases differ in how they hold a column of {storage.type} values, such as {name}, "
            "so no SQL is sure to select the rule's rows. Make it a column of numbers or text."
        )
    if _is_date(value) and storage.offsets:
        return _zoned_in_sql(name, op, pd.Timestamp(value), storage.offsets)
    if _is_date(value) or storage.type == "time":
        return _moment_in_sql(name, op, value, storage)
    if isinstance(value, str) and storage.type == "decimal":
        value = float(value)
    return _sql_test(name, op, value)


def _moment_in_sql(name: str, op: str, value: str, storage: Storage) -> str:
    """SQLite holds a moment as text, with or without the zeros at its end."""
    shortest = value.removesuffix(" 00:00:00")
    longest = f"{value} 00:00:00" if len(value) == len("2024-01-01") else value
    longest = longest if "." in longest or "+" in longest else f"{longest}.000000"
    if op in ("<=", ">"):
        return _sql_test(name, op, longest)
    between = "BETWEEN" if op == "==" else "NOT BETWEEN"
    return f"{name} {between} {_sql_literal(shortest)} AND {_sql_literal(longest)}"


def _zoned_in_sql(name: str, op: str, moment: pd.Timestamp, offsets: tuple[int, ...]) -> str:
    """SQLite holds local time and its offset as text, so each offset gets its own test."""
    zones = (datetime.timezone(datetime.timedelta(seconds=offset)) for offset in offsets)
    *others, last = (moment.tz_convert(zone) for zone in zones)
    cases = "".join(
        f"WHEN CAST({name} AS VARCHAR) LIKE '%{local.isoformat()[-6:]}' "
        f"THEN {_sql_test(name, op, str(local))} "
        for local in others
    )
    test = _sql_test(name, op, str(last))
    return f"CASE {cases}ELSE {test} END" if others else test


def _sql_test(name: str, op: str, value: Any) -> str:
    return f"{name} {_SQL_SIGNS.get(op, op)} {_sql_literal(value)}"


def _sql_literal(value: Any) -> str:
    if isinstance(value, bool):
        return str(value).upper()
    if not isinstance(value, int | float):
        return "'" + str(value).replace("'", "''") + "'"
    text = repr(value)
    if isinstance(value, float) and math.isinf(value):
        return text.replace("inf", "9e999")
    is_long = isinstance(value, float) and "e" not in text and len(text) > _EXACT_DIGITS
    return f"{text}e0" if is_long else text


_SQL_SIGNS = {"==": "=", "!=": "<>"}
_PANDAS = _Language(
    _name_in_pandas,
    _in_pandas,
    _pandas_literal,
    {"missing": "{}.isna()", "present": "{}.notna()", "flag": "{} == {}"}
    | {"in": "{} in [{}]", "not in": "{} not in [{}]", "never": "index != index"}
    | {"and": " and ", "or": " or "},
)
_SQL = _Language(
    lambda name: '"' + str(name).replace('"', '""') + '"',
    _in_sql,
    _sql_literal,
    {"missing": "{} IS NULL", "present": "{} IS NOT NULL", "flag": "CAST({} AS INTEGER) = {}"}
    | {"in": "{} IN ({})", "not in": "{} NOT IN ({})", "never": "1 = 0"}
    | {"and": " AND ", "or": " OR "},
)
