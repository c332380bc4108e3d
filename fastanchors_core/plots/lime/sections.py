"""LIME's results in words and as HTML."""

from collections.abc import Mapping, Sequence

from markupsafe import Markup

from fastanchors_core.domains.tabular.conditions import ColumnName, by_column
from fastanchors_core.domains.tabular.wording import phrases
from fastanchors_core.lime.comparing import SETTINGS, Compared
from fastanchors_core.lime.results import LimeExplanation, LimeStability
from fastanchors_core.plots.markup import badge, colour, join, quiet, table, tag
from fastanchors_core.results import Explanation
from fastanchors_core.types import Json

OWN_LANE = len(SETTINGS)  # the colour of the visitor's own kernel
STABLE_CSI = 90
_SIGNS = {"Stable": "✓", "Unsteady": "≈", "Collapsed": "✕"}
Lane = tuple[str, LimeStability]  # a title, and the repeats under one kernel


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


def side_by_side(lanes: Mapping[int, Lane], names: Sequence[ColumnName]) -> Markup:
    """A row per column, and in it each lane's weight with its interval, on the lane's own scale.

    `lanes` is keyed by colour number.
    """
    results = {n: stability.explanations[0] for n, (_, stability) in lanes.items()}
    spans = {n: _span(result, names) for n, result in results.items()}
    rows = [
        [
            phrases(results[0].conditions[name])[0],
            *(_bar(one, name, spans[n], n) for n, one in results.items()),
        ]
        for name in names
    ]
    corner = join(["Effect on the score of ", tag("span", "fa-label", results[0].label)])
    return table([corner, *(_heading(*lane) for lane in lanes.values())], rows, "fa-weights")


def _heading(title: str, stability: LimeStability) -> Markup:
    result, word = stability.explanations[0], standing(stability)
    status = tag("b", "", f"{_SIGNS[word]} {word}")
    fit = "" if result.r2 is None else f" · fit R² {fit_text(result)}"
    return join(
        [
            tag("div", "fa-lane", title, quiet(f" = {result.kernel_width:.3g}")),
            tag("div", f"fa-status fa-{word.lower()}", status, f"CSI {csi_text(stability)}"),
            quiet(f"{samples_text(result.effective_samples)} effective samples{fit}"),
        ]
    )


def _span(result: LimeExplanation, names: Sequence[ColumnName]) -> tuple[float, float]:
    ends = [0.0, *(end for name in names for end in result.intervals[name])]
    return min(ends), (max(ends) - min(ends)) or 1.0


def _bar(result: LimeExplanation, name: ColumnName, span: tuple[float, float], lane: int) -> Markup:
    def piece(kind: str, one: float, other: float) -> Markup:
        left, width = (min(one, other) - span[0]) / span[1], abs(one - other) / span[1]
        return Markup(f'<i class="{kind}" style="left: {left:.1%}; width: {width:.1%}"></i>')

    weight = result.weights[name]
    pieces = piece("fa-zero", 0, 0), piece("fa-bar", 0, weight)
    track = tag(
        "span",
        "fa-track fa-noise" if result.collapsed else "fa-track",
        *pieces,
        piece("fa-interval", *result.intervals[name]),
    )
    shown = f"{weight:+.3f}" if abs(weight) >= 0.0005 else "≈ 0"
    rank = list(result.weights).index(name) + 1
    return tag("div", f"fa-weight {colour(lane)}", quiet(f"#{rank}"), track, tag("span", "", shown))


def stability_table(
    compared: Sequence[Compared], selected: Sequence[Compared], most: int
) -> Markup:
    """The indices of each setting. `selected` is the same with only `most` columns kept."""

    def relative_width(one: Compared) -> str:
        largest = abs(next(iter(one.explanation.weights.values())))
        share = one.stability.interval_width / largest if largest else None
        return "–" if share is None else f"{share:.0%}" if share < 10 else "over 1,000%"

    rows = {
        ("CSI", "Coefficient stability: the percentage of repeats whose intervals overlap"): [
            csi_text(one.stability) for one in compared
        ],
        ("Interval width", "As a share of the largest weight. Wide intervals overlap easily."): [
            relative_width(one) for one in compared
        ],
        ("VSI", f"Variable stability: the percentage of their top {most} that repeats share"): [
            f"{one.stability.vsi:.1f}" for one in selected
        ],
        ("Rank difference", "Places from the Euclidean ranking: the mean, and the most"): [
            f"{one.rank_difference.mean:.2f} (most {one.rank_difference.max:.0f})"
            for one in compared
        ],
    }
    return table(
        ["", *(one.setting.title for one in compared)],
        [
            [join([tag("b", "", name), tag("span", "fa-rivals", spec)]), *cells]
            for (name, spec), cells in rows.items()
        ],
    )


def beside_anchor(result: LimeExplanation, anchor: Explanation, most: int) -> Markup:
    """LIME's first columns, and any other that the anchor uses, with the anchor's conditions."""
    used = by_column(anchor.lead.conditions)
    rows = [
        [
            f"#{rank}",
            phrases(result.conditions[name])[0],
            f"{weight:+.3f}",
            tag("b", "fa-in-rule", badge(list(used).index(name)), phrases(used[name])[0])
            if name in used
            else quiet("–"),
        ]
        for rank, (name, weight) in enumerate(result.weights.items(), start=1)
        if rank <= most or name in used
    ]
    return table(["Rank", "LIME's bin", "Weight", "In the anchor"], rows)


def beside_published(ours: Sequence[Json], published: Sequence[Json]) -> Markup:
    """The paper's Table 1, with our figure and then theirs in each cell."""
    measures = {
        "csi": "CSI, mean",
        "csi_variance": "CSI, variance",
        "rank_max": "Rank difference, max",
        "rank_mean": "Rank difference, mean",
        "rank_min": "Rank difference, min",
    }

    def cell(own: Json, theirs: Json, key: str) -> Markup:
        if key not in theirs:
            return quiet("–")
        return join(
            [tag("b", "", f"{own[key]:.2f}"), tag("span", "fa-rivals", f"paper: {theirs[key]}")]
        )

    rows = [
        [title, *(cell(own, theirs, key) for own, theirs in zip(ours, published, strict=True))]
        for key, title in measures.items()
    ]
    return table(["", *(setting.title for setting in SETTINGS)], rows)
