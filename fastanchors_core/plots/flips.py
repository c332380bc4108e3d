"""The single changes that flip a row's prediction, as a table."""

from collections.abc import Mapping, Sequence
from typing import Any

from markupsafe import Markup

from fastanchors_core.domains.tabular.conditions import ColumnName, by_column
from fastanchors_core.domains.tabular.flips import Flip
from fastanchors_core.plots.markup import join, quiet, table, tag
from fastanchors_core.plots.rows import RowView, shown
from fastanchors_core.types import Conditions


def flips_table(
    flips: Sequence[Flip], row: Mapping[ColumnName, Any], view: RowView, conditions: Conditions
) -> Markup:
    """Each change, and whether the changed row would still meet the rule."""
    if not flips:
        return tag("p", "", "No change to a single column was found to flip it.")
    in_rule = by_column(conditions)
    rows = [
        [
            view.title(flip.column),
            join([quiet(shown(row[flip.column]), " → "), tag("b", "", shown(flip.value))]),
            flip.label,
            tag("b", "", "yes")
            if all(condition.holds(flip.value) for condition in in_rule.get(flip.column, []))
            else "no",
        ]
        for flip in flips
    ]
    return table(["Column", "Change", "Gives", "Still meets the rule"], rows)
