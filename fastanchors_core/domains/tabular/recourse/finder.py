"""A row's ways to another decision in the user's terms, or else the limit that bars them."""

from collections.abc import Mapping
from functools import cached_property

from fastanchors_core.domains.tabular import wording
from fastanchors_core.domains.tabular.column import Column
from fastanchors_core.domains.tabular.conditions import Cell, ColumnName, Row
from fastanchors_core.domains.tabular.dictionary import Change
from fastanchors_core.domains.tabular.leaning import Leaning
from fastanchors_core.domains.tabular.real.covering import covering_rules
from fastanchors_core.domains.tabular.real.search import RealRows
from fastanchors_core.domains.tabular.recourse.moves import Moves, Targets
from fastanchors_core.domains.tabular.recourse.search import Found, Search
from fastanchors_core.domains.tabular.recourse.stops import Stops
from fastanchors_core.results import Recourse, Way
from fastanchors_core.search.scheduler import Work
from fastanchors_core.types import BoolArray, Label

_MOST_COLUMNS = 100  # of a wider table, only those that the model is seen to use
_MOST_CLASSES = 3  # whose rules are aimed at, when any other class will do
_LIMIT_WORDS = {"never": "never changes", "up": "only goes up", "down": "only goes down"}


class WayFinder:
    """For one explainer. What all rows share is worked out when the first one needs it."""

    def __init__(self, real: RealRows, leaning: Leaning) -> None:
        self._real, self._leaning = real, leaning
        self._reference, self._table = real.reference, real.reference.table
        self._targets: dict[tuple[tuple[Label, ...], float, float], Targets] = {}

    @cached_property
    def _stops(self) -> Stops:
        table, is_narrow = self._table, len(self._table.columns) <= _MOST_COLUMNS
        places = [
            place
            for place, column in enumerate(table.columns)
            if is_narrow or column.name in self._real.bins.number_of or column.spec.barred
        ]
        return Stops(table, places)

    def recourse(
        self,
        row: Row,
        goal: tuple[Label, Label | None],
        changes: Mapping[int, Change | None],
        certainty: tuple[float, float],
    ) -> Work[Recourse]:
        """`goal` is the row's label and the wanted one, if any. `certainty` is τ and δ.

        `changes` take the place of the dictionary's limits, by position.
        """
        label, wanted = goal
        if label == wanted:
            return Recourse(reason=f"The model predicts {label} already.")
        table, reference = self._table, self._reference
        limits: dict[int, Change] = {}
        for place, column in enumerate(table.columns):
            is_fixed = column.spec.sensitive or place in reference.left_out
            if limit := "never" if is_fixed else changes.get(place, column.spec.change):
                limits[place] = limit
        others = [one for one in reference.labels if one != label][:_MOST_CLASSES]
        targets = self._targets_for(tuple(others if wanted is None else [wanted]), *certainty)
        moves = Moves(self._stops, row, limits, targets)
        guesses = moves.guessed_gains(reference.prior(label if wanted is None else wanted))
        guesses *= -1 if wanted is None else 1
        # A value that points to a few rows, as a name does, is no one else's to take.
        is_open = moves.is_change & ~moves.in_places(reference.identifiers + reference.personal)

        def search(allowed: BoolArray) -> Work[list[Found]]:
            return Search(moves, allowed, self._leaning, guesses, goal).run()

        if found := (yield from search(is_open & ~moves.breaks)):
            return Recourse(self._way(moves, one) for one in found)
        barred = (yield from search(is_open)) if (is_open & moves.breaks).any() else []
        blocks = [[moves.place_of(m) for m in one.moves if moves.breaks[m]] for one in barred]
        return self._without_way(wanted, [places for places in blocks if places], limits)

    def _targets_for(self, labels: tuple[Label, ...], target: float, delta: float) -> Targets:
        if (key := (labels, target, delta)) not in self._targets:
            rules = [
                rule
                for label in labels
                for rule in covering_rules(self._real, label, target, delta / len(labels))
            ]
            # A way names the first that it lands in.
            rules.sort(key=lambda rule: (len(wording.phrases(rule.conditions)), -rule.tested.rows))
            self._targets[key] = Targets(self._stops, rules)
        return self._targets[key]

    def _way(self, moves: Moves, found: Found) -> Way:
        table, stops = self._table, moves.stops
        cells = {moves.place_of(move): stops.cells[move] for move in found.moves}
        words = [wording.change(table.columns[p], moves.row[p], cell) for p, cell in cells.items()]
        rule = () if found.rule is None else moves.targets.rules[found.rule].conditions
        return Way(
            changes={table.names[place]: cell for place, cell in cells.items()},
            data_changes={
                name: value
                for place, cell in cells.items()
                for name, value in _in_the_data(table.columns[place], cell).items()
            },
            label=found.label,
            text=f"Change {wording.listed(words)}, and the model predicts {found.label}",
            rule=rule,
            rule_text=" AND ".join(wording.phrases(rule, table.specs)) or None,
        )

    def _without_way(
        self, wanted: Label | None, blocks: list[list[int]], limits: Mapping[int, Change]
    ) -> Recourse:
        def limit(place: int) -> str:
            spec = self._table.columns[place].spec
            fixed = "is sensitive" if spec.sensitive else "is barred" if spec.barred else ""
            return (
                f"{spec.label or self._table.names[place]} {fixed or _LIMIT_WORDS[limits[place]]}"
            )

        goal = "another decision" if wanted is None else str(wanted)
        reason = f"No change to three columns or fewer was found that gives {goal}"
        if not blocks:
            return Recourse(reason=f"{reason}{', even without the limits' if limits else ''}.")
        blocks = [one for one in blocks if not any({*other} < {*one} for other in blocks)]
        each = dict.fromkeys(" and ".join(map(limit, places)) for places in blocks)
        return Recourse(
            reason=f"{reason} within the limits. There would be one, but "
            f"{'; and another, but '.join(each)}.",
            blocked_by=dict.fromkeys(self._table.names[p] for places in blocks for p in places),
        )


def _in_the_data(column: Column, cell: Cell) -> dict[ColumnName, Cell]:
    if column.spec.one_hot:
        return {member: level == cell for level, member in column.spec.one_hot}
    return {column.name: cell}
