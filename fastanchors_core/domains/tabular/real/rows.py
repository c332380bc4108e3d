"""The reference rows in two parts: one chooses rules, and the other only tests them.

docs/promise.md gives the argument. A rule is fixed before the testing rows are looked at, so the
hits among those that meet it are binomial, and an exact test applies.
"""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from fastanchors_core.domains.tabular.conditions import Row
from fastanchors_core.domains.tabular.predictions import ReferencePredictions, packed
from fastanchors_core.events import Precision
from fastanchors_core.search.certificate import reaches
from fastanchors_core.support.memo import Memo
from fastanchors_core.types import Conditions, IntArray, Label

_CHOOSING_SHARE = 0.4
TEST_SHARE = 0.8  # of an explanation's δ, for the test on these rows
STORED_PART = 0.3  # of that, for a stored or learnt rule that is tried first
_RULES_KEPT, _INPUTS_KEPT = 2048, 64


@dataclass(frozen=True)
class Count:
    """The rows that meet a rule, and those of them that have its label."""

    rows: int
    hits: int

    @property
    def share(self) -> float | None:
        """The share of hits, if there are rows."""
        return self.hits / self.rows if self.rows else None

    def lower_bound(self, risk: float) -> float:
        """Clopper and Pearson's: the true share is below it with at most this chance."""
        misses = self.rows - self.hits
        return float(special.betaincinv(self.hits, misses + 1, risk)) if self.hits else 0.0

    def upper_bound(self, risk: float) -> float:
        """The same from above."""
        return 1 - Count(self.rows, self.rows - self.hits).lower_bound(risk)


class Split:
    """Made once per explainer. `held_out` are rows of the data that the model was not fitted on."""

    def __init__(self, reference: ReferencePredictions, held_out: IntArray | None) -> None:
        self._reference, table = reference, reference.table
        order = np.random.RandomState(0).permutation(len(table))  # its stream is frozen
        may_test = order if held_out is None else order[np.isin(table.source_rows[order], held_out)]
        most = len(table) - max(1, round(_CHOOSING_SHARE * len(table)))
        is_testing = np.isin(np.arange(len(table)), may_test[::-1][:most])
        self.choosing: IntArray = order[~is_testing[order]]  # in random order
        self.may_be_fitted: IntArray = order if held_out is None else np.setdiff1d(order, may_test)
        self.testing: IntArray = np.flatnonzero(is_testing)
        self._parts = np.array([packed(~is_testing), packed(is_testing)])
        self._known: Memo[tuple[Count, Count, Count]] = Memo(_RULES_KEPT)
        self._own_rows: Memo[bool] = Memo(_INPUTS_KEPT)
        # A rule that was chosen under one split has seen the testing rows of any other.
        self.digest = hashlib.sha256(table.digest().encode() + is_testing.tobytes()).hexdigest()
        self._mixer = np.random.default_rng(0).integers(1 << 62, size=len(table.columns))
        self._mixer[[*reference.identifiers]] = 0  # an input is its own row under any id
        keys = table.codes @ self._mixer
        self._keys_only_testing = np.setdiff1d(keys[self.testing], keys[self.choosing])
        self._testing_keys = np.sort(keys[self.testing])

    def only_test(self, rows: Sequence[Row]) -> list[bool]:
        """Which of these rows equal one of the testing part, and none of the choosing part."""
        keys = self._reference.table.encode(rows)[0] @ self._mixer
        flags: list[bool] = np.isin(keys, self._keys_only_testing).tolist()
        return flags

    def _is_testing(self, row: Row) -> bool:
        key, known = (
            self._reference.table.encode([row])[0][0] @ self._mixer,
            self._testing_keys,
        )
        return bool(known.take(np.searchsorted(known, key), mode="clip") == key)

    def _counts(self, conditions: Conditions, label: Label) -> tuple[Count, Count, Count]:
        """On the choosing rows, on the testing rows, and on all."""
        return self._known.get((conditions, label), self._counted, conditions, label)

    def _counted(self, conditions: Conditions, label: Label) -> tuple[Count, Count, Count]:
        parts = self._parts & self._reference.rows_meeting(conditions)
        hits = parts & ~self._reference.agreement(label)[1]
        counts = np.bitwise_count([parts, hits]).sum(axis=2).tolist()
        chosen, tested = map(Count, *counts)
        return chosen, tested, Count(*map(sum, counts))

    def rows_meeting(self, conditions: Conditions, label: Label) -> Count:
        """The rule on all reference rows."""
        return self._counts(conditions, label)[2]

    def chosen_on(self, conditions: Conditions, label: Label) -> Count:
        """The rule on the choosing rows."""
        return self._counts(conditions, label)[0]

    def evidence(self, conditions: Conditions, label: Label, row: Row | None = None) -> Count:
        """The rule on the testing rows. `row` meets it and has the label, and never counts."""
        count = self._counts(conditions, label)[1]
        if row is None or not count.hits or not self._own_rows.get(row, self._is_testing, row):
            return count
        return Count(count.rows - 1, count.hits - 1)

    def certify(
        self,
        rules: Sequence[Conditions],
        label: Label,
        row: Row,
        target: float,
        risks: tuple[float, float],
    ) -> tuple[int, Precision] | None:
        """Test the rules in turn until one fails. Returns the last that passed, if any did.

        A bad rule is returned only if the first bad one passes, so each test may take all of the
        first risk. The second is shared among the bounds above the target.
        """
        passed, (risk, bounds_risk) = None, risks
        for number, rule in enumerate(rules):
            count = self.evidence(rule, label, row)
            if count.lower_bound(risk) < target:
                break
            everywhere = self.rows_meeting(rule, label)
            if reaches(everywhere.hits / everywhere.rows, target):
                lower = max(target, count.lower_bound(bounds_risk / len(rules)))
                passed = number, Precision(count.hits / count.rows, lower, count.upper_bound(risk))
        return passed
