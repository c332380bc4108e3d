"""A rule's columns as reasons: what it loses without each, and whether the row's value helped."""

from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np

from fastanchors_core.domains.tabular.conditions import ColumnName, Row, by_column, on_columns
from fastanchors_core.domains.tabular.leaning import Leaning
from fastanchors_core.domains.tabular.predictions import ReferencePredictions
from fastanchors_core.domains.tabular.wording import holding, phrases
from fastanchors_core.results import Driver, Reason
from fastanchors_core.search.scheduler import Work
from fastanchors_core.support.memo import Memo
from fastanchors_core.types import Conditions, FloatArray, IntArray, Label

_SAMPLES = 400  # overwritten rows, on which each column is then set free
_SETTINGS = 96  # rows that get the input's value, and then a random row's
_NEARLY_TIED = 0.3  # in losses less wins, as a share of the settings
_VALUES_COMPARED, _MOST_COMPARED = 32, 40  # values in each column, and columns
_MOST_DRIVERS, _LEAST_SHARE = 3, 0.1
_RULES_KEPT = 2048


class Reasons:
    """For one explainer."""

    def __init__(self, reference: ReferencePredictions) -> None:
        self._reference, self._table = reference, reference.table
        self._known: Memo[Any] = Memo(_RULES_KEPT)

    def in_order(self, conditions: Conditions, label: Label, is_real: bool) -> Conditions:
        """The greatest loss first, with no model call. On overwritten rows that is an estimate."""
        groups = {name: tuple(group) for name, group in by_column(conditions).items()}
        if len(groups) < 2:
            return conditions
        if is_real:
            weights = -self._remembered(conditions, label, is_real)[1:]
        else:
            weights = np.array([self._remembered(one, label, is_real) for one in groups.values()])
        listed = list(groups.values())
        return tuple(one for n in np.argsort(-weights, stable=True) for one in listed[n])

    def _remembered(self, conditions: Conditions, label: Label, is_real: bool) -> Any:
        """A bank's rules come again and again, and so do a search's conditions."""
        work: Any = self._counted if is_real else self._guessed
        return self._known.get((conditions, label, is_real), work, conditions, label)

    def measured(
        self, leaning: Leaning, row: Row, conditions: Conditions, label: Label, is_real: bool
    ) -> Work[list[Reason]]:
        """One for each column, the greatest loss first."""
        table, groups = self._table, by_column(conditions)
        if not groups:
            return []
        (own,), natives = table.encode([row])
        places, rng = [table.position[name] for name in groups], np.random.default_rng(0)
        members = np.flatnonzero(table.matching(conditions))
        if is_real and len(members):
            shares, inside = self._counted(conditions, label), table.codes[rng.permutation(members)]
        else:
            # The same stream draws the same reference rows, with and without the rule.
            free, inside = (
                table.draw(spans, own, _SAMPLES, np.random.default_rng(1))[0]
                for spans in ({}, table.spans(conditions))
            )
            variants = [inside, *(_with(inside, place, free[:, place]) for place in places)]
            labels = yield from leaning.labels(table.decode(np.concatenate(variants), natives))
            shares = (labels == label).reshape(-1, _SAMPLES).mean(axis=1)
        settings = np.resize(inside[: _SETTINGS // 2], (_SETTINGS, len(own)))
        others = table.codes[rng.integers(len(table), size=(2, _SETTINGS))]
        # Scores show a value's pull in this very row. Labels show it only where they can turn.
        settings[_SETTINGS // 2 :] = own if leaning.has_scores else others[0, _SETTINGS // 2 :]
        trials = [_with(settings, p, value) for p in places for value in (own[p], others[1, :, p])]
        labels, leads = yield from leaning.leads(
            table.decode(np.concatenate(trials), natives), label
        )
        own_value, other_value = (
            (1.0 * (labels == label) if leads is None else leads)
            .reshape(-1, 2, _SETTINGS)
            .swapaxes(0, 1)
        )
        # Wins less losses, since a mean would follow the few values beyond a cliff.
        pulls = np.sign((own_value - other_value).round(9)).mean(axis=1)
        reasons = [
            Reason(
                column=name,
                conditions=tuple(group),
                text=phrases(on_columns(group), table.specs)[0],
                loss=float(shares[0] - without),
                precision_without=float(without),
                supports=bool(pull > 0)
                or (
                    is_real
                    and bool(pull > -_NEARLY_TIED)
                    and self._stands_for(row, name, conditions, label, shares[0] + without)
                ),
            )
            for (name, group), without, pull in zip(groups.items(), shares[1:], pulls, strict=True)
        ]
        return sorted(reasons, key=lambda reason: -reason.loss)

    def drivers(
        self, leaning: Leaning, row: Row, label: Label, places: Sequence[int]
    ) -> Work[list[Driver]]:
        """The row's values that raise its score most, each against other rows' in its place.

        A rule speaks of a whole group, and may leave out what weighs most in one of its rows.
        """
        table, places = self._table, places[:_MOST_COMPARED]
        if not leaning.has_scores or not places:
            return []
        (own,), natives = table.encode([row])
        spread = ((np.arange(_VALUES_COMPARED) + 0.5) / _VALUES_COMPARED * len(table)).astype(int)
        copies = np.tile(own, (_VALUES_COMPARED, 1))
        trials = [_with(copies, p, np.sort(table.columns[p].codes)[spread]) for p in places]
        _, leads = yield from leaning.leads(table.decode(np.vstack([own, *trials]), natives), label)
        if leads is None:
            return []
        pushes = (leads[0] - leads[1:].reshape(len(places), -1)).mean(axis=1).round(9).clip(0)
        shares = pushes / max(pushes.sum(), 1e-9)
        return [
            Driver(
                column=table.names[places[n]],
                value=row[places[n]],
                text=holding(table.columns[places[n]], row[places[n]]),
                share=float(shares[n]),
            )
            for n in np.argsort(-shares, stable=True)[:_MOST_DRIVERS].tolist()
            if shares[n] >= _LEAST_SHARE
        ]

    def _stands_for(
        self, row: Row, name: ColumnName, rule: Conditions, label: Label, both_shares: float
    ) -> bool:
        """Whether real rows with the row's own level are nearer to the rule than to its rest.

        A level that does nothing alone can still stand for the decision, as being a husband stands
        for being married.
        """
        table, place = self._table, self._table.position[name]
        column = table.columns[place]
        alike = table.matching(rule) & (column.codes == column.code(row[place]))
        if column.kind != "category" or column.ranks or not alike.any():
            return False
        return bool(self._reference.agreement(label)[0][alike].mean() > both_shares / 2)

    def _counted(self, conditions: Conditions, label: Label) -> FloatArray:
        """How often the model agrees on the rows that meet the rule, and then each of its rests."""
        reference, every = self._reference, self._reference.all_rows
        sets = [reference.rows_among(*part) for part in self._table.spans(conditions).items()]
        rests = [sets, *(sets[:n] + sets[n + 1 :] for n in range(len(sets)))]
        meeting = np.array([reduce(np.bitwise_and, rest, every) for rest in rests])
        misses = np.bitwise_count(meeting & reference.agreement(label)[1]).sum(axis=1)
        return np.asarray(1 - misses / np.maximum(np.bitwise_count(meeting).sum(axis=1), 1))

    def _guessed(self, group: Conditions, label: Label) -> float:
        """How much one column's conditions raise the log-odds of the label, by the prior."""
        ((place, span),), prior = self._table.spans(group).items(), self._reference.prior(label)
        column = self._table.columns[place]
        if prior is None or not column.rows_in(span):
            return 0.0
        inside = column.counts * column.flags(span)
        shift = inside / inside.sum() - column.counts / len(self._table)
        return float(np.add.reduceat(shift, prior.edges[place][:-1]) @ prior.weights[place])


def _with(codes: IntArray, place: int, values: IntArray) -> IntArray:
    changed = codes.copy()
    changed[:, place] = values
    return changed
