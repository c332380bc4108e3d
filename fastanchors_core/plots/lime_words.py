"""LIME's figures in plain words."""

from collections.abc import Sequence

from fastanchors_core.lime.comparing import SETTINGS, Compared
from fastanchors_core.lime.results import LimeExplanation, LimeStability

OWN_LANE = len(SETTINGS)  # the colour of the visitor's own kernel
STABLE_CSI = 90


def samples_text(count: float) -> str:
    """An effective sample size, with a decimal only where it matters."""
    return f"{count:,.0f}" if count >= 10 else f"{count:.1f}"


def fit_text(result: LimeExplanation) -> str:
    """R², or why there is none."""
    if result.r2 is None:
        return "collapsed" if result.collapsed else "flat"
    return f"{result.r2:.2f}"


def kernel_text(result: LimeExplanation) -> str:
    """Such as "Manhattan distance, width 22.5"."""
    return f"{result.metric.capitalize()} distance, width {result.kernel_width:.3g}"


def csi_text(stability: LimeStability) -> str:
    """The CSI, unless it is only high because every weight has shrunk to nothing."""
    lower, upper = next(iter(stability.explanations[0].intervals.values()))
    return "void" if stability.collapsed and lower <= 0 <= upper else f"{stability.csi:.1f}"


def standing(stability: LimeStability) -> str:
    """One word on whether the weights can be trusted."""
    if stability.collapsed:
        return "Collapsed"
    return "Stable" if stability.csi >= STABLE_CSI else "Unsteady"


def verdict(compared: Sequence[Compared]) -> tuple[str, str]:
    """What the two Manhattan widths do on this row: a headline, and its evidence."""
    _, narrow, suited = compared
    counts = [samples_text(one.explanation.effective_samples) for one in (narrow, suited)]
    evidence = (
        f"LIME's default width, 0.75·√n, makes {narrow.explanation.samples:,} samples worth "
        f"{counts[0]}. At 0.75·n they are worth {counts[1]}."
    )
    if len(narrow.explanation.weights) == 1:
        return "With one column, the three settings are the same.", ""
    if standing(suited.stability) != "Stable":
        return "Here the explanation is not stable at either width.", evidence
    return {
        "Collapsed": "With Manhattan distance, the default width gives noise. 0.75·n cures it.",
        "Unsteady": "With Manhattan distance, the default width is less stable than 0.75·n.",
        "Stable": "Here both widths are stable. With Manhattan distance, the default one fails on "
        "tables with many columns.",
    }[standing(narrow.stability)], evidence
