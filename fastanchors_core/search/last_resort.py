"""Rules for predictions that no additive surrogate can follow, such as a parity."""

from fastanchors_core.search.inquiry import Inquiry, Search
from fastanchors_core.search.space import Rule

_SAMPLES_PER_FEATURE = 24


def loosened_pins(inquiry: Inquiry) -> Search[list[Rule]]:
    """Rules to test, widest first: pin every feature, then free those that seem not to matter."""
    space = inquiry.around.space
    features = list(space.box(space.pinned))
    if not features:
        return []

    def freeing(freed: list[int]) -> Rule:
        gone = set(freed)
        return tuple(c for c in space.pinned if space.feature[c] not in gone)

    answers = yield from inquiry.ask([(freeing([f]), _SAMPLES_PER_FEATURE) for f in features])
    idle = [f for f, answer in zip(features, answers, strict=True) if answer.agrees.all()]
    # Features that are idle one by one may matter together, so fewer and fewer are freed.
    rules = [freeing(idle[: len(idle) // part]) for part in (1, 2, 4)] + [space.pinned]
    return [rule for rule in dict.fromkeys(rules) if rule and inquiry.allows(rule)]
