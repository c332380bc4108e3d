"""Plans the widest short rule that the forecasts expect to be precise enough."""

import math
from collections.abc import Iterator

import numpy as np

from fastanchors_core.events import Precision, Rival, Step
from fastanchors_core.search.guided.forecast import Forecaster, Outlook
from fastanchors_core.search.space import Rule, without
from fastanchors_core.search.state import SearchState
from fastanchors_core.types import BoolArray, FloatArray

_STEP_COST = 0.08  # keeps the planner from inching along one column
_MAX_ADDITIONS = 60
_HOPE = 3.0  # a rule is tested if it is forecast to miss at most this many times too often
_RIVALS_SHOWN = 3
_TIE_BREAK = 1e-5  # any two words cost the same coverage, and then the more precise one wins


def worth(coverage: float, features: int, feature_cost: float) -> float:
    """How good a precise rule is: its log coverage, less a cost for each feature to read."""
    return math.log(coverage + 1e-300) - feature_cost * features


class Planner:
    """Searches the forecasts for the worthiest rule that misses at most `aim` of the time."""

    def __init__(
        self, state: SearchState, forecaster: Forecaster, aim: float, feature_cost: float
    ) -> None:
        self._state = state
        self._space = state.neighbourhood.space
        self._forecaster = forecaster
        self._feature_cost = feature_cost
        self._aim_odds = math.log(aim / (1 - aim))
        self._allowed_odds = math.log((1 - state.target) / state.target) + 1e-9
        self._judged: dict[Rule, tuple[FloatArray, FloatArray, BoolArray]] = {}

    def plan(self, starts: list[Rule]) -> Rule:
        """The best rule reached from any start. If none meets the aim, the closest."""
        completed = dict.fromkeys(self._complete(start) for start in dict.fromkeys(starts))
        return self._improve(max(completed, key=self._rank))

    def sketch(self, start: Rule) -> Rule:
        """A plan that is only good enough to sample around."""
        return self._complete(start)

    def shortened(self, rule: Rule) -> Rule:
        """A worthier rule on one feature fewer that still meets the aim, or else this one."""
        features, options = len(self._space.box(rule)), [rule]
        for condition in rule:
            rest = without(rule, condition)
            shortfall, worths, choosable = self._judge(rest)
            shorter = self._forecaster.outlook(rest).features < features
            options += self._best(
                rest, worths, shorter & np.append(choosable[:-1], True) & (shortfall == 0)
            )
        return max(options, key=self._rank)

    def meets_aim(self, rule: Rule) -> bool:
        """Whether the rule is forecast to be precise enough, on real inputs too."""
        return bool(self._judge(rule)[0][-1] == 0)

    def is_worth_testing(self, rule: Rule) -> bool:
        """Whether the rule might pass. Close to the input the surrogate is often too gloomy."""
        allowed, (_, real_miss) = 1 - self._state.target, self._state.neighbourhood.reach(rule)
        return self._forecaster.miss(rule) <= _HOPE * allowed and real_miss <= allowed + 1e-12

    def worth_of(self, rule: Rule) -> float:
        """See `worth`."""
        return self._rank(rule)[1]

    def steps(self, start: Rule, goal: Rule) -> Iterator[Step]:
        """The way from one rule to another: drops, and then additions, most useful first."""
        space, rule = self._space, start
        for condition in start:
            if condition in rule and not space.implies(goal, condition):
                looser = tuple(wanted for wanted in goal if space.implies(rule, wanted))
                rule = space.rule(without(rule, condition) + looser)
                yield self._state.step("drop", condition, rule, self._predicted(rule))
        while wanted := [condition for condition in goal if not space.implies(rule, condition)]:
            outlook = self._forecaster.outlook(rule)
            merit = self._merit(rule, _log_odds(outlook.miss))
            chosen = max(wanted, key=lambda condition: merit[condition])
            rule = space.adding(rule, chosen)
            rivals = self._rivals(outlook, merit, chosen)
            yield self._state.step("add", chosen, rule, self._predicted(rule), rivals)

    def _judge(self, rule: Rule) -> tuple[FloatArray, FloatArray, BoolArray]:
        """For each extension: how far it is from the aim, its worth, and if it may be chosen."""
        if rule not in self._judged:
            outlook = self._forecaster.outlook(rule)
            shortfall = np.maximum(_log_odds(outlook.miss) - self._aim_odds, 0)
            shortfall += np.maximum(_log_odds(outlook.real_miss) - self._allowed_odds, 0)
            choosable = outlook.narrows.copy()
            if len(rule) == self._state.max_conditions:
                for condition in np.flatnonzero(choosable).tolist():
                    choosable[condition] = self._state.allows(self._space.adding(rule, condition))
            worths = outlook.width - self._feature_cost * outlook.features
            worths -= _TIE_BREAK * outlook.miss
            self._judged[rule] = shortfall, worths, choosable
        return self._judged[rule]

    def _rank(self, rule: Rule) -> tuple[float, float]:
        shortfall, worths, _ = self._judge(rule)
        return -float(shortfall[-1]), float(worths[-1])

    def _merit(self, rule: Rule, badness: FloatArray) -> FloatArray:
        """Badness removed per unit of worth given up."""
        _, worths, _ = self._judge(rule)
        return np.asarray((badness[-1] - badness) / (worths[-1] - worths + _STEP_COST))

    def _complete(self, rule: Rule) -> Rule:
        """Add conditions until the aim is met or none helps."""
        finished: tuple[float, Rule] | None = None
        for _ in range(_MAX_ADDITIONS):
            shortfall, worths, choosable = self._judge(rule)
            if shortfall[-1] == 0:
                break
            choosable = choosable & (shortfall < shortfall[-1] * 0.99)
            if finished:
                choosable &= worths > finished[0]
            if (enough := choosable & (shortfall == 0)).any():
                last = int(np.where(enough, worths, -np.inf).argmax())
                finished = float(worths[last]), self._space.adding(rule, last)
                choosable &= worths > finished[0]
            if not choosable.any():
                return finished[1] if finished else rule
            merit = np.where(choosable, self._merit(rule, shortfall), -np.inf)
            rule = self._space.adding(rule, int(merit.argmax()))
        return rule

    def _improve(self, rule: Rule) -> Rule:
        """Drop, loosen or swap one condition at a time while the rule stays good enough."""
        for _ in range(2):
            before = rule
            # The condition that matters least goes first.
            for _, condition in sorted(
                zip(self._forecaster.misses_without(rule), rule, strict=True)
            ):
                if condition in rule:
                    rule = self._replace(rule, condition)
            if rule == before:
                break
        return rule

    def _replace(self, rule: Rule, condition: int) -> Rule:
        rest = without(rule, condition)
        shortfall, worths, choosable = self._judge(rest)
        # Comparing within one outlook keeps rounding from deciding.
        enough = choosable.copy()
        enough[-1] = True
        enough &= shortfall <= shortfall[condition]
        enough &= worths > worths[condition] + 1e-9
        return next(self._best(rest, worths, enough), rule)

    def _best(self, rule: Rule, worths: FloatArray, among: BoolArray) -> Iterator[Rule]:
        """The worthiest of some of the rule's extensions, if there are any."""
        if among.any():
            best = int(np.where(among, worths, -np.inf).argmax())
            yield rule if best == len(self._space) else self._space.adding(rule, best)

    def _predicted(self, rule: Rule) -> Precision:
        return Precision(1 - self._forecaster.miss(rule))

    def _rivals(self, outlook: Outlook, merit: FloatArray, chosen: int) -> tuple[Rival, ...]:
        """The best condition on each of a few other features."""
        taken, rivals = {self._space.feature[chosen]}, []
        for other in np.argsort(-merit[:-1], kind="stable").tolist():
            if outlook.narrows[other] and self._space.feature[other] not in taken:
                taken.add(self._space.feature[other])
                precision, coverage = 1 - float(outlook.miss[other]), float(outlook.coverage[other])
                rivals.append(
                    Rival(self._state.neighbourhood.conditions[other], precision, coverage)
                )
                if len(rivals) == _RIVALS_SHOWN:
                    break
        return tuple(rivals)


def _log_odds(share: FloatArray) -> FloatArray:
    return np.asarray(np.log((share + 1e-12) / (1 - share + 1e-12)))
