"""The test behind `certified`. docs/promise.md gives the argument.

The evidence against "precision is at most p" is a mixture of likelihood ratios. If that claim is
true, the evidence is a non-negative supermartingale that starts at 1, so by Ville's inequality it
ever reaches 1 / δ with chance at most δ, however often we look.
"""

import math
from dataclasses import dataclass, field, replace

from fastanchors_core.events import Precision
from fastanchors_core.search.bounds import estimate
from fastanchors_core.search.space import Rule
from fastanchors_core.search.state import Answered, Search, SearchState
from fastanchors_core.types import EffortLevel

# The alternatives: "misses are only this fraction of those allowed", each with its weight.
_ALTERNATIVES = ((0.02, 0.15), (0.25, 0.25), (0.5, 0.4), (0.7, 0.15), (0.85, 0.05))
_LARGEST_LOOK = 20_000
_BOLDEST = 0.95
_LONG_SHOT = 0.1  # the stake on an empty rule that nothing speaks for


def log_evidence(hits: int, draws: int, precision: float) -> float:
    """The log of the evidence that the true precision is above `precision`."""
    terms = [
        math.log(weight)
        + hits * math.log((1 - ratio * (1 - precision)) / precision)
        + (draws - hits) * math.log(ratio)
        for ratio, weight in _ALTERNATIVES
    ]
    top = max(terms)
    return top + math.log(sum(math.exp(term - top) for term in terms))


def certified_lower_bound(hits: int, draws: int, delta: float, known: float) -> float:
    """The highest precision that the evidence rules out, given that it rules out `known`."""
    low, high = known, 1.0
    for _ in range(16):
        middle = (low + high) / 2
        if log_evidence(hits, draws, middle) >= -math.log(delta):
            low = middle
        else:
            high = middle
    return low


def _evidence_per_draw(miss_rate: float, target: float) -> float:
    """How fast log evidence grows when the rule misses at this rate: a KL divergence."""
    if miss_rate >= 1 - target:
        return 0.0
    gain = (1 - miss_rate) * math.log((1 - miss_rate) / target)
    return gain + miss_rate * math.log(max(miss_rate, 1e-12) / (1 - target))


@dataclass(frozen=True, kw_only=True)
class Schedule:
    """How a test spends its samples. `patience` is a fraction of the misses that τ allows."""

    patience: float  # it gives up once it looks slower than certifying a rule that misses so often
    patience_if_wide: float = 0.0  # added in full from a coverage of 1/2, where more is at stake
    # With a `look`, a call draws at most that many, or `growth` times the draws so far. That
    # spends more calls to waste fewer samples on a bad rule.
    look: int | None = None
    growth: float = 0.0
    margin: float = 1.0  # log evidence sought beyond the need, so that one call mostly suffices
    forecast_weight: float = 4.0  # as the draws in which the target allows this many misses
    # The shares of what is left of δ that the first tests take. After them, test k takes 1/(k+1).
    stakes: tuple[float, ...] = ()
    empty_stake: float = 0.1  # the empty rule's, if hiding everything keeps the prediction

    def at(self, level: EffortLevel) -> "Schedule":
        """With the patience that the user's effort allows."""
        if level == "low":
            return replace(self, patience=0.85 * self.patience, patience_if_wide=0)
        if level == "medium":
            return self
        patience, if_wide = bolder(self.patience), bolder(self.patience + self.patience_if_wide)
        return replace(self, patience=patience, patience_if_wide=if_wide - patience)


def bolder(share: float) -> float:
    """A fraction of the allowed misses, for more effort. A rule at the target never passes."""
    return share + 0.45 * (_BOLDEST - share)


@dataclass
class Verdict:
    """How a test ended. Its samples may guide later rules, but never certify them."""

    passed: bool
    precision: Precision
    answers: list[Answered] = field(default_factory=list)


