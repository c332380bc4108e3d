"""A tabular rule for pandas and for SQL, on the data's own columns and missing codes."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from fastanchors_core.domains.tabular.conditions import Cell, ColumnCondition, read_rule
from fastanchors_core.domains.tabular.meaning import ColumnName
from fastanchors_core.types import Condition, Json


@dataclass(frozen=True)
class _Language:
    name: Callable[[ColumnName], str]
    literal: Callable[[Cell], str]
    forms: dict[str, str]  # an operator's text, from a name and a value


def pandas_query(conditions: Iterable[Condition | Json]) -> str:
    """An expression for `DataFrame.query` that selects the rows that meet the rule."""
    return _expression(conditions, _PANDAS) or "index == index"


def sql_where(conditions: Iterable[Condition | Json]) -> str:
    """A standard SQL expression that selects the rows that meet the rule."""
    return _expression(conditions, _SQL) or "1 = 1"


def _expression(conditions: Iterable[Condition | Json], language: _Language) -> str:
    tests = (test for condition in read_rule(conditions) for test in _tests(condition, language))
    return language.forms["and"].join(dict.fromkeys(tests))


def _tests(condition: ColumnCondition, language: _Language) -> list[str]:
    def test(op: str, value: Cell = None, column: ColumnName = condition.column) -> str:
        form = language.forms.get(op, f"{{}} {op} {{}}")
        return form.format(language.name(column), language.literal(value))

    op, value, codes = condition.op, condition.value, condition.meaning.missing
    if levels := dict(condition.meaning.one_hot):
        if op != "==":
            return [test(op, column=next(iter(levels.values())))]
        if value in levels:
            return [test("flag", 1, levels[value])]
        return [test("flag", 0, column) for column in levels.values()]
    if language is _SQL and condition.meaning.is_date and value and " " not in value:
        # SQLite compares dates as text, which it may hold with or without a time.
        midnight = f"{value} 00:00:00"
        return [test(">=", value), test("<=", midnight)] if op == "==" else [test(op, midnight)]
    if op == "missing" and codes:
        ways = [test(op), *(test("==", code) for code in codes)]
        return [f"({language.forms['or'].join(ways)})"]
    return [test(op, value), *(test("!=", code) for code in codes if op != "==")]


def _python_literal(value: Cell) -> str:
    # pandas takes a backslash before the closing quote for an escape, even a doubled one.
    return repr(value).replace("\\\\", "\\x5c")


def _sql_literal(value: Cell) -> str:
    if isinstance(value, str):
        return "'" + value.replace("'", "''") + "'"
    return str(value).upper() if isinstance(value, bool) else repr(value)


_PANDAS = _Language(
    lambda name: "`" + str(name).replace("`", "``") + "`",
    _python_literal,
    {"missing": "{}.isna()", "present": "{}.notna()", "flag": "{} == {}"}
    | {"and": " and ", "or": " or "},
)
_SQL = _Language(
    lambda name: '"' + str(name).replace('"', '""') + '"',
    _sql_literal,
    {"missing": "{} IS NULL", "present": "{} IS NOT NULL", "flag": "CAST({} AS INTEGER) = {}"}
    | {"==": "{} = {}", "!=": "{} <> {}", "and": " AND ", "or": " OR "},
)
