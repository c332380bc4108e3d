"""One row's search on real rows: candidates for a certificate, short rules, HT and the steps."""

from collections.abc import Generator, Iterator, Sequence
from dataclasses import astuple, dataclass, replace
from functools import cached_property
from typing import Any, TypeAlias, TypeVar

import numpy as np

from fastanchors_core.domains.tabular.conditions import (
    SET_OPERATORS,
    ColumnCondition,
    ColumnName,
    Row,
    by_column,
    on_columns,
)
from fastanchors_core.domains.tabular.predictions import Predict, ReferencePredictions, unpacked
from fastanchors_core.domains.tabular.real.beam import (
    MOST_COLUMNS,
    Beam,
    Goal,
    dropping,
    strength,
)
from fastanchors_core.domains.tabular.real.bins import FIRST, MISSING, RARE, Bins
from fastanchors_core.domains.tabular.real.rows import Count, Split
from fastanchors_core.domains.tabular.real.tallies import BinRule, Tallies, flags_in
from fastanchors_core.domains.tabular.real.usage import may_be_used, used_places
from fastanchors_core.domains.tabular.reasons import Reasons
from fastanchors_core.domains.tabular.similarity import Similarity
from fastanchors_core.domains.tabular.wording import phrases
from fastanchors_core.errors import JOB_ENDING_ERRORS, FastAnchorsError
from fastanchors_core.events import Match, Precision, Rival, Step
from fastanchors_core.results import ShortRule, if_then
from fastanchors_core.support.memo import Memo
from fastanchors_core.types import BoolArray, Conditions, IntArray, Label

T = TypeVar("T")
# It yields a batch for the model, and is sent the labels, or None if the budget does not allow it.
Asking: TypeAlias = Generator[Any, Any, T]

_MOST_NAMED = 100  # columns that the search looks at
_HOPELESS = -2.5  # a margin at which a test is not worth its turn
_SLICE = 24  # rows that show whether an input is typical of its rule
# Of the rule's precision, that must hold on them. Precision rightly falls towards a threshold.
_SLICE_SHARE, _LEVEL_SHARE = 0.6, 0.8
_RETRIES = 2
_BETTER_BY = (0, 0.01, 0.01, 0.02, 0.05)  # in its bound, for a rung of one to five columns
_LEAST_ODDS = 1.5  # times those with no condition, for a rung to say anything
_RIVALS_SHOWN = 3
_LABELS_KEPT, _SLICES_KEPT = 2, 4096


def with_odds(share: float, factor: float) -> float:
    """The share whose odds are so many times this one's."""
    return factor * share / (1 + (factor - 1) * share)


@dataclass(frozen=True)
class Slice:
    """A rule's choosing rows that are nearest to one value in one column."""

    share: float | None  # of those that have the rule's label
    doubtful: IntArray | None = None  # the rows, if they cannot stand for that value


class RealRows:
    """What all searches of one explainer share."""

    def __init__(
        self, reference: ReferencePredictions, predict: Predict, held_out: IntArray | None
    ) -> None:
        self.reference, self.split = reference, Split(reference, held_out)
        self.reasons = Reasons(reference)
        table, rows = reference.table, self.split.choosing
        places = [place for place in range(len(table.columns)) if place not in reference.left_out]
        self.takes_made_up_rows = True
        try:
            places = used_places(reference, rows, places, predict)
        except JOB_ENDING_ERRORS:
            raise
        except FastAnchorsError:
            self.takes_made_up_rows = False
            places = [place for place in places if may_be_used(reference, rows, place, predict)]
        self.used = places  # the oftenest seen to matter first
        columns = [table.columns[place] for place in sorted(places[:_MOST_NAMED])]
        self.bins = Bins(columns, rows, reference.answers[rows])
        self._tallies: Memo[Tallies] = Memo(_LABELS_KEPT)
        self.slices: Memo[Slice] = Memo(_SLICES_KEPT)

    def goal(self, label: Label, target: float, risk: float, most: int | None = None) -> Goal:
        """The test that rules for this label will face. `most` limits their conditions."""
        ratio = len(self.split.testing) / len(self.split.choosing)
        return Goal(target, risk, ratio, self.tallies(label, target).base_rate, most)

    def tallies(self, label: Label, target: float) -> Tallies:
        """Of the choosing rows that have this label."""

        def new() -> Tallies:
            flags = self.reference.agreement(label)[0][self.split.choosing]
            return Tallies(self.bins, flags, target)

        return self._tallies.get((label, target), new)


