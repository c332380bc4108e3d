"""A tabular rule as text: for people, for pandas and for SQL. None of it is ever parsed back."""

from collections.abc import Iterable

from fastanchors_core.domains.tabular.conditions import (
    Cell,
    ColumnCondition,
    by_column,
    read_rule,
)
from fastanchors_core.types import Condition, Json


def cell_text(cell: Cell) -> str:
    """A value on its own. Numbers keep every digit, and nothing is ever invisible."""
    if cell is None:
        return "(missing)"
    if isinstance(cell, str):
        return cell if cell.strip() else f'(blank: "{cell}")'
    return repr(cell).removesuffix(".0")


def _operand(cell: Cell) -> str:
    return f'"{cell}"' if isinstance(cell, str) and cell.strip() else cell_text(cell)


def _phrase(condition: ColumnCondition) -> str:
    if condition.op in ("missing", "present"):
        return f"{condition.column} is {condition.op}"
    sign = "=" if condition.op == "==" else condition.op
    return f"{condition.column} {sign} {_operand(condition.value)}"


def phrases(conditions: Iterable[Condition]) -> list[str]:
    """One phrase per column. Two bounds read as one interval."""
    texts = []
    for name, group in by_column(conditions).items():
        bounds = {condition.op: condition.value for condition in group}
        if len(group) == 2 and bounds.keys() == {">", "<="}:
            texts.append(f"{_operand(bounds['>'])} < {name} <= {_operand(bounds['<='])}")
        else:
            texts.append(" and ".join(map(_phrase, group)))
    return texts


def pandas_query(conditions: Iterable[Condition | Json]) -> str:
    """An expression for `DataFrame.query` that selects the rows that meet the rule."""
    parts = []
    for condition in read_rule(conditions):
        name = "`" + str(condition.column).replace("`", "``") + "`"
        test = {"missing": ".isna()", "present": ".notna()"}.get(condition.op)
        parts.append(name + (test or f" {condition.op} {_python_literal(condition.value)}"))
    return " and ".join(parts) or "index == index"


def _python_literal(value: Cell) -> str:
    # pandas takes a backslash before the closing quote for an escape, even a doubled one.
    return repr(value).replace("\\\\", "\\x5c")


def sql_where(conditions: Iterable[Condition | Json]) -> str:
    """A standard SQL expression that selects the rows that meet the rule."""
    parts = []
    for condition in read_rule(conditions):
        name = '"' + str(condition.column).replace('"', '""') + '"'
        test = {"missing": "IS NULL", "present": "IS NOT NULL"}.get(condition.op)
        sign = "=" if condition.op == "==" else condition.op
        parts.append(f"{name} {test or f'{sign} {_sql_literal(condition.value)}'}")
    return " AND ".join(parts) or "1 = 1"


def _sql_literal(value: Cell) -> str:
    if isinstance(value, str):
        return "'" + value.replace("'", "''") + "'"
    return str(value).upper() if isinstance(value, bool) else repr(value)
