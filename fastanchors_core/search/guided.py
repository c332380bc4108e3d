"""The search of `fast`: plan a rule on a surrogate, test it, and learn from each failure."""

from dataclasses import dataclass, replace

from fastanchors_core.events import Precision
from fastanchors_core.search.bounds import estimate
from fastanchors_core.search.certificate import Certifier, Verdict, reaches
from fastanchors_core.search.forecast import Forecaster
from fastanchors_core.search.inquiry import Inquiry, Outcome, Search
from fastanchors_core.search.last_resort import loosened_pins
from fastanchors_core.search.planner import Planner
from fastanchors_core.search.space import Rule, without
from fastanchors_core.search.surrogate import Surrogate

_BORROWED_SAMPLES = 48
_FINAL_SAMPLES = 400


@dataclass(frozen=True)
class Effort:
    """How many evaluations to trade for coverage. None of it touches the promise.

    `aim` and `patience` are fractions of the misses that the target allows. Aiming nearer to 1
    gives wider rules that take more samples to certify.
    """

    exploring: tuple[int, ...]  # samples in each round before the first test
    aim: float
    caution: float  # the aim is multiplied by this after each failed test
    patience: float
    max_tests: int
    pool_size: int
    thorough: bool


ONLINE = Effort((200,), 0.4, 0.6, 0.6, 6, 1024, thorough=False)
OFFLINE = Effort((500, 1000), 0.62, 0.8, 0.8, 6, 4096, thorough=True)


class GuidedSearch:
    """One input's search for a certified rule."""

    def __init__(self, inquiry: Inquiry, effort: Effort = ONLINE) -> None:
        self._inquiry = inquiry
        self._effort = effort
        self._certifier = Certifier(inquiry, effort.patience)
        self._surrogate = Surrogate(inquiry.around)
        self._forecaster = Forecaster(inquiry.around, effort.pool_size, inquiry.rng)
        self._aim = effort.aim * (1 - inquiry.target)
        self._shown: Rule = ()

    def run(self, borrowed: Rule = (), test_borrowed: bool = False) -> Search[Outcome]:
        """Refine the borrowed rule, or with `test_borrowed` first try it as it is."""
        inquiry = self._inquiry
        base_rate = inquiry.around.base_rate
        if base_rate is not None and reaches(base_rate, inquiry.target):
            return Outcome("certified", (), Precision.exact(base_rate))
        for rule in [()] * (base_rate is None) + [borrowed] * (test_borrowed and bool(borrowed)):
            verdict = yield from self._certifier.test(rule, self._aim if rule else 0.0)
            if verdict.passed:
                return Outcome("certified", rule, verdict.precision)
            self._surrogate.learn(verdict.answers)

        rule = yield from self._explore(borrowed)
        for _ in range(self._effort.max_tests):
            planner = self._planner()
            rule = planner.plan([rule], self._effort.thorough)
            if rule and planner.meets_aim(rule):
                verdict = yield from self._test(planner, rule)
                if verdict.passed:
                    return Outcome("certified", rule, verdict.precision)
                self._surrogate.learn(verdict.answers)
                self._aim *= self._effort.caution
            else:
                yield from self._sample_around(rule, self._effort.exploring[-1])
        return (yield from self._fall_back())

    def _planner(self) -> Planner:
        self._forecaster.use(self._surrogate.weights, self._surrogate.constant)
        return Planner(self._inquiry, self._forecaster, self._aim)

    def _explore(self, borrowed: Rule) -> Search[Rule]:
        """Sample where the answer probably lies, and measure the borrowed rule on the way."""
        rule = borrowed
        for turn, count in enumerate(self._effort.exploring):
            starts = [rule, ()] if rule and self._effort.thorough else [rule]
            rule = self._planner().plan(starts, self._effort.thorough)
            measure_borrowed = bool(borrowed) and turn == 0
            extra = [(borrowed, _BORROWED_SAMPLES)] if measure_borrowed else []
            yield from self._sample_around(rule, count, extra)
            if measure_borrowed and (precision := self._inquiry.measured(borrowed)):
                self._shown = borrowed
                yield self._inquiry.step("HT", None, borrowed, precision)
        return rule

    def _sample_around(
        self, rule: Rule, count: int, extra: list[tuple[Rule, int]] | None = None
    ) -> Search[None]:
        """Sample the rule, and the rule less each condition, to learn what each is worth."""
        each = max(2, count // (2 * len(rule))) if rule else 0
        orders = [(rule, count // 2 if rule else count), *((without(rule, c), each) for c in rule)]
        self._surrogate.learn((yield from self._inquiry.ask([*(extra or []), *orders])))

    def _test(self, planner: Planner, rule: Rule) -> Search[Verdict]:
        """Show the way to the rule and test it. Its last step carries the measurement."""
        steps = list(planner.steps(self._shown, rule))
        yield from steps[:-1]
        verdict = yield from self._certifier.test(
            rule, min(self._aim, float(self._forecaster.outlook(rule).miss[-1]))
        )
        if steps:
            yield replace(steps[-1], precision=verdict.precision)
        self._shown = rule
        return verdict

    def _fall_back(self) -> Search[Outcome]:
        """The surrogate has failed, so work back from the narrowest rule without it."""
        inquiry, space = self._inquiry, self._inquiry.around.space
        for rule in (yield from loosened_pins(inquiry)):
            verdict = yield from self._test(self._planner(), rule)
            if verdict.passed:
                pinned = rule == space.pinned and len(space.box(rule)) > 1
                return Outcome("certified", rule, verdict.precision, pinned=pinned)
        best = inquiry.best_so_far()
        precision = inquiry.measured(best)
        if best:
            # The samples that picked the best rule flatter it, so it is measured afresh.
            (answer,) = yield from inquiry.ask([(best, _FINAL_SAMPLES)])
            precision = estimate(int(answer.agrees.sum()), len(answer.agrees), inquiry.delta)
        steps = list(self._planner().steps(self._shown, best))
        if steps and precision:
            yield from [*steps[:-1], replace(steps[-1], precision=precision)]
        return Outcome("unreached", best, precision, inquiry.unreached_reason())
