"""What a table adds to the answer: single changes that flip it, and the real rows behind it."""

from typing import Any

import pandas as pd
import streamlit as st
from markupsafe import Markup

from fastanchors_core.plots.markup import join, quiet, table, tag
from fastanchors_core.plots.views.tabular import RowView, flips_table, shown
from fastanchors_core.plots.words import counted, share
from fastanchors_core.results import Explanation
from fastanchors_core.ui.explain.protocol import Case
from fastanchors_core.ui.runtime.memory import remembered
from fastanchors_core.ui.tabular.inputs import MOST_CELLS_LISTED
from fastanchors_core.ui.tabular.rows import listing
from fastanchors_core.workspace.workspace import Workspace

_MOST_CLASSES = 8


def show_details(source: Workspace, case: Case, result: Explanation) -> list[tuple[str, Markup]]:
    """Draw both, and return them for the report."""
    predictions = source.tabular.matching_rows(result.lead.conditions)
    exceptions = predictions[predictions != result.label]
    flips = remembered("flips", (source.key, case.key), lambda: source.tabular.flips(case.x))
    assert isinstance(case.view, RowView)
    assert source.table is not None
    parts = [
        (
            "Single changes that flip this prediction",
            flips_table(flips, case.x, case.view, result.lead.conditions),
        ),
        ("The real rows that meet the rule", _outcomes(source, predictions)),
    ]
    places = st.columns(2, gap="large")
    for place, (title, content) in zip(places, parts, strict=True):
        place.subheader(title, anchor=False)
        place.html(content)
    if len(exceptions):
        with places[1].expander(
            f"{counted(len(exceptions), 'exception')}, where the model disagrees"
        ):
            listed = exceptions.index[: MOST_CELLS_LISTED // source.table.reference.shape[1]]
            first = {"id": source.ids, "predicted": exceptions, "true": _reference_outcomes(source)}
            frame = listing(source, source.table.reference.iloc[listed], **first)
            st.dataframe(frame, hide_index=source.is_demo, placeholder=shown(None), height=280)
    return parts


def _outcomes(source: Workspace, predictions: "pd.Series[Any]") -> Markup:
    if predictions.empty:
        return tag("p", "", "No reference row meets this rule.")
    counts = {"The model's prediction": predictions.value_counts().to_dict()}
    if (truths := _reference_outcomes(source)) is not None:
        counts["True outcome"] = truths[predictions.index].value_counts().to_dict()
    labels = list(dict.fromkeys(label for one in counts.values() for label in one))
    rows = [
        [
            label,
            *(
                f"{c.get(label, 0):,} ({share(c.get(label, 0) / max(sum(c.values()), 1))})"
                for c in counts.values()
            ),
        ]
        for label in labels[:_MOST_CLASSES]
    ]
    remark = (
        "A model that was trained on these rows has seen their outcomes, and matches them better "
        "than it would on new rows."
    )
    return join(
        [
            table(["Class", *counts], rows),
            tag("p", "fa-after", quiet(remark if len(counts) > 1 else "")),
        ]
    )


def _reference_outcomes(source: Workspace) -> "pd.Series[Any] | None":
    return source.training_outcomes if source.is_demo else source.outcomes
