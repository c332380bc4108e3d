"""The search of `fast` among the words of a sentence or a picture's superpixels, led by scores.

A label says which side of the boundary a sample is on, and a score says how far. So a few dozen
scores show what takes hundreds of labels: which parts matter, and whether a rule is a close call.
Scores only steer: a rule is certified on labels alone, as everywhere.
"""

import math
from dataclasses import dataclass, replace
from statistics import NormalDist

import numpy as np

from fastanchors_core.events import Precision, Rival
from fastanchors_core.search.certificate import Schedule, Verdict
from fastanchors_core.search.guided.surrogate import sigmoid
from fastanchors_core.search.neighbourhood import Orders
from fastanchors_core.search.parts import PartSearch
from fastanchors_core.search.space import Rule, without
from fastanchors_core.search.state import Outcome, Search, SearchState
from fastanchors_core.types import BoolArray, EffortLevel, FloatArray

_FEWEST = 6  # samples under a rule, for their spread to mean anything
_POOL = 256  # masks on which the fit is tried
_REFITS = 3
_FAR = 8.0  # times the usual lead; a saturated score must not outweigh all others
_BLAME = 0.1  # the weight of a failed test's misses, beside the fit, in choosing a part
_FAINT = 0.25  # of the strongest weight
# After so many failed tests, the fit and then the samples may no longer shorten a rule. It only
# grows from there, or the search might never end.
_FIT_TRUSTED_FOR, _SAMPLES_TRUSTED_FOR = 2, 3
_LONG = 5  # parts; from here on, the fit has probably added some in vain
_SAMPLES_WITHOUT = 8  # each part of a long rule
_RIVALS_SHOWN = 3
FEW_PARTS = 6  # these have so few samples that remembering their labels is cheaper
_NORMAL = NormalDist()


@dataclass(frozen=True, kw_only=True)
class Scouting:
    """How this search spends its samples. Aims are fractions of the misses that τ allows."""

    first: float  # samples per part, before any rule is chosen
    later: float  # samples in each further look at a rule
    most: float  # under one rule, before it is tested or passed over
    doubt: float  # standard errors, within which a rule gets another look
    aim: float  # a rule that is forecast to miss more often is not tested
    aim_if_wide: float  # the same from a coverage of 1/2, where more is at stake
    expected: float  # how often a rule that is tested is expected to miss
    nearness: float  # in a fit, a sample's weight for each of the rule's parts that it lacks
    linear: float  # if a fit leaves more of the variance unexplained, the leads are cut
    furthest: float  # at this many times the usual one
    sharpness: float  # log-odds that the label holds, per standard deviation of the fit's errors
    trust: float  # the samples that the fit's forecast counts as, beside those that were drawn
    idle: float  # a part is tried for dropping if the rule seems to miss this often without it
    overruling: int | None  # samples without a miss that count for more than the fit's forecast
    schedule: Schedule

    def at(self, level: EffortLevel) -> "Scouting":
        """With the effort that the user asked for. "medium" is what was tuned."""
        boldness, samples = {"low": (0.6, 1), "medium": (1, 1), "high": (1.4, 3)}[level]
        return replace(
            self,
            first=samples * self.first,
            later=samples * self.later,
            most=samples * self.most,
            aim=boldness * self.aim,
            aim_if_wide=boldness * self.aim_if_wide,
            schedule=self.schedule.at(level),
        )


@dataclass(frozen=True)
class _Fit:
    """The lead near one rule, as a constant and a weight for each part that a sample keeps."""

    weights: FloatArray
    constant: float
    errors: FloatArray  # on each sample, had it been left out
    importance: FloatArray
    unexplained: float  # the share of the variance


