"""A row's ways to another decision in the user's terms, or else the limit that bars them."""

from collections.abc import Iterator, Mapping
from functools import cached_property

from fastanchors_core.domains.tabular import wording
from fastanchors_core.domains.tabular.column import Column
from fastanchors_core.domains.tabular.conditions import Cell, ColumnName, Row, by_column
from fastanchors_core.domains.tabular.dictionary import Change
from fastanchors_core.domains.tabular.leaning import Leaning
from fastanchors_core.domains.tabular.real.covering import covering_rules
from fastanchors_core.domains.tabular.real.search import RealRows
from fastanchors_core.domains.tabular.recourse.moves import Moves, Targets
from fastanchors_core.domains.tabular.recourse.search import MOST_WAYS, Found, Search
from fastanchors_core.domains.tabular.recourse.stops import Stops
from fastanchors_core.results import Recourse, Way
from fastanchors_core.search.scheduler import Work
from fastanchors_core.types import BoolArray, IntArray, Label

_MOST_COLUMNS = 100  # of a wider table, only those that the model is seen to use
_MOST_CLASSES = 3  # whose rules are aimed at, when any other class will do


class WayFinder:
    """For one explainer. What all rows share is worked out when the first one needs it."""

    def __init__(self, real: RealRows, leaning: Leaning) -> None:
        self._real, self._leaning = real, leaning
        self._reference, self._table = real.reference, real.reference.table
        self._trends: dict[tuple[Label, int], IntArray] = {}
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
        reference, limits = self._reference, dict[int, Change]()
        for place, column in enumerate(self._table.columns):
            # A value that points to a few rows, as a name does, is no one else's to take.
            is_fixed = column.spec.sensitive or place in reference.withheld
            if limit := "never" if is_fixed else changes.get(place, column.spec.change):
                limits[place] = limit
        ways = yield from self._ways(row, goal, limits, certainty)
        others = [one for one in reference.labels if one != label]
        if wanted is not None or not ways or len(others) > _MOST_CLASSES:
            return ways
        # The nearest class may be the one that nobody wants, so each gets a way if it has one.
        for other in (one for one in others if one not in [way.label for way in ways]):
            ways += (yield from self._ways(row, (label, other), limits, certainty))[:1]
        firsts = {way.label: way for way in reversed(ways)}.values()
        spare = [way for way in ways if way not in firsts][MOST_WAYS - len(firsts) :]
        return Recourse(way for way in ways if way not in spare)

    def _ways(
        self,
        row: Row,
        goal: tuple[Label, Label | None],
        limits: Mapping[int, Change],
        certainty: tuple[float, float],
    ) -> Work[Recourse]:
        (label, wanted), reference, stops = goal, self._reference, self._stops
        others = [one for one in reference.labels if one != label][:_MOST_CLASSES]
        targets = self._targets_for(tuple(others if wanted is None else [wanted]), *certainty)
        aim, sign = (label, -1) if wanted is None else (wanted, 1)
        prior = reference.prior(aim)
        if (aim, sign) not in self._trends:
            self._trends[aim, sign] = stops.trends(sign * stops.weights(prior))
        moves = Moves(stops, row, limits, targets, self._trends[aim, sign])
        guesses = sign * moves.guessed_gains(prior)
        is_open = moves.is_change & ~moves.in_places(reference.identifiers)

        def search(allowed: BoolArray) -> Work[list[Found]]:
            return Search(moves, allowed, self._leaning, guesses, goal).run()

        found, blocks = (yield from search(is_open & ~moves.breaks)), []
        if not found and (is_open & moves.breaks).any():
            freer = yield from search(is_open)
            found = [one for one in freer if not moves.breaks[list(one.moves)].any()]
            blocks = [[moves.place_of(m) for m in one.moves if moves.breaks[m]] for one in freer]
        if found:
            return Recourse(self._way(moves, one) for one in found)
        return self._without_way(row, wanted, blocks, limits)

    def _targets_for(self, labels: tuple[Label, ...], target: float, delta: float) -> Targets:
        if (key := (labels, target, delta)) not in self._targets:
            rules = [
                rule
                for label in labels
                for rule in covering_rules(self._real, label, target, delta / len(labels))
                # A way's words are advice, in which a sensitive column has no place.
                if not any(self._table.specs[name].sensitive for name in by_column(rule.conditions))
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
            cautions=tuple(self._cautions(moves, found)),
        )

    def _cautions(self, moves: Moves, found: Found) -> Iterator[str]:
        for move in found.moves:
            name = self._title(moves.place_of(move))
            if moves.is_extreme[move]:
                side = "above" if moves.stops.heights[move] > 0 else "below"
                yield f"Under 1% of the rows have {name} {side} that."
            if moves.is_contrary[move]:
                yield f"The model mostly moves the other way with {name}, so this may be a quirk."
        for changed, other in moves.odd_pairs(found.moves):
            yield f"Hardly any row has such {self._title(changed)} with such {self._title(other)}."

    def _title(self, place: int) -> str:
        return str(self._table.columns[place].spec.label or self._table.names[place])

    def _without_way(
        self, row: Row, wanted: Label | None, blocks: list[list[int]], limits: Mapping[int, Change]
    ) -> Recourse:
        def limit(place: int) -> str:
            spec, said = self._table.columns[place].spec, wording.LIMIT_WORDS[limits[place]]
            if spec.sensitive or spec.barred:
                said = "is sensitive" if spec.sensitive else "is barred"
            elif place in self._reference.personal:
                said = "has values that point to a few rows, as names do"
            elif row[place] is None and limits[place] != "never":
                said = f"is missing, and so cannot go {limits[place]}"
            return f"{self._title(place)} {said}"

        goal = "another decision" if wanted is None else str(wanted)
        reason = f"No change to three columns or fewer was found that gives {goal}"
        if not blocks:
            return Recourse(reason=f"{reason}{', even without the limits' if limits else ''}.")
        blocks = [one for one in blocks if not any({*other} < {*one} for other in blocks)]
        first, *others = dict.fromkeys(wording.listed([*map(limit, places)]) for places in blocks)
        more = "".join(f" Another is ruled out because {words}." for words in others)
        return Recourse(
            reason=f"{reason} within the limits. There would be one, but {first}.{more}",
            blocked_by=dict.fromkeys(self._table.names[p] for places in blocks for p in places),
        )


def _in_the_data(column: Column, cell: Cell) -> dict[ColumnName, Cell]:
    if column.spec.one_hot:
        return {member: level == cell for level, member in column.spec.one_hot}
    return {column.name: cell}
