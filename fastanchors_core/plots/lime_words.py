"""LIME's figures in plain words."""

from collections.abc import Sequence

from fastanchors_core.lime.comparing import SETTINGS, Compared
from fastanchors_core.lime.results import LimeExplanation, LimeStability

OWN_LANE = len(SETTINGS)  # the colour of the visitor's own kernel
_STABLE_CSI = 90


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


def standing(stability: LimeStability) -> str:
    """One word on whether the weights can be trusted."""
    if stability.collapsed:
        return "Collapsed"
    return "Stable" if stability.csi >= _STABLE_CSI else "Unstable"


def verdict(compared: Sequence[Compared]) -> tuple[str, str]:
    """What the two Manhattan widths do on this row: a headline, and its evidence."""
    _, narrow, suited = compared
    counts = [samples_text(one.explanation.effective_samples) for one in (narrow, suited)]
    evidence = (
        f"Of {narrow.explanation.samples:,} samples, in effect {counts[0]} count at LIME's default "
        f"width of 0.75·√n, and {counts[1]} at 0.75·n."
    )
    if standing(suited.stability) != "Stable":
        return (
            "Even the wider kernel gives no stable explanation here. Draw more samples.",
            evidence,
        )
    return {
        "Collapsed": "With Manhattan distance, the default width gives noise. 0.75·n cures it.",
        "Unstable": "With Manhattan distance, the default width is unstable. 0.75·n cures it.",
        "Stable": "Here both widths are stable. The default one fails on tables with more columns.",
    }[standing(narrow.stability)], evidence
