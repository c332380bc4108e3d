"""A tabular rule in words. None of it is ever parsed back."""

from collections.abc import Iterable, Mapping

from fastanchors_core.domains.tabular.conditions import Cell, ColumnCondition, by_column
from fastanchors_core.domains.tabular.meaning import ColumnName, Meaning
from fastanchors_core.spelling import unhidden
from fastanchors_core.types import Condition

_DATE_WORDS = {"==": "is", "<=": "is no later than", ">": "is after"}


def cell_text(cell: Cell) -> str:
    """A value on its own. Numbers keep every digit, and nothing is ever invisible."""
    if cell is None:
        return "(missing)"
    if isinstance(cell, str):
        return unhidden(cell) if cell.strip() else f'(blank: "{cell}")'
    return repr(abs(cell) if isinstance(cell, float) and not cell else cell).removesuffix(".0")


def phrases(
    conditions: Iterable[Condition], meanings: Mapping[ColumnName, Meaning] | None = None
) -> list[str]:
    """One phrase per column. `meanings` serve conditions that came without one, as from a bank."""
    return [
        _column_phrase(group, (meanings or {}).get(name, group[0].meaning))
        for name, group in by_column(conditions).items()
    ]


def _column_phrase(group: list[ColumnCondition], meaning: Meaning) -> str:
    bounds = {condition.op: condition.value for condition in group}
    if len(group) != 2 or bounds.keys() != {">", "<="}:
        return " and ".join(_phrase(condition, meaning) for condition in group)
    name, low, high = meaning.label or group[0].column, bounds[">"], bounds["<="]
    if meaning.is_date:
        return f"{name} is after {low} and no later than {high}"
    return f"{_operand(low, meaning)} < {name} <= {_operand(high, meaning)}{_unit(high, meaning)}"


def _phrase(condition: ColumnCondition, meaning: Meaning) -> str:
    name = meaning.label or condition.column
    if condition.op in ("missing", "present"):
        return f"{name} is {condition.op}"
    if meaning.is_date:
        return f"{name} {_DATE_WORDS[condition.op]} {condition.value}"
    sign = "=" if condition.op == "==" else condition.op
    return f"{name} {sign} {_operand(condition.value, meaning)}{_unit(condition.value, meaning)}"


def _operand(cell: Cell, meaning: Meaning) -> str:
    if isinstance(cell, str):
        return f'"{unhidden(cell)}"' if cell.strip() else cell_text(cell)
    return cell_text(meaning.storage.shortest(cell))


def _unit(cell: Cell, meaning: Meaning) -> str:
    return f" {meaning.unit}" if meaning.unit and not isinstance(cell, str) else ""
