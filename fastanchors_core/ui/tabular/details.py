"""What a table adds to the answer: single changes that flip it, and the real rows behind it."""

import streamlit as st

from fastanchors_core.demo import AdultDemo
from fastanchors_core.domains.tabular.conditions import by_column
from fastanchors_core.plots.markup import Html, join, quiet, table, tag
from fastanchors_core.plots.rows import shown
from fastanchors_core.plots.words import counted, share
from fastanchors_core.results import Explanation
from fastanchors_core.ui.domain_page import Case
from fastanchors_core.ui.tasks import remembered


def show_details(demo: AdultDemo, case: Case, result: Explanation) -> list[tuple[str, Html]]:
    """Draw both, and return them for the report."""
    predictions = demo.explainer.matching_rows(result.conditions)
    exceptions = predictions[predictions != result.label]
    parts = [
        ("Single changes that flip this prediction", _flips(demo, case, result)),
        (
            "The real rows that meet the rule",
            _outcomes(demo, predictions.tolist(), predictions.index.tolist()),
        ),
    ]
    places = st.columns(2, gap="large")
    for place, (title, content) in zip(places, parts, strict=True):
        place.subheader(title, anchor=False)
        place.html(content)
    if len(exceptions):
        with places[1].expander(
            f"{counted(len(exceptions), 'exception')}, where the model disagrees"
        ):
            listing = demo.train.rows.iloc[exceptions.index]
            listing.insert(0, "predicted", exceptions)
            listing.insert(1, "true", demo.train.outcomes.iloc[exceptions.index])
            st.dataframe(listing, hide_index=True, placeholder=shown(None), height=280)
    return parts


def _flips(demo: AdultDemo, case: Case, result: Explanation) -> Html:
    flips = remembered("flips", (demo.kind, case.key), lambda: demo.explainer.flips(case.x))
    if not flips:
        return tag("p", "", "No change to a single column was found to flip it.")
    in_rule = by_column(result.conditions)
    rows = [
        [
            flip.column,
            join([quiet(shown(case.x[flip.column]), " → "), tag("b", "", shown(flip.value))]),
            flip.label,
            tag("b", "", "yes")
            if all(condition.holds(flip.value) for condition in in_rule.get(flip.column, []))
            else "no",
        ]
        for flip in flips
    ]
    return table(["Column", "Change", "Gives", "Still meets the rule"], rows)


def _outcomes(demo: AdultDemo, predictions: list[object], positions: list[int]) -> Html:
    if not positions:
        return tag("p", "", "No training row meets this rule.")
    truths = demo.train.outcomes.iloc[positions].tolist()
    rows = [
        [
            label,
            *(
                f"{v.count(label):,} ({share(v.count(label) / len(v))})"
                for v in (predictions, truths)
            ),
        ]
        for label in demo.class_names
    ]
    remark = (
        "These are training rows, so the model has seen their outcomes and matches them better "
        "than it would on new rows."
    )
    counts = table(["Class", "The model's prediction", "True outcome"], rows)
    return join([counts, tag("p", "fa-after", quiet(remark))])
