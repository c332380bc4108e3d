"""The search of `fast`: plan a rule on a surrogate, test it, and learn from each failure."""

import math
from dataclasses import replace

from fastanchors_core.events import Precision, Step
from fastanchors_core.search.bounds import estimate
from fastanchors_core.search.certificate import Certifier, Verdict, reaches
from fastanchors_core.search.guided.forecast import Forecaster
from fastanchors_core.search.guided.planner import Planner
from fastanchors_core.search.guided.surrogate import Surrogate
from fastanchors_core.search.guided.trimming import around_pins, loosened_pins, trimmed
from fastanchors_core.search.guided.tuning import TABLE, Tuning
from fastanchors_core.search.space import Rule, without
from fastanchors_core.search.state import Answered, Outcome, Search, SearchState

_BOLD_GAIN = 0.02  # in coverage
_FINAL_SAMPLES = 400
_LOOSEST_AIM = 0.9
_FEWEST_IN_DOUBT = 48
_NARROW = 0.01  # a plan that covers less is in a region that the surrogate hardly knows
_NEARBY_RULES = 12
_FREED_SHARE = 0.3
_PINNED_COVERAGE = 0.05  # above this, as with two coins, a rule on every feature still explains
_MOST_TRIMMED = 20  # features; trimming's samples grow with their number
_WIDENING_SAMPLES = 40  # per condition
_WIDENING_GAIN = 0.4  # in worth; less does not pay for another test
_NOT_WORTH_IT = Outcome("unreached", (), None, "No rule seems worth certifying.")


