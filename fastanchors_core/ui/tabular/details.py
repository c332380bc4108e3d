"""What a table adds to the answer: what would change it, and the real rows behind it."""

from collections.abc import Callable
from typing import Any

import pandas as pd
import streamlit as st
from markupsafe import Markup

from fastanchors_core.domains.tabular.conditions import Row
from fastanchors_core.explainers.tabular import table_of
from fastanchors_core.plots.decision import WAYS_TITLE, way_card, ways_list, ways_remark
from fastanchors_core.plots.markup import join, quiet, table, tag
from fastanchors_core.plots.views.tabular import RowView, shown
from fastanchors_core.plots.words import counted, share
from fastanchors_core.results import Explanation
from fastanchors_core.types import Conditions
from fastanchors_core.ui.explain.protocol import Case, Sections
from fastanchors_core.ui.runtime.desk import lasting
from fastanchors_core.ui.runtime.tasks import awaited
from fastanchors_core.ui.tabular.inputs import MOST_CELLS_LISTED
from fastanchors_core.ui.tabular.rows import listing
from fastanchors_core.workspace.workspace import Workspace

_MOST_CLASSES = 8


def show_real_rows(source: Workspace, result: Explanation, rule: Conditions) -> Sections:
    """Draw the rows that meet the rule, and return that for the report."""
    predictions = source.tabular.matching_rows(rule)
    exceptions = predictions[predictions != result.label]
    assert source.table is not None
    title, content = "The real rows that meet the rule", _outcomes(source, predictions)
    st.subheader(title, anchor=False)
    st.html(content)
    if len(exceptions):
        with st.expander(f"{counted(len(exceptions), 'exception')}, where the model disagrees"):
            listed = exceptions.index[: MOST_CELLS_LISTED // source.table.reference.shape[1]]
            first = {"id": source.ids, "predicted": exceptions, "true": _reference_outcomes(source)}
            frame = listing(source, source.table.reference.iloc[listed], **first)
            st.dataframe(frame, hide_index=source.is_demo, placeholder=shown(None), height=280)
    return [(title, content)]


def show_ways(
    source: Workspace, case: Case, result: Explanation, load: Callable[[Row], None]
) -> Sections:
    """The same for the ways to another label. `load` puts a row into the editor."""
    explainer, view = source.tabular, case.view
    assert isinstance(view, RowView)
    listed, bar = st.container(), st.container(horizontal=True)
    free = [
        name
        for name, spec in table_of(explainer).specs.items()
        if not (spec.barred or spec.sensitive or spec.change == "never")
    ]
    kept = bar.multiselect(
        "Leave these columns as they are",
        free,
        format_func=view.title,
        **lasting(source, "left-alone"),
    )
    others, wanted = sorted(set(source.predictions) - {result.label}, key=str), None
    if len(others) > 1:
        wanted = bar.selectbox(
            "To get",
            others,
            None,
            placeholder="Any other class",
            width=180,
            **lasting(source, "wanted"),
        )
    change: Any = dict.fromkeys(kept, "never")
    with listed:
        ways = awaited(
            "ways",
            (source.key, case.key, wanted, tuple(kept), result.target, result.delta),
            "Looking for ways",
            lambda _: explainer.recourse(
                case.x, wanted, change=change, precision=result.target, delta=result.delta
            ),
        )
        if ways is None:
            return []
        for number, way in enumerate(ways):
            with st.container(
                horizontal=True, vertical_alignment="center", border=True, wrap=False
            ):
                st.html(way_card(way, case.x, view))
                changed = tuple((case.x | way.changes).values())
                st.button("Try it", key=f"way-{number}", on_click=load, args=(changed,), width=80)
        st.html(ways_remark(ways))
    return [(WAYS_TITLE, ways_list(ways, case.x, view))]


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
