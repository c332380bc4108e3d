"""Numbers and statuses in plain words."""

import math

from fastanchors_core.models.scorer import Score
from fastanchors_core.results import Explanation, Measurement, ShortRule
from fastanchors_core.types import OVERWRITTEN_ROWS, REAL_ROWS

WHERE = {REAL_ROWS: " on real rows", OVERWRITTEN_ROWS: " on overwritten rows"}
REAL_SAMPLING = "These are real rows, of those that are kept for testing rules."


def share(value: float) -> str:
    """A percentage that never rounds to 0% or 100% unless it is exactly that."""
    if value in (0, 1):
        return f"{value:.0%}"
    if value < 0.0001:
        return "<0.01%"
    if value >= 0.9995:
        return ">99.9%"
    return f"{value:.2%}" if value < 0.01 else f"{value:.1%}"


def score_words(score: Score) -> str:
    """A prediction's score, beside its cut-off if it has one."""
    if score.cut_off is None:
        return f"score {share(score.value)}"
    return f"score for {score.label} {share(score.value)}, cut-off {score.cut_off * 100:g}%"


def duration(seconds: float) -> str:
    """A time in the unit that suits it."""
    if seconds < 1:
        return f"{seconds * 1000:.0f} ms"
    return f"{seconds:.1f} s" if seconds < 120 else f"{seconds / 60:.1f} min"


def counted(count: int, noun: str) -> str:
    """Such as "1 row" or "3,120 rows"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def status_line(result: Explanation) -> str:
    """The status, and what it means for this rule."""
    target, confidence = f"{result.target * 100:g}%", f"{100 - result.delta * 100:g}%"
    where = WHERE.get(result.neighbourhood, "")
    best = " This is the best rule found, and it is not certified." if result.conditions else ""
    meaning = {
        "certified": f"Its precision{where} is at least {target}, with {confidence} confidence.",
        "estimated": f"It passed the published test, but its true precision may be below {target}.",
    }.get(result.status, f"{result.reason}{best}")
    return f"{result.status.capitalize()}. {meaning}"


def short_line(short: ShortRule, result: Explanation) -> str:
    """How far a short rule can be trusted."""
    lower = share(math.floor(short.precision_lower * 1000) / 1000)
    return (
        f"Not certified at {result.target * 100:g}%. The model agrees on at least {lower} of such "
        f"real rows, with {100 - result.delta * 100:g}% confidence."
    )


def stress_line(check: Measurement) -> str:
    """What a rule on real rows is worth on overwritten ones."""
    return (
        f"Of {counted(check.samples - 1, 'random row')} that were overwritten to meet the rule, "
        f"{share(check.precision)} get this prediction. If that is well below the figure on real "
        "rows, the rule leans on other columns that go with its own."
    )


def bound(rule: Explanation | Measurement) -> str:
    """The precision's lower bound in brackets. Samples that chose a rule give it no true one."""
    if rule.precision_lower is None:
        return ""
    if rule.precision_lower == rule.precision and rule.neighbourhood != REAL_ROWS:
        return " (exact)"
    is_sound = (
        isinstance(rule, Measurement)
        or rule.status == "certified"
        or rule.neighbourhood == REAL_ROWS
    )
    return f" ({'at least' if is_sound else 'uncertified bound'} {share(rule.precision_lower)})"


def cost_line(result: Explanation) -> str:
    """What the answer took."""
    cost = f"{duration(result.seconds)}, {counted(result.samples, 'model evaluation')}"
    source = "with an earlier input's rule" if result.prototype is None else "from the bank"
    return f"{cost}, answered {source}" if result.reused else cost


def cautions(answer: str, population: str, feature: str) -> list[tuple[str, str]]:
    """The three ways in which people misread an anchor, each headed off."""
    return [
        (
            "Precision is not risk.",
            f"It is how often the model repeats {answer} under the rule, not the chance that "
            f"{answer} is true.",
        ),
        (
            "The rule describes the model.",
            "It does not say what causes the outcome in the real world.",
        ),
        (
            f"Other {feature}s can still matter.",
            f"The rule holds for most {population} that meet it, not for every one.",
        ),
    ]


def drivers_line(result: Explanation) -> str:
    """What weighs most in the row itself, if its model has scores."""
    each = ", ".join(map(str, result.drivers))
    return each and f"In this row itself, these values push the score most: {each}."
