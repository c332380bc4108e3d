"""A tabular rule in words. None of it is ever parsed back."""

from collections.abc import Iterable, Mapping, Sequence

from fastanchors_core.domains.tabular.column import Column
from fastanchors_core.domains.tabular.conditions import (
    SET_OPERATORS,
    Cell,
    ColumnCondition,
    by_column,
)
from fastanchors_core.domains.tabular.dictionary import ColumnName, ColumnSpec
from fastanchors_core.support.spelling import unhidden
from fastanchors_core.types import Condition

LIMIT_WORDS = {"never": "never changes", "up": "only goes up", "down": "only goes down"}
_DATE_WORDS = {"==": "is", "<=": "is no later than", ">": "is after"}


def cell_text(cell: Cell) -> str:
    """A value on its own. Numbers keep every digit, and nothing is ever invisible."""
    if cell is None:
        return "(missing)"
    if isinstance(cell, str):
        return unhidden(cell) if cell.strip() else f'(blank: "{cell}")'
    return repr(abs(cell) if isinstance(cell, float) and not cell else cell).removesuffix(".0")


def phrases(
    conditions: Iterable[Condition], specs: Mapping[ColumnName, ColumnSpec] | None = None
) -> list[str]:
    """One phrase per column. `specs` serve conditions that came without one, as from a bank."""
    return [
        _column_phrase(group, (specs or {}).get(name, group[0].spec))
        for name, group in by_column(conditions).items()
    ]


def change(column: Column, old: Cell, new: Cell) -> str:
    """Such as "income from 20 to 61 EUR"."""
    spec = column.spec
    before, after = (cell_text(c) if spec.is_date else _operand(c, spec) for c in (old, new))
    return f"{spec.label or column.name} from {before} to {after}{_unit(new, spec)}"


def holding(column: Column, cell: Cell) -> str:
    """Such as "income = 20 EUR"."""
    return _phrase(column.condition("missing" if cell is None else "==", cell), column.spec)


def listed(words: Sequence[str], last: str = "and") -> str:
    """Such as "a, b and c"."""
    return words[0] if len(words) == 1 else f"{', '.join(words[:-1])} {last} {words[-1]}"


def _column_phrase(group: list[ColumnCondition], spec: ColumnSpec) -> str:
    bounds = {condition.op: condition.value for condition in group}
    if len(group) != 2 or bounds.keys() != {">", "<="}:
        return " and ".join(_phrase(condition, spec) for condition in group)
    name, low, high = spec.label or group[0].column, bounds[">"], bounds["<="]
    if spec.is_date:
        return f"{name} is after {low} and no later than {high}"
    return f"{_operand(low, spec)} < {name} <= {_operand(high, spec)}{_unit(high, spec)}"


def _phrase(condition: ColumnCondition, spec: ColumnSpec) -> str:
    name = spec.label or condition.column
    if condition.op in ("missing", "present"):
        return f"{name} is {condition.op}"
    if condition.op in SET_OPERATORS:
        return f"{name} {_set_words(condition, spec)}"
    if spec.is_date:
        return f"{name} {_DATE_WORDS[condition.op]} {condition.value}"
    sign = "=" if condition.op == "==" else condition.op
    return f"{name} {sign} {_operand(condition.value, spec)}{_unit(condition.value, spec)}"


def _set_words(condition: ColumnCondition, spec: ColumnSpec) -> str:
    levels, order = condition.value, spec.order
    words = [_operand(level, spec) for level in levels]
    first = order.index(levels[0]) if levels[0] in order else None
    is_run = first is not None and len(levels) > 1 and order[first : first + len(levels)] == levels
    if is_run and condition.op == "in":
        if first == 0:
            return f"is at most {words[-1]}"
        return (
            f"is at least {words[0]}"
            if levels[-1] == order[-1]
            else f"is from {words[0]} to {words[-1]}"
        )
    return f"is {'' if condition.op == 'in' else 'not '}{listed(words, 'or')}"


def _operand(cell: Cell, spec: ColumnSpec) -> str:
    if isinstance(cell, str):
        return f'"{unhidden(cell)}"' if cell.strip() else cell_text(cell)
    return cell_text(cell if cell is None else spec.storage.shortest(cell))


def _unit(cell: Cell, spec: ColumnSpec) -> str:
    return f" {spec.unit}" if spec.unit and not isinstance(cell, str | None) else ""