@dataclass(frozen=True)
class Candidate:
    """A rule, its count on the choosing rows, and the bins that it was made from."""

    conditions: Conditions
    count: Count
    bins: BinRule = ()

    def score(self, score: Any) -> float:
        """By one of the beam's scores."""
        return float(score(self.count.rows, self.count.hits, self._columns))

    def is_likely(self, goal: Goal) -> bool:
        """Whether it is worth keeping for other rows, and testing for them before any search."""
        return self.score(goal.margin) >= 0 or bool(self.score(goal.is_sure))

    @cached_property
    def _columns(self) -> int:
        return len(by_column(self.conditions))


class RealSearch:
    """For one row and its label. Only `short_rules` looks at the testing part."""

    def __init__(
        self,
        real: RealRows,
        row: Row,
        label: Label,
        target: float,
        risk: float,
        max_conditions: int | None,
    ) -> None:
        self._real, self._row, self._label = real, row, label
        self._table, self._split, self._bins = real.reference.table, real.split, real.bins
        self._tallies = real.tallies(label, target)
        self._hits = self._tallies.flags
        self.goal = real.goal(label, target, risk, max_conditions)
        self._cells = dict(zip(self._table.names, row, strict=True))
        self._beams: dict[frozenset[int], Beam] = {}
        self._exceptions: dict[Conditions, set[int]] = {}  # the columns in which the row is one

    @cached_property
    def _own(self) -> IntArray:
        return np.array(
            [one.bin_of(self._cells[one.column.name], self._hits) for one in self._bins.columns],
            int,
        )

    def _beam(self, banned: frozenset[int] = frozenset()) -> Beam:
        if banned not in self._beams:
            self._beams[banned] = Beam(self._tallies, self._own, self.goal, banned)
        return self._beams[banned]

    def counted(self, conditions: Conditions, bins: BinRule = ()) -> Candidate:
        """Any rule as a candidate."""
        return Candidate(conditions, self._split.chosen_on(conditions, self._label), bins)

    def _sharpened(self, rule: BinRule) -> Candidate:
        conditions: list[ColumnCondition] = []
        for number, chosen in rule:
            column = self._bins.columns[number]
            others = self._tallies.meeting(dropping(rule, number))
            own = self._cells[column.column.name]
            conditions += column.sharpened(flags_in(chosen), others, self._hits, own)
        conditions.sort(key=lambda condition: self._table.position[condition.column])
        return self.counted(tuple(conditions), rule)

    def proposals(
        self, start: Conditions = (), banned: frozenset[int] = frozenset()
    ) -> list[Candidate]:
        """Rules that may pass a test, found with no model call."""
        rules = self._beam(banned).candidates(self._as_bins(start, banned))
        return [
            one for one in map(self._sharpened, rules) if one.score(self.goal.margin) > _HOPELESS
        ]

    def to_store(self) -> list[Candidate]:
        """For a bank: the candidates or, if there are none, the strongest short rule."""
        if proposed := self.in_order(self.proposals()):
            return proposed
        rungs = map(self._sharpened, self._beam().ladder())
        return sorted(rungs, key=lambda one: one.score(strength))[-1:]

    def candidates(self, start: Conditions) -> Asking[list[Candidate]]:
        """The rules to test, in order."""
        found, banned = list[Candidate](), frozenset[int]()
        for _ in range(1 + _RETRIES):
            proposed = self.proposals(start, banned)
            found += yield from self.typical(proposed)
            if found or not proposed:
                break
            banned |= self._exceptions[proposed[0].conditions]
        return self.in_order(found)

    def in_order(self, found: Sequence[Candidate]) -> list[Candidate]:
        """The order of testing: the safest first, and then each that is worthier than the last."""
        in_order: list[Candidate] = []
        for one in sorted(found, key=lambda one: -one.score(self.goal.margin)):
            if not in_order or self.worth(one) > self.worth(in_order[-1]):
                in_order.append(one)
        return in_order

    def worth(self, candidate: Candidate) -> float:
        """How good the rule is, if it passes."""
        return candidate.score(self.goal.worth_if_passed)

    def short_rules(self, delta: float) -> Asking[list[ShortRule]]:
        """The ladder. Each of the five lengths has its share of δ, whether or not it is used."""
        by_length, banned = dict[int, Candidate](), frozenset[int]()
        for _ in range(1 + _RETRIES):
            rungs = [self._sharpened(rule) for rule in self._beam(banned).ladder()]
            rungs = [one for one in rungs if one.count.hits]
            typical = yield from self.typical(rungs)
            for one in typical:
                best = by_length.setdefault(len(one.bins), one)
                by_length[len(one.bins)] = max(best, one, key=lambda rung: rung.score(strength))
            if not rungs or (strongest := max(rungs, key=lambda r: r.score(strength))) in typical:
                break
            banned |= self._exceptions[strongest.conditions]
        ladder: list[ShortRule] = []
        for length, rung in sorted(by_length.items()):
            tested = self._split.evidence(rung.conditions, self._label, self._row)
            lower = tested.lower_bound(delta / MOST_COLUMNS)
            idle = with_odds(self.goal.base_rate, _LEAST_ODDS)
            if tested.rows >= _SLICE and tested.hits < idle * tested.rows:
                continue
            if not ladder or lower >= ladder[-1].precision_lower + _BETTER_BY[length - 1]:
                ladder.append(self._short_rule(rung, tested, lower))
        return ladder

    def _short_rule(self, rung: Candidate, tested: Count, lower: float) -> ShortRule:
        rows, hits = astuple(self._split.rows_meeting(rung.conditions, self._label))
        conditions = self._real.reasons.in_order(rung.conditions, self._label, is_real=True)
        return ShortRule(
            label=self._label,
            conditions=conditions,
            text=if_then(phrases(conditions), self._label),
            precision=tested.share,
            precision_lower=lower,
            coverage=rows / len(self._table),
            rows=rows,
            rows_agree=hits / rows,
        )

    # Whether the row is typical of a rule

    def typical(self, candidates: Sequence[Candidate]) -> Asking[list[Candidate]]:
        """Those that also hold where the row lies in each of their columns."""
        doubts = []
        for one in (one for one in candidates if one.conditions not in self._exceptions):
            self._exceptions[one.conditions] = set()
            for name, (first, *_) in by_column(one.conditions).items():
                if (number := self._bins.number_of.get(name)) is None:
                    continue
                part = _LEVEL_SHARE if first.op in SET_OPERATORS else _SLICE_SHARE
                bar = part * (one.count.share or 0)
                key = one.conditions, self._label, number, self._cells[name]
                near = self._real.slices.get(key, self._slice, one.conditions, number)
                if near.doubtful is not None and self._real.takes_made_up_rows:
                    doubts.append((one, number, near.doubtful, bar))
                elif near.share is not None and near.share < bar:
                    self._exceptions[one.conditions].add(number)
        if doubts:
            yield from self._ask(doubts)
        return [one for one in candidates if not self._exceptions[one.conditions]]

    def stretched_columns(self, conditions: Conditions) -> Asking[set[ColumnName]]:
        """Where the row is an exception to any rule. A narrow one has no room to hide that."""
        if (rule := self.counted(conditions)).count.rows < _SLICE:
            return set()
        yield from self.typical([rule])
        return {self._bins.columns[number].column.name for number in self._exceptions[conditions]}

    def _slice(self, conditions: Conditions, number: int) -> Slice:
        meets = unpacked(self._real.reference.rows_meeting(conditions))
        rows, is_settled = self._nearest_rows(number, meets.take(self._split.choosing).nonzero()[0])
        share = np.count_nonzero(self._hits[rows]) / len(rows) if len(rows) else None
        return Slice(share, None if is_settled else rows)

    def _nearest_rows(self, number: int, members: IntArray) -> tuple[IntArray, bool]:
        """A rule's rows nearest to ours in one column, and whether they can stand for it."""
        binned = self._bins.columns[number]
        column, cell, codes = binned.column, self._cells[binned.column.name], binned.codes[members]
        if (code := column.code(cell)) is not None and len(
            same := members[codes == code]
        ) >= _SLICE / 2:
            return same, True
        if column.kind == "category" or cell is None:
            return members[np.argsort(codes != code, stable=True)[:_SLICE]], not len(members)
        offsets = codes - (np.searchsorted(column.values, cell) - 0.5)
        nearest = np.argsort(np.abs(offsets), stable=True)[:_SLICE]
        sides = [
            self._hits[members[nearest[side]]]
            for side in (offsets[nearest] < 0, offsets[nearest] > 0)
        ]
        is_inside = all(len(side) >= _SLICE / 4 and side.mean() >= 0.8 for side in sides)
        return members[nearest], is_inside or not len(members)

    def _ask(self, doubts: list[tuple[Candidate, int, IntArray, float]]) -> Asking[None]:
        """Give the nearest rows our value. That is a small change, so they stay lifelike."""
        table, parts = self._table, []
        (own,), natives = table.encode([self._row])
        for _, number, nearest, _ in doubts:
            place = table.position[self._bins.columns[number].column.name]
            parts.append(table.codes[self._split.choosing[nearest]])
            parts[-1][:, place] = own[place]
        distinct, which = np.unique(np.concatenate(parts), axis=0, return_inverse=True)
        labels = yield table.coded(distinct, natives)
        holds: BoolArray = (
            np.zeros(len(which), bool) if labels is None else (labels == self._label)[which]
        )
        ends = np.cumsum([len(part) for part in parts])[:-1]
        for (one, number, _, bar), held in zip(doubts, np.split(holds, ends), strict=True):
            if held.mean() < bar:
                self._exceptions[one.conditions].add(number)

    # HT and the steps of VT

    def carried(
        self, lent: Conditions, similarity: Similarity
    ) -> tuple[Conditions, tuple[Match, ...]]:
        """HT: each lent condition as it is if the row meets it, or else the nearest such."""
        rule, matches = list[ColumnCondition](), []
        for source in on_columns(lent):
            target, most = self._nearest(source), self.goal.max_conditions
            if target is None or (target not in rule and len(rule) == most):
                matches.append(Match(source, None, None, "dropped"))
                continue
            fate: Any = "merged" if target in rule else "kept" if target == source else "moved"
            matches.append(Match(source, target, similarity.gap(source, target), fate))
            rule += [] if target in rule else [target]
        return tuple(rule), tuple(matches)

    def _nearest(self, source: ColumnCondition) -> ColumnCondition | None:
        number = self._bins.number_of.get(source.column)
        if number is None or (own := self._own[number]) == RARE:
            return None
        binned, places = self._bins.columns[number], np.arange(self._bins.width)
        if source.holds(self._cells[source.column]):
            return binned.column.condition(source.op, source.value)
        flags = places == own
        if own != MISSING and binned.column.kind != "category":
            flags = (places >= own) if source.op == ">" else (places <= own)
            flags &= (places >= FIRST) & (places < binned.end)
        target = binned.conditions(flags, self._cells[source.column])[0]
        return None if target.op == "present" else target

    def _as_bins(self, conditions: Conditions, banned: frozenset[int]) -> BinRule:
        parts = []
        for name, group in by_column(conditions).items():
            if (number := self._bins.number_of[name]) not in banned:
                flags = self._bins.columns[number].flags_of(group, self._bins.width)
                flags[self._own[number]] = True
                parts.append((number, flags.tobytes()))
        return tuple(sorted(parts))

    def steps(self, start: Conditions, goal: Candidate) -> Iterator[Step]:
        """The way from the borrowed rule to another: drops, then additions, most useful first."""
        rule, wanted = on_columns(start), on_columns(goal.conditions)
        if rule:
            yield self.step("HT", None, rule)
        for old in [old for old in rule if old not in wanted]:
            new = [one for one in wanted if one not in rule and _replaces(one, old)]
            before = self.counted(tuple(rule)).count.rows
            rule = [*(one for one in rule if one != old), *new]
            is_tighter = new and self.counted(tuple(rule)).count.rows < before
            yield self.step("add", new[0], rule) if is_tighter else self.step("drop", old, rule)
        while missing := [one for one in wanted if one not in rule]:
            chosen = max(missing, key=lambda one: self.counted((*rule, one)).score(strength))
            rivals = self._rivals(tuple(rule), chosen)
            rule = [*rule, chosen]
            yield replace(self.step("add", chosen, rule), rivals=rivals)

    def step(self, kind: Any, changed: ColumnCondition | None, rule: list[ColumnCondition]) -> Step:
        """A change, with the precision of the new rule on the choosing rows."""
        ordered: Conditions = tuple(
            sorted(rule, key=lambda c: (self._table.position[c.column], c.op != ">"))
        )
        ordered = self._real.reasons.in_order(ordered, self._label, is_real=True)
        count, every = self.counted(ordered).count, self._split.rows_meeting(ordered, self._label)
        return Step(
            kind, changed, ordered, Precision(count.share or 0.0), every.rows / len(self._table)
        )

    def _rivals(self, rule: Conditions, chosen: ColumnCondition) -> tuple[Rival, ...]:
        """The best condition on each of a few other columns."""
        outlook = self._beam().outlook(self._as_bins(rule, frozenset()))
        scores, rivals = outlook.scores(strength), list[Rival]()
        for number in np.argsort(-scores.max(axis=0), stable=True)[: _RIVALS_SHOWN + 1].tolist():
            price = scores[:, number].argmax()
            if scores[price, number] == -np.inf:
                break
            binned = self._bins.columns[number]
            own = self._cells[binned.column.name]
            first, *others = binned.conditions(outlook.flags[price, number], own)
            if first.column != chosen.column and not others:
                rows, hits = float(outlook.rows[price, number]), float(outlook.hits[price, number])
                rivals.append(Rival(first, hits / max(rows, 1), rows / len(self._hits)))
        return tuple(rivals[:_RIVALS_SHOWN])


def _replaces(new: ColumnCondition, old: ColumnCondition) -> bool:
    return new.column == old.column and {new.op, old.op} != {"<=", ">"}