class GuidedSearch:
    """One input's search for a certified rule. It gives up on a plan below `worth_to_beat`."""

    def __init__(
        self, state: SearchState, tuning: Tuning = TABLE, worth_to_beat: float = -math.inf
    ) -> None:
        self._state = state
        self._tuning = tuning
        self._worth_to_beat = worth_to_beat
        self._certifier = Certifier(state, tuning.schedule)
        self._surrogate = Surrogate(state.neighbourhood, is_sparse=tuning.is_sparse)
        self._forecaster = Forecaster(state.neighbourhood, tuning.pool_size, state.rng)
        self._forecaster.use(self._surrogate.weights, self._surrogate.constant)
        self._aim = tuning.aim
        self._shown: Rule = ()

    def run(self, borrowed: Rule = (), test_borrowed: bool = False) -> Search[Outcome]:
        """Refine the borrowed rule, or with `test_borrowed` first try it as it is."""
        state = self._state
        base_rate = state.neighbourhood.base_rate
        if base_rate is not None and reaches(base_rate, state.target):
            return Outcome("certified", (), Precision.exact(base_rate))
        if base_rate is None:
            verdict = yield from self._certifier.test_empty()
            if verdict.passed:
                return Outcome("certified", (), verdict.precision)
            self._learn(verdict.answers)
        if borrowed and test_borrowed:
            verdict = yield from self._certify(borrowed, self._forecast_miss(borrowed))
            yield self._borrowing_step(borrowed, verdict.precision)
            if verdict.passed:
                return self._certified(borrowed, verdict)
        return (yield from self._refine(borrowed))

    def _refine(self, borrowed: Rule) -> Search[Outcome]:
        if (
            self._worth_to_beat > -math.inf
            and self._surrogate.has_prior
            and self._tuning.trusts_prior
        ):
            planner = self._planner(self._tuning.bold_aim)
            if self._is_too_poor(planner, planner.plan([borrowed])):
                return _NOT_WORTH_IT
        rule = yield from self._explore(borrowed)
        for turn in range(self._tuning.rounds):
            planner = self._planner(self._aim)
            rule = planner.plan([rule] if turn else [rule, ()])
            if self._is_too_poor(planner, rule):
                return _NOT_WORTH_IT
            if turn == 0 and self._calls_for_trimming(rule):
                if outcome := (yield from self._trim(rule)):
                    return outcome
                continue  # what the failed tests taught goes into a new plan
            if turn == 0:
                rule = self._bolder(rule)
                rule = borrowed if self._goes_first(borrowed, rule) else rule
            if rule and planner.is_worth_testing(rule):
                verdict = yield from self._test(rule)
                if verdict.passed:
                    return (yield from self._widen(rule, verdict))
                self._aim *= 0.5 if turn >= self._tuning.wary_round else self._tuning.caution
            else:
                count = max(self._tuning.exploring[-1], _FEWEST_IN_DOUBT)
                yield from self._probe(self._probes(rule, count, doubt=True))
        return (yield from self._fall_back())

    def _goes_first(self, borrowed: Rule, planned: Rule) -> bool:
        """Among parts, a borrowed rule that has held so far goes before one that is no wider."""
        hits, draws = self._state.tallies.get(borrowed, (0, 0))
        has_held = bool(borrowed and self._tuning.challenge) and 0 < hits == draws
        is_as_wide = len(borrowed) <= len(planned)
        return has_held and is_as_wide and self._planner(self._aim).is_worth_testing(borrowed)

    def _calls_for_trimming(self, planned: Rule) -> bool:
        """Where the plan fits hardly any input, a rule found by measuring is often shorter."""
        neighbourhood = self._state.neighbourhood
        is_narrow = neighbourhood.reach(planned)[0] < self._tuning.trim_below
        return is_narrow and neighbourhood.space.feature_count <= _MOST_TRIMMED

    def _trim(self, planned: Rule) -> Search[Outcome | None]:
        state = self._state
        measured, planner = (yield from trimmed(state, planned)), self._planner(self._aim)
        is_worthier = planner.worth_of(planned) > planner.worth_of(measured)
        for rule in ([planned] if is_worthier and planner.is_worth_testing(planned) else []) + [
            measured
        ]:
            if rule and state.allows(rule):
                verdict = yield from self._test(rule)
                if verdict.passed:
                    return (yield from self._widen(rule, verdict))
        self._aim *= self._tuning.caution
        return None

    def _planner(self, aim: float) -> Planner:
        miss = min(aim * (1 - self._state.target), _LOOSEST_AIM)
        return Planner(self._state, self._forecaster, miss, self._tuning.feature_cost)

    def _bolder(self, rule: Rule) -> Rule:
        """A rule that is dearer to certify, if it saves a feature or covers clearly more."""
        planner, reach = self._planner(self._tuning.bold_aim), self._state.neighbourhood.reach
        if self._tuning.bold_aim > self._tuning.aim and reach(rule)[0] >= _BOLD_GAIN:
            wider = planner.plan([rule, ()])
            if planner.meets_aim(wider) and reach(wider)[0] >= reach(rule)[0] + _BOLD_GAIN:
                return wider
        return planner.shortened(rule)

    def _is_too_poor(self, planner: Planner, rule: Rule) -> bool:
        coverage, _ = self._state.neighbourhood.reach(rule)
        return coverage < self._tuning.min_coverage or planner.worth_of(rule) < self._worth_to_beat

    def _explore(self, borrowed: Rule) -> Search[Rule]:
        """Sample where the answer probably lies, and measure the borrowed rule on the way."""
        rule, challenge = borrowed, self._tuning.challenge
        share = self._tuning.informed_share if self._surrogate.has_prior else 1
        extra = max(0, self._state.neighbourhood.space.feature_count - self._tuning.usual_features)
        growth = 1 + extra / self._tuning.features_to_double
        for turn, usual in enumerate(self._tuning.exploring):
            count = round(growth * usual)
            planner = self._planner(self._aim)
            rule = planner.plan([rule, ()]) if turn or challenge else planner.sketch(rule)
            if turn and (self._is_too_poor(planner, rule) or (challenge and len(rule) < 2)):
                break
            if challenge:
                each = math.ceil(share * max(challenge, count / max(len(rule), 1)))
                orders = [(without(rule, condition), each) for condition in rule] or [((), each)]
            else:
                narrow = self._state.neighbourhood.reach(rule)[0] < _NARROW
                orders = self._probes(rule, count, doubt=narrow or not planner.meets_aim(rule))
            unmeasured = bool(borrowed) and not self._shown
            yield from self._probe(
                [(borrowed, self._tuning.borrowed_samples), *orders] if unmeasured else orders
            )
            if unmeasured and (precision := self._state.measured(borrowed)):
                yield self._borrowing_step(borrowed, precision)
        return rule

    def _borrowing_step(self, borrowed: Rule, precision: Precision) -> Step:
        self._shown = borrowed
        return self._state.step("HT", None, borrowed, precision)

    def _probes(self, rule: Rule, count: int, doubt: bool) -> list[tuple[Rule, int]]:
        """Where to sample: under the rule, and under the rule less each condition.

        In doubt, a part goes close to the input, where the prediction is known to hold.
        """
        space, rng = self._state.neighbourhood.space, self._state.rng
        part = count // (3 if doubt else 2)
        orders = [(rule, part if rule else 2 * part)]
        orders += [(without(rule, condition), max(2, part // len(rule))) for condition in rule]
        for _ in range(_NEARBY_RULES if doubt else 0):
            freed = rng.random(space.feature_count) < _FREED_SHARE
            nearby = tuple(c for c in space.pinned if not freed[space.feature[c]])
            orders.append((nearby, count // (2 * _NEARBY_RULES)))
        return orders

    def _probe(self, orders: list[tuple[Rule, int]]) -> Search[None]:
        self._learn((yield from self._state.ask(orders)))

    def _learn(self, answers: list[Answered]) -> None:
        self._surrogate.learn(answers)
        self._forecaster.use(self._surrogate.weights, self._surrogate.constant)

    def _certify(self, rule: Rule, forecast_miss: float) -> Search[Verdict]:
        verdict = yield from self._certifier.test(rule, forecast_miss)
        if not verdict.passed:
            self._learn(verdict.answers)
        return verdict

    def _forecast_miss(self, rule: Rule) -> float:
        """A rule too narrow for the surrogate is tested as if it met the aim, not at length."""
        return min(self._forecaster.miss(rule), self._aim * (1 - self._state.target))

    def _test(self, rule: Rule) -> Search[Verdict]:
        """Show the way to the rule and test it. Its last step carries the measurement."""
        steps = list(self._planner(self._aim).steps(self._shown, rule))
        yield from steps[:-1]
        verdict = yield from self._certify(rule, self._forecast_miss(rule))
        if steps:
            yield replace(steps[-1], precision=verdict.precision)
        self._shown = rule
        return verdict

    def _widen(self, rule: Rule, verdict: Verdict) -> Search[Outcome]:
        """Try to better a certified rule that never missed, a sign that the surrogate was wrong.

        Interactions mislead it from afar, so a new one learns only from just outside the rule.
        """
        state = self._state
        for _ in range(self._tuning.widenings):
            if verdict.precision.value < 1 or len(rule) < 2:
                break
            state.in_hand = self._certified(rule, verdict)
            outside = yield from state.ask([(without(rule, c), _WIDENING_SAMPLES) for c in rule])
            self._surrogate = Surrogate(state.neighbourhood, use_prior=False)
            self._learn(verdict.answers + outside)
            planner = self._planner(self._tuning.aim)
            wider = planner.plan([rule])
            gain = planner.worth_of(wider) - planner.worth_of(rule)
            if gain < _WIDENING_GAIN or not planner.meets_aim(wider):
                break
            if not (retest := (yield from self._retest(rule, wider))).passed:
                break
            rule, verdict = wider, retest
        state.in_hand = outcome = self._certified(rule, verdict)
        if outcome.pinned and self._tuning.widenings and (box := (yield from around_pins(state))):
            retest = yield from self._retest(rule, box)
            return self._certified(box, retest) if retest.passed else outcome
        return outcome

    def _retest(self, certified: Rule, wider: Rule) -> Search[Verdict]:
        """The way to the wider rule is shown only if it passes."""
        steps = list(self._planner(self._tuning.aim).steps(certified, wider))
        verdict = yield from self._certifier.test(wider, self._forecast_miss(wider))
        if verdict.passed:
            yield from [*steps[:-1], replace(steps[-1], precision=verdict.precision)]
        return verdict

    def _certified(self, rule: Rule, verdict: Verdict) -> Outcome:
        neighbourhood = self._state.neighbourhood
        pinned = neighbourhood.reach(rule)[
            0
        ] < _PINNED_COVERAGE and neighbourhood.space.pins_everything(rule)
        return Outcome("certified", rule, verdict.precision, pinned=pinned)

    def _fall_back(self) -> Search[Outcome]:
        """The surrogate has failed, so work back from the narrowest rule without it."""
        state = self._state
        for rule in (yield from loosened_pins(state)):
            verdict = yield from self._test(rule)
            if verdict.passed:
                return (yield from self._widen(rule, verdict))
        best = state.best_so_far()
        precision = state.measured(best)
        if best:
            # The samples that picked the best rule flatter it, so it is measured afresh.
            (answer,) = yield from state.ask([(best, _FINAL_SAMPLES)])
            precision = estimate(int(answer.agrees.sum()), len(answer.agrees), state.delta)
        steps = list(self._planner(self._aim).steps(self._shown, best))
        if steps and precision:
            yield from [*steps[:-1], replace(steps[-1], precision=precision)]
        return Outcome("unreached", best, precision, state.unreached_reason())
