"""A table's decision as HTML: its reasons, and what would change it."""

from collections.abc import Mapping, Sequence
from typing import Any

from markupsafe import Markup

from fastanchors_core.plots.markup import badge, join, note, quiet, table, tag
from fastanchors_core.plots.views.tabular import RowView, shown
from fastanchors_core.plots.words import share
from fastanchors_core.results import ONLY_BOUNDS, Reason, Recourse, Way

WAYS_TITLE = "What would change it"


def reasons_table(reasons: Sequence[Reason]) -> Markup:
    """Each condition, what the rule loses without it, and what the row's own value does."""
    rows = [
        [
            join([badge(number), reason.text]),
            tag(
                "span",
                "fa-nowrap",
                share(reason.precision_without),
                quiet(f" ({-100 * reason.loss:+.1f})".replace("-", "−")),
            ),
            "speaks for the decision" if reason.supports else quiet(ONLY_BOUNDS),
        ]
        for number, reason in enumerate(reasons)
    ]
    header = ["Reasons, the weightiest first", "Model agrees without it", "This row's value"]
    return table(header, rows, "fa-reasons")


def way_card(way: Way, row: Mapping[Any, Any], view: RowView) -> Markup:
    """The changes, the label that they give, and the rule that they land in."""
    changes = [
        tag(
            "div",
            "",
            view.title(name),
            ": ",
            quiet(shown(row[name]), " → "),
            tag("b", "", shown(new)),
        )
        for name, new in way.changes.items()
    ]
    rule = (
        f" It lands in the certified rule {way.rule_text}, and so survives changes within that."
        if way.rule
        else ""
    )
    gives = quiet("Gives ", tag("b", "", way.label), ".", rule)
    cautions = note(" ".join(way.cautions), warning=True) if way.cautions else ""
    return tag("div", "fa-rung", *changes, gives, cautions)


def ways_remark(ways: Recourse) -> Markup:
    """Why there is no way, or how to read them."""
    if ways.reason:
        return note(ways.reason, warning=True)
    fragile = " One outside a certified rule may not survive small changes."
    said = "Each way was checked on the model, and says nothing of causes in real life."
    return tag("p", "", quiet(said, "" if all(way.rule for way in ways) else fragile))


def ways_list(ways: Recourse, row: Mapping[Any, Any], view: RowView) -> Markup:
    """All of them, for a report."""
    return join([*(note(way_card(way, row, view)) for way in ways), ways_remark(ways)])
