"""The LIME page, from its answer down to the evidence."""

import json
from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np
import streamlit as st

from fastanchors_core.domains.tabular.conditions import ColumnName
from fastanchors_core.lime.comparing import Compared, compare, comparison_to_dict
from fastanchors_core.lime.study import REPEATS, SAMPLES, Study
from fastanchors_core.plots.lime import charts as lime_charts
from fastanchors_core.plots.lime import sections as lime_sections
from fastanchors_core.plots.lime.sections import STABLE_CSI, verdict
from fastanchors_core.plots.markup import join, note, tag
from fastanchors_core.types import Label, ProgressCallback
from fastanchors_core.ui.lime.anchor import show_anchor
from fastanchors_core.ui.lime.inputs import Choice, choose_class, choose_row
from fastanchors_core.ui.lime.paper import show_paper
from fastanchors_core.ui.lime.sweeps import show_sweeps
from fastanchors_core.ui.links import opening_link, warn_of_ignored
from fastanchors_core.ui.runtime.memory import remembered
from fastanchors_core.ui.runtime.tasks import awaited
from fastanchors_core.ui.text import literal
from fastanchors_core.ui.widgets import CHART_CONFIG

_SHOWN = 8


@dataclass(frozen=True)
class _Settings:
    shown: int
    samples: int
    repeats: int
    seed: int


def show_lime_page() -> None:
    """Draw the page."""
    link = opening_link()
    st.title("Does LIME's kernel fit its distance?", anchor=False)
    st.caption(
        "LIME explains a prediction with a weight per column, fitted on random samples. A kernel "
        "makes samples near the row count most, and its width must suit the way that distance is "
        "measured. Here n is the number of columns, and a bin is a quartile or a category."
    )
    class_place, settings = st.sidebar.container(), _choose_settings()
    choice = choose_row()
    link_place = st.container()
    if choice is None:
        return
    sampler = choice.workspace.sampler
    drawn = choice.workspace.key, choice.number, settings.samples, settings.seed
    study = remembered(
        "lime-study", drawn, lambda: Study(sampler, choice.row, settings.samples, settings.seed)
    )
    label = choose_class(class_place, sampler.scorer.classes, study.predicted)
    key = drawn, settings.repeats, label
    with st.container():
        compared = awaited(
            "lime", key, "Sampling", lambda report: _compare(study, settings, label, report)
        )
    if compared is None:
        return
    names = list(compared[0].explanation.weights)[: settings.shown]
    _show_answer(choice, study, compared, names)
    _show_why(study, compared)
    _show_stability(key, study, compared, names)
    st.header("Try other widths and distances", anchor="sweep", divider="gray")
    sweep_place = st.container()
    st.header("The paper's experiments", anchor="paper", divider="gray")
    paper_place = st.container()
    st.header("The anchor for the same row", anchor="anchor", divider="gray")
    with st.container():
        show_anchor(choice, compared[-1], settings.shown, settings.seed)
    with paper_place:
        finish_paper = show_paper(settings.seed)
    with sweep_place:
        show_sweeps(key, study, compared[0], names)
    with link_place:
        warn_of_ignored(link, {})
    finish_paper()  # last, because it can take minutes


def _choose_settings() -> _Settings:
    def number(
        title: str, key: str, least: int, most: int | None, value: int, step: int = 1
    ) -> int:
        return st.sidebar.number_input(
            title, least, most, value, step, key=key, bind="query-params"
        )

    return _Settings(
        shown=number("Columns shown", "shown", 1, 40, _SHOWN),
        samples=number("Samples per repeat", "samples", 200, 20_000, SAMPLES, 1000),
        repeats=number("Repeats", "repeats", 2, 30, REPEATS),
        seed=number("Seed", "seed", 0, None, 0),
    )


def _compare(
    study: Study, settings: _Settings, label: Label, report: ProgressCallback
) -> list[Compared]:
    for repeat in range(settings.repeats):
        study.draw(repeat)
        report(repeat + 1, settings.repeats)
    return compare(study, settings.repeats, label)


def _show_answer(
    choice: Choice, study: Study, compared: list[Compared], names: list[ColumnName]
) -> None:
    (headline, evidence), result = verdict(compared), compared[0].explanation
    lanes = {n: (one.setting.title, one.stability) for n, one in enumerate(compared)}
    st.html(
        join(
            [
                tag("div", "fa-rule fa-verdict", tag("b", "", headline), tag("p", "", evidence)),
                *(note(text, warning=True) for text in compared[-1].explanation.notes),
                lime_sections.side_by_side(lanes, names),
            ]
        )
    )
    st.caption(
        literal(
            f"The model predicts {study.predicted}, and scores {result.label} at "
            f"{result.score:.2f}. Rows follow the Euclidean ranking, and # is each column's rank "
            f"of {study.columns}. Whiskers are 95% intervals, and each setting has its own scale. "
            f"CSI, from 0 to 100, is how well repeats agree; from {STABLE_CSI} it is “stable”. "
            "R² is the share of the score's variation that the weights account for."
        )
    )
    st.download_button(
        "All three as JSON",
        lambda: json.dumps(
            comparison_to_dict(compared, choice.workspace.name, choice.number), indent=2
        ),
        f"lime-row-{choice.number}.json",
        "application/json",
        icon=":material/download:",
        on_click="ignore",
    )


def _show_why(study: Study, compared: list[Compared]) -> None:
    st.header("Why they differ", anchor="why", divider="gray")
    st.caption(
        "All three weigh the very same samples. Manhattan distance counts the columns in which a "
        "sample left the row's bin, and Euclidean distance is the root of that count. If the "
        "curve has fallen to zero before it reaches the bars, no sample counts."
    )
    differing = np.count_nonzero(study.draw(0).differs, axis=1)
    chart = lime_charts.kernel_chart(compared, differing, study.columns)
    st.plotly_chart(chart, config=CHART_CONFIG, key="panels-kernels")


def _show_stability(
    key: Hashable, study: Study, compared: list[Compared], names: list[ColumnName]
) -> None:
    repeats, label = len(compared[0].stability.explanations), compared[0].explanation.label
    st.header("Would new samples give the same answer?", anchor="stability", divider="gray")
    st.caption(f"Each setting is fitted {repeats} times, each time on new samples.")
    most = len(names)
    selected = remembered("lime-top", (key, most), lambda: compare(study, repeats, label, most))
    st.html(lime_sections.stability_table(compared, selected, most))
    st.subheader("The weights in each repeat", anchor=False)
    st.plotly_chart(
        lime_charts.repeats_chart(compared, names), config=CHART_CONFIG, key="panels-weights"
    )
    st.subheader("How those columns rank in each repeat", anchor=False)
    st.plotly_chart(
        lime_charts.ranking_chart(compared, names), config=CHART_CONFIG, key="panels-ranks"
    )