class ScoredSearch(PartSearch):
    """One input's search. The model must predict the class with its highest score."""

    def __init__(self, state: SearchState, tuning: Scouting) -> None:
        super().__init__(state, tuning.schedule, tuning.expected)
        self._tuning, self._count = tuning, len(state.neighbourhood.space)
        self._kept = np.zeros((0, self._count), dtype=bool)
        self._forced = self._kept.copy()  # the rule that each sample was drawn under
        self._leads = np.zeros(0)
        self._pool = state.rng.integers(2, size=(_POOL, self._count)).astype(float)
        self._blame = np.zeros(self._count)  # for the misses in failed tests
        self._failed: list[set[int]] = []
        self._fits: dict[Rule, _Fit] = {}

    def run(self, borrowed: Rule = ()) -> Search[Outcome]:
        """Add the part that helps most until the rule looks precise enough, and test it."""
        state, tuning = self._state, self._tuning
        first = [((), 2 * _FEWEST + round(tuning.first * self._count))]
        yield from self._scout([*first, (borrowed, round(tuning.later))] if borrowed else first)
        if borrowed:
            self._shown = borrowed
            yield state.step("HT", None, borrowed, self._measured(borrowed))
        rule: Rule = ()
        while True:
            if borrowed and len(borrowed) == len(rule) and (yield from self._holds(borrowed)):
                rule = borrowed
            if (yield from self._holds(rule)):
                shorter = yield from self._trimmed((yield from self._shortened(rule)))
                verdict = yield from self._test(shorter)
                if verdict.passed:
                    is_pinned = len(shorter) == self._count
                    return Outcome("certified", shorter, verdict.precision, pinned=is_pinned)
                self._learn(shorter, verdict)
                rule = shorter
            if len(rule) == self._count or len(rule) == state.max_conditions:
                yield from self._misses(rule)  # so that it is among the rules to choose from
                return (yield from self._give_up())
            rule = tuple(sorted([*rule, self._ranked(rule)[0]]))

    # Judging a rule by its scores

    def _scout(self, orders: Orders) -> Search[None]:
        levels, leads = yield from self._state.ask_leads(orders)
        forced = np.zeros((len(orders), self._count), dtype=bool)
        for number, (rule, _) in enumerate(orders):
            forced[number, list(rule)] = True
        forced = forced.repeat([count for _, count in orders], axis=0)[: len(leads)]
        self._kept = np.vstack([self._kept, levels % 2 == 1])
        self._forced, self._leads = np.vstack([self._forced, forced]), np.append(self._leads, leads)
        self._fits = {}

    def _under(self, rule: Rule) -> BoolArray:
        """Which samples are fair draws under the rule."""
        others = np.delete(self._forced, rule, axis=1)
        return np.asarray(self._kept[:, list(rule)].all(axis=1) & ~others.any(axis=1))

    def _holds(self, rule: Rule) -> Search[bool]:
        """Whether it is worth a test. A close call gets more samples first."""
        tuning, state = self._tuning, self._state
        if self._is_within_failed(rule):
            return False
        if 2 ** (self._count - len(rule)) <= tuning.later:
            return True  # the test will try every sample
        width = min(1, 2 * state.neighbourhood.reach(rule)[0])
        allowed = (tuning.aim + width * (tuning.aim_if_wide - tuning.aim)) * (1 - state.target)
        bar = _NORMAL.inv_cdf(min(allowed, 0.9))
        while True:
            leads = self._leads[self._under(rule)]
            count, misses = len(leads), int((leads <= 0).sum())
            if misses > 1.5 * (1 + (1 - state.target) * count):
                return False
            if count >= _FEWEST:
                miss, unexplained = self._miss(rule)
                gap = bar - _NORMAL.inv_cdf(min(max(miss, 1e-9), 0.999))
                error = math.sqrt((1 + bar**2 / 2) * unexplained / count)
                if abs(gap) > tuning.doubt * error or count >= tuning.most:
                    return gap > 0 or (yield from self._never_misses(rule))
            yield from self._look_again(rule)

    def _never_misses(self, rule: Rule) -> Search[bool]:
        """Near the boundary, a forest's leads can be widely spread and still never cross it."""
        if (enough := self._tuning.overruling) is None or self._is_within_failed(rule):
            return False
        while ((leads := self._leads[self._under(rule)]) > 0).all():
            if len(leads) >= enough:
                return True
            yield from self._look_again(rule)
        return False

    def _look_again(self, rule: Rule) -> Search[None]:
        return self._scout([(rule, max(_FEWEST, round(self._tuning.later)))])

    def _is_within_failed(self, rule: Rule) -> bool:
        return any(failed.issuperset(rule) for failed in self._failed)

    def _miss(self, rule: Rule, near: Rule | None = None) -> tuple[float, float]:
        """How often the rule will miss, and the unexplained share of the lead's variance."""
        tuning, fit, is_own = self._tuning, self._fit(near or rule), self._under(rule)
        pool = self._pool.copy()
        pool[:, list(rule)] = 1
        importance = fit.importance**2 + is_own + 1e-12
        offset = importance @ fit.errors / importance.sum()
        leads, errors = pool @ fit.weights + fit.constant + offset, fit.errors - offset
        # Only an error downwards can lose the label.
        variance = (
            importance @ (errors**2 * np.where(errors < 0, 1.5, 0.5)) / importance.sum() + 1e-9
        )
        fitted = float(sigmoid(-tuning.sharpness * leads / math.sqrt(variance)).mean())
        misses = np.count_nonzero(self._leads[is_own] <= 0)
        miss = (tuning.trust * fitted + misses) / (tuning.trust + np.count_nonzero(is_own))
        return float(miss), float(variance / (variance + leads.var()))

    def _shortened(self, rule: Rule) -> Search[Rule]:
        """A part that came early may have become idle."""
        while len(rule) > 1 and len(self._failed) < _FIT_TRUSTED_FOR:
            weights = self._fit(rule).weights[list(rule)]
            shorter = without(rule, rule[weights.argmin()])
            may_hold = self._miss(shorter, rule)[0] < self._tuning.idle * (1 - self._state.target)
            # Where parts act only together, the fit forecasts badly but still shows the idle ones.
            may_hold |= len(rule) > 2 and weights.min() < _FAINT * weights.max()
            if not (may_hold and (yield from self._holds(shorter))):
                break
            rule = shorter
        return rule

    def _trimmed(self, rule: Rule) -> Search[Rule]:
        """A long rule less the parts that samples show to be idle, whatever the fit says."""
        is_trusted = self._tuning.overruling and len(self._failed) < _SAMPLES_TRUSTED_FOR
        if len(rule) < _LONG or not is_trusted:
            return rule
        yield from self._scout([(without(rule, part), _SAMPLES_WITHOUT) for part in rule])
        idle = [part for part in rule if (self._leads[self._under(without(rule, part))] > 0).all()]
        return (yield from self._dropping(rule, sorted(idle, key=self._fit(rule).weights.item)))

    def _dropping(self, rule: Rule, idle: list[int]) -> Search[Rule]:
        """Parts that are idle one by one may matter together, and are then tried by halves."""
        rest, half = tuple(part for part in rule if part not in idle), len(idle) // 2
        if idle and (yield from self._never_misses(rest)):
            return rest
        for some in (idle[:half], idle[half:]) if half else ():
            rule = yield from self._dropping(rule, some)
        return rule

    # Choosing a part

    def _fit(self, rule: Rule) -> _Fit:
        """A linear model's scores fit best as they are, and a forest's with the far ones cut."""
        if rule not in self._fits:
            leads = self._leads / (np.median(np.abs(self._leads)) + 1e-12)
            fit = self._fitted(rule, leads.clip(-_FAR, _FAR))
            if fit.unexplained > self._tuning.linear:
                fit = self._fitted(rule, leads.clip(-self._tuning.furthest, self._tuning.furthest))
            self._fits[rule] = fit
        return self._fits[rule]

    def _fitted(self, rule: Rule, leads: FloatArray) -> _Fit:
        """A few parts decide, so each refit eases the ridge on the weights that came out large."""
        importance = self._tuning.nearness ** (~self._kept[:, list(rule)]).sum(axis=1) + 1e-12
        shares = importance / importance.sum()
        prior = self._state.neighbourhood.prior()
        guess = prior[0][1::2] if prior else np.zeros(self._count)  # a bank's, as one more term
        design = np.column_stack([self._kept, self._kept @ guess])
        centre, mean = shares @ design, float(shares @ leads)
        design, leads = design - centre, leads - mean
        weighed, variance = design.T * importance, float(shares @ leads**2) + 1e-9
        gram, weights, noise = weighed @ design, np.full(len(centre), variance**0.5), variance / 3
        for _ in range(_REFITS):
            solved = np.linalg.solve(gram + np.diag(noise / (weights**2 + variance / 10)), weighed)
            weights, leverage = solved @ leads, np.vecdot(design, solved.T) + shares
            errors = (leads - design @ weights) / np.maximum(1 - leverage, 0.05)
            noise = float(shares @ errors**2) + 1e-4 * variance
        constant, weights = mean - centre @ weights, weights[:-1] + weights[-1] * guess
        return _Fit(weights, constant, errors, importance, noise / variance)

    def _ranked(self, rule: Rule) -> list[int]:
        """The other parts, the most helpful first."""
        weights = self._fit(rule).weights
        merits = weights / (np.abs(weights).max() + 1e-12) + _BLAME * self._blame
        return [part for part in np.argsort(-merits, stable=True).tolist() if part not in rule]

    def _learn(self, rule: Rule, verdict: Verdict) -> None:
        """A part that the misses lack more often than the hits do would have prevented them."""
        self._failed.append(set(rule))
        kept = np.concatenate([answer.levels % 2 for answer in verdict.answers])
        agrees = np.concatenate([answer.agrees for answer in verdict.answers])
        surprise = agrees - agrees.mean()
        self._blame = 2 * (surprise @ kept) / math.sqrt(surprise @ surprise + 1)

    # The steps

    def _passed_by(self, rule: Rule) -> Search[Precision]:
        leads = self._leads[self._under(rule)]
        if len(leads) < _FEWEST:
            return (yield from super()._passed_by(rule))
        return self._state.measured(rule) or Precision(float((leads > 0).mean()))

    def _rivals(self, rule: Rule, chosen: int) -> tuple[Rival, ...]:
        around, rivals = self._state.neighbourhood, []
        for part in [part for part in self._ranked(rule) if part != chosen][:_RIVALS_SHOWN]:
            if len(leads := self._leads[self._under(longer := (*rule, part))]):
                share = float((leads > 0).mean())
                rivals.append(Rival(around.conditions[part], share, around.reach(longer)[0]))
        return tuple(rivals)
