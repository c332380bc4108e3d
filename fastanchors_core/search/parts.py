"""What the searches share that grow a rule part by part, among words or superpixels."""

from fastanchors_core.events import Precision, Rival
from fastanchors_core.search.certificate import Certifier, Schedule, Verdict
from fastanchors_core.search.space import Rule, without
from fastanchors_core.search.state import Outcome, Search, SearchState

GLANCE = 30  # samples that show roughly how a rule does
_FINAL_SAMPLES = 200


class PartSearch:
    """Tests rules, and shows the way to each. `aim` is the share of allowed misses expected."""

    def __init__(self, state: SearchState, schedule: Schedule, aim: float) -> None:
        self._state, self._certifier = state, Certifier(state, schedule)
        self._forecast = aim * (1 - state.target)
        self._shown: Rule = ()

    def _misses(self, rule: Rule) -> Search[int]:
        (answer,) = yield from self._state.ask([(rule, GLANCE)])
        return int((~answer.agrees).sum())

    def _measured(self, rule: Rule) -> Precision:
        return self._state.measured(rule) or Precision(0.0)

    def _test(self, rule: Rule) -> Search[Verdict]:
        verdict = yield from self._certifier.test(rule, self._forecast)
        yield from self._steps_to(rule, verdict.precision)
        return verdict

    def _steps_to(self, rule: Rule, precision: Precision) -> Search[None]:
        """Drops, and then additions. Each rule on the way is measured."""
        gone = [part for part in self._shown if part not in rule]
        for part in [*gone, *(part for part in rule if part not in self._shown)]:
            before = self._shown
            self._shown = without(before, part) if part in gone else tuple(sorted([*before, part]))
            known = precision if self._shown == rule else (yield from self._passed_by(self._shown))
            if part in gone:
                yield self._state.step("drop", part, self._shown, known)
            else:
                yield self._state.step("add", part, self._shown, known, self._rivals(before, part))

    def _passed_by(self, rule: Rule) -> Search[Precision]:
        """The precision of a rule that is only a step on the way."""
        if self._state.measured(rule) is None:
            yield from self._misses(rule)
        return self._measured(rule)

    def _rivals(self, rule: Rule, chosen: int) -> tuple[Rival, ...]:
        """The parts that came closest to being added instead, if the search can tell."""
        return ()

    def _give_up(self) -> Search[Outcome]:
        """The samples that picked the best rule flatter it, so it is measured afresh."""
        state = self._state
        state.tallies.pop(best := state.best_so_far(), None)
        (answer,) = yield from state.ask([(best, _FINAL_SAMPLES)])
        if len(answer.agrees) < _FINAL_SAMPLES:
            yield from self._misses(best)  # the budget has run out, so this ends the search
        yield from self._steps_to(best, self._measured(best))
        return Outcome("unreached", best, self._measured(best), state.unreached_reason())
