"""What a result says beside its rule: its sentence, its notes, and which rule to read first."""

from fastanchors_core.bank.contents import CertifiedRule
from fastanchors_core.bank.retrieval import OpenBank
from fastanchors_core.domains.protocol import Domain, Reach
from fastanchors_core.domains.tabular.real.search import with_odds
from fastanchors_core.events import Borrowed
from fastanchors_core.results import ShortRule, if_then
from fastanchors_core.search.state import Outcome
from fastanchors_core.types import Conditions, Label

FEW_ROWS = 10
_MOST_READABLE = 3  # columns
_USEFUL_BOUND, _USEFUL_LIFT = 0.5, 4  # a short rule must pass one: a share, or times the base rate
_USEFUL_ODDS = 3  # and its odds must be this many times those with no condition


def leads_with_short(
    domain: Domain,
    short: ShortRule | None,
    base_rate: float,
    outcome: Outcome,
    conditions: Conditions,
    reach: Reach,
) -> bool:
    """Whether the rule is too long or too narrow to be of use, and the short one is not."""
    useful = max(min(_USEFUL_BOUND, _USEFUL_LIFT * base_rate), with_odds(base_rate, _USEFUL_ODDS))
    if short is None or short.precision_lower <= useful:
        return False
    is_narrow = (reach.rows or 0) < min(short.rows, max(FEW_ROWS, short.rows / 3))
    readable = max(_MOST_READABLE, len(domain.phrases(short.conditions)))
    return outcome.status != "certified" or is_narrow or len(domain.phrases(conditions)) > readable


def bank_notes(
    bank: OpenBank,
    borrowed: Borrowed | None,
    stored: CertifiedRule | None,
    target: float,
    is_real: bool,
) -> list[str]:
    """Why the bank gave less than it could."""
    if bank.mismatch and bank.reuses_rules:
        return [
            f"The bank's rules served only as starting points and were tested again, because "
            f"{bank.mismatch}. Refreshing or repairing it certifies the whole bank anew."
        ]
    if borrowed and not borrowed.is_alike:
        return ["The nearest prototype is not like this input, so its rule was only a guess."]
    if is_real and not bank.is_same_split:
        return ["This bank has no rules on real rows for these testing rows. refresh adds them."]
    if stored and bank.provenance.target > target:
        return [
            f"The bank certified this rule for a precision of {bank.provenance.target:g}. "
            "With reuse=False a wider rule may be found for your lower target."
        ]
    return []


def rule_sentence(
    phrases: list[str], label: Label, outcome: Outcome, base_rate: float | None, reach: Reach
) -> str:
    """The rule in one sentence."""
    if phrases:
        return if_then(phrases, label)
    counted = "samples" if reach.rows is None else "inputs"
    rate = "" if base_rate is None else f" for {base_rate:.1%} of {counted}"
    if outcome.status in ("certified", "estimated"):
        return f"No condition needed: the model predicts {label}{rate} anyway"
    if base_rate is None:
        return f"No rule found for the prediction {label}"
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
            f"The full rule fits {matched.get(reach.rows, f'only {reach.rows} reference rows')}, "
            "so it describes this case rather than a group."
        )
    return notes
