"""Which of many rules a row meets, in one look-up per column."""

from collections.abc import Mapping, Sequence

from fastanchors_core.domains.tabular.conditions import (
    Cell,
    ColumnCondition,
    ColumnName,
    Row,
    on_columns,
)
from fastanchors_core.support.memo import Memo
from fastanchors_core.types import Conditions

_CELLS_KEPT = 2048


class RuleMatcher:
    """A set of rules is a number, with a bit for each."""

    def __init__(self, position: Mapping[ColumnName, int], rules: Sequence[Conditions]) -> None:
        self._all = (1 << len(rules)) - 1
        self._needing: dict[int, dict[ColumnCondition, int]] = {}
        for number, rule in enumerate(rules):
            for condition in on_columns(rule):
                own = self._needing.setdefault(position[condition.column], {})
                own[condition] = own.get(condition, 0) | 1 << number
        self._known: Memo[int] = Memo(_CELLS_KEPT)

    def __call__(self, row: Row) -> int:
        """The rules that the row meets."""
        met = self._all
        for place in self._needing:
            met &= self._known.get((place, row[place]), self._allowing, place, row[place])
        return met

    def _allowing(self, place: int, cell: Cell) -> int:
        broken = 0
        for condition, rules in self._needing[place].items():
            broken |= 0 if condition.holds(cell) else rules
        return self._all & ~broken
