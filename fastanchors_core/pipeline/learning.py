"""What a batch learns as it goes: the rules found for its earlier inputs serve the later ones.

The inputs come in waves, and each sees what all earlier waves found. The waves end at fixed
positions, so no result depends on the workers, or on where a job was resumed. A learnt rule is only
a candidate: it is tested for each input that uses it.
"""

import json
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import replace

from fastanchors_core.bank.contents import LearntRule
from fastanchors_core.bank.retrieval import RuleIndex
from fastanchors_core.domains.protocol import Domain
from fastanchors_core.types import conditions_to_json

# After the last, nothing more is learnt, so memory stays level however many inputs come.
_WAVE_STARTS = (0, 64, 256, 1024, 2048, 4096, 8192)
_FIRST_WAVE_BESIDE_A_BANK = 1024  # its look-ups are so quick that smaller waves would slow them


class LearntRules:
    """Those that one wave sees."""

    def __init__(self, domain: Domain, wave: int, rules: Sequence[LearntRule]) -> None:
        self.wave = wave
        self.real = RuleIndex(domain, [rule for rule in rules if rule.is_real])
        self.overwritten = RuleIndex(domain, [rule for rule in rules if not rule.is_real])


class Lessons:
    """One job's rules, by the position of the input that each was found for."""

    def __init__(self, domain: Domain, is_learning: bool, has_bank: bool) -> None:
        first = _FIRST_WAVE_BESIDE_A_BANK if has_bank else 0
        self._domain, self._found = domain, dict[int, Sequence[LearntRule]]()
        self._starts = [0, *(n for n in _WAVE_STARTS[1:] if is_learning and n >= first)]

    def wave_of(self, number: int) -> int:
        """The position at which this input's wave starts."""
        return self._starts[bisect_right(self._starts, number) - 1]

    def before(self, wave: int) -> LearntRules:
        """What the inputs before this position found."""
        found = (rule for n in sorted(self._found) if n < wave for rule in self._found[n])
        return LearntRules(self._domain, wave, list(dict.fromkeys(found)))

    def take(self, number: int, rules: Sequence[LearntRule]) -> None:
        """Learn from one input."""
        if rules and number < self._starts[-1]:
            # Reading may round a threshold, so it is done alike with and without an interruption.
            read = self._domain.read_conditions
            self._found[number] = [replace(one, conditions=read(one.conditions)) for one in rules]

    def written(self, number: int) -> str:
        """What one input taught, as a line of ASCII for `recall`."""
        return json.dumps(
            [
                [rule.label, conditions_to_json(rule.conditions), rule.coverage, rule.is_real]
                for rule in self._found.get(number, ())
            ]
        )

    def recall(self, number: int, written: str) -> None:
        """Learn again from an input that an interrupted run has finished."""
        self.take(number, [LearntRule(*fields) for fields in json.loads(written)])