class Certifier:
    """Tests rules on fresh samples, sharing the inquiry's δ out over all of them.

    `schedule` decides when to look and when to give up, neither of which touches the promise.
    """

    def __init__(self, state: SearchState, schedule: Schedule) -> None:
        self._state = state
        self._schedule = schedule
        self._tests = 0
        self._unspent = state.delta

    def test_empty(self) -> Search[Verdict]:
        """Try the empty rule before anything is known. It seldom passes if the blank disagrees."""
        stake = self._schedule.empty_stake if self._state.blank_agrees else _LONG_SHOT
        verdict, _ = yield from self._judge((), 0.0, stake)
        return verdict

    def test(self, rule: Rule, forecast_miss: float) -> Search[Verdict]:
        """Certify the rule or give up. The forecast only sizes the batches."""
        stakes, done = self._schedule.stakes, self._tests
        stake = stakes[done] if done < len(stakes) else 1 / (done + 2)
        verdict, is_exact = yield from self._judge(rule, forecast_miss, stake)
        self._tests += not is_exact
        return verdict

    def _judge(
        self, rule: Rule, forecast_miss: float, stake: float
    ) -> Search[tuple[Verdict, bool]]:
        """Each test takes a share of what is left of δ, so all together never take more than δ."""
        state, delta = self._state, stake * self._unspent
        forecast_miss = min(forecast_miss, 0.9 * self._most_misses(rule))
        expected = self._draws_wanted(0, 0, forecast_miss, delta)
        exact = yield from self._count_exactly(rule, limit=min(expected, _LARGEST_LOOK))
        self._unspent -= 0 if exact else delta
        verdict = exact or (yield from self._sample(rule, forecast_miss, delta))
        _, real_miss = state.neighbourhood.reach(rule)
        verdict.passed = verdict.passed and reaches(1 - real_miss, state.target)
        return verdict, exact is not None

    def _most_misses(self, rule: Rule) -> float:
        coverage, _ = self._state.neighbourhood.reach(rule)
        patience = self._schedule.patience + self._schedule.patience_if_wide * min(2 * coverage, 1)
        return patience * (1 - self._state.target)

    def _count_exactly(self, rule: Rule, limit: int) -> Search[Verdict | None]:
        state = self._state
        listing = state.neighbourhood.enumerate(rule, limit)
        if listing is None:
            return None
        samples, chances = listing
        agrees = yield samples
        if len(agrees) < len(chances):
            return None
        precision = max(0.0, 1 - float(chances[~agrees].sum()))
        # Resampling the listing gives the surrogate and the tallies a fair draw for free.
        drawn = state.rng.choice(len(chances), size=limit, p=chances)
        answer = Answered(state.neighbourhood.levels(samples.codes[drawn]), agrees[drawn])
        state.tallies[rule] = (int(answer.agrees.sum()), limit)
        return Verdict(reaches(precision, state.target), Precision.exact(precision), [answer])

    def _sample(self, rule: Rule, forecast_miss: float, delta: float) -> Search[Verdict]:
        state, schedule = self._state, self._schedule
        slowest = _evidence_per_draw(self._most_misses(rule), state.target)
        bearable = (1 - math.log(delta)) / slowest
        hits = draws = 0
        answers: list[Answered] = []
        while draws < 3 * bearable:
            wanted = self._draws_wanted(hits, draws, forecast_miss, delta)
            if draws and wanted > bearable:
                break
            if schedule.look:
                wanted = min(wanted, max(schedule.look, int(schedule.growth * draws)))
            answers += yield from state.ask([(rule, min(wanted, _LARGEST_LOOK))])
            hits += int(answers[-1].agrees.sum())
            draws += len(answers[-1].agrees)
            if log_evidence(hits, draws, state.target) >= -math.log(delta):
                lower = certified_lower_bound(hits, draws, delta, known=state.target)
                upper = estimate(hits, draws, delta).upper
                return Verdict(True, Precision(hits / draws, lower, upper), answers)
        return Verdict(False, estimate(hits, draws, state.delta), answers)

    def _draws_wanted(self, hits: int, draws: int, forecast_miss: float, delta: float) -> int:
        """About how many more draws would finish the test."""
        target = self._state.target
        imagined = self._schedule.forecast_weight / (1 - target)
        miss_rate = (draws - hits + forecast_miss * imagined) / (draws + imagined)
        missing = self._schedule.margin - math.log(delta) - log_evidence(hits, draws, target)
        return math.ceil(missing / max(_evidence_per_draw(miss_rate, target), 1e-15))


def reaches(share: float, target: float) -> bool:
    """Whether an exact share meets the target, so that 19 of 20 is 0.95 despite rounding."""
    return share >= target - 1e-12
