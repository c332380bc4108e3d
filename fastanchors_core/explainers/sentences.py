"""A result in words."""

from fastanchors_core.domains.protocol import Reach
from fastanchors_core.search.inquiry import Outcome
from fastanchors_core.types import Label

FEW_ROWS = 10


def rule_sentence(
    phrases: list[str], label: Label, outcome: Outcome, base_rate: float | None, reach: Reach
) -> str:
    """The rule in one sentence."""
    if phrases:
        return f"IF {' AND '.join(phrases)} THEN the model predicts {label}"
    counted = "samples" if reach.rows is None else "inputs"
    rate = "" if base_rate is None else f" for {base_rate:.1%} of {counted}"
    if outcome.status in ("certified", "estimated"):
        return f"No condition needed: the model predicts {label}{rate} anyway"
    return f"No rule found: without any condition the model predicts {label}{rate}"


def rule_notes(outcome: Outcome, reach: Reach) -> list[str]:
    """Warnings about a rule that holds but says little."""
    notes = []
    if outcome.pinned:
        notes.append(
            "This rule pins every feature to the input's own value. It holds, but explains "
            "nothing: no wider rule could be certified."
        )
    if reach.rows is not None and reach.rows < FEW_ROWS:
        matched = {0: "no reference row", 1: "only 1 reference row"}
        notes.append(
            f"The rule fits {matched.get(reach.rows, f'only {reach.rows} reference rows')}, "
            "so it describes this case rather than a group."
        )
    return notes
