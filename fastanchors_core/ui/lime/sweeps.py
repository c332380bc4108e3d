"""The visitor's own kernel, and the sweeps over width and k. None of it calls the model."""

from collections.abc import Hashable, Sequence

import streamlit as st

from fastanchors_core.domains.tabular.conditions import ColumnName
from fastanchors_core.lime.comparing import Compared, SweepPoint, sweep
from fastanchors_core.lime.kernel import Kernel, lime_width, suited_width
from fastanchors_core.lime.study import Study
from fastanchors_core.plots.lime import charts as lime_charts
from fastanchors_core.plots.lime import sections as lime_sections
from fastanchors_core.plots.lime.sections import OWN_LANE
from fastanchors_core.ui.runtime.memory import remembered
from fastanchors_core.ui.runtime.tasks import awaited
from fastanchors_core.ui.widgets import CHART_CONFIG

_KS = (0.5, 0.75, 1.0, 1.25, 1.5, 2.0, 3.0, 4.0)
_FACTORS = (0.02, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.4, 0.5, 0.7, 1.0, 2.0, 4.0)
_LIME, _SUITED = 1, 2  # the settings that use each width


def show_sweeps(
    key: Hashable, study: Study, euclidean: Compared, names: Sequence[ColumnName]
) -> None:
    """`key` differs whenever the samples, the repeats or the class do."""
    repeats, label = len(euclidean.stability.explanations), euclidean.explanation.label
    columns = study.columns

    def swept(kind: str, kernels: list[Kernel]) -> list[SweepPoint] | None:
        return awaited(
            kind,
            (key, *kernels),
            "Sweeping",
            lambda report: sweep(study, kernels, repeats, label, report),
        )

    def marked(k: float) -> dict[int, Kernel]:
        return {_LIME: Kernel(k, lime_width(columns)), _SUITED: Kernel(k, suited_width(k, columns))}

    own = _choose_kernel(columns)
    stability = remembered("lime-own", (key, own), lambda: study.stability(own, repeats, label))
    lanes = {
        0: (euclidean.setting.title, euclidean.stability),
        OWN_LANE: (f"Yours: {own.metric.capitalize()}, width", stability),
    }
    st.html(lime_sections.side_by_side(lanes, names))
    st.caption(
        f"The model has scored {study.evaluations:,} samples for this row. The sliders and both "
        "sweeps only weigh them anew."
    )
    st.subheader(f"Every width, at k = {own.k:g}", anchor=False)
    st.caption(
        "A hollow point has collapsed. Its CSI can be high again, as every weight is nearly 0. "
        "An R² that rests on few effective samples says little."
    )
    widths = [factor * suited_width(own.k, columns) for factor in _FACTORS]
    widths = sorted({*widths, lime_width(columns)})
    with st.container():
        if points := swept("lime-widths", [Kernel(own.k, width) for width in widths]):
            chart = lime_charts.width_chart(points, marked(own.k), own)
            st.plotly_chart(chart, config=CHART_CONFIG, key="panels-widths")
    st.subheader("Every distance, at both widths", anchor=False)
    if points := swept("lime-ks", [marked(k)[lane] for lane in (_LIME, _SUITED) for k in _KS]):
        curves = {_LIME: points[: len(_KS)], _SUITED: points[len(_KS) :]}
        st.plotly_chart(lime_charts.k_chart(curves), config=CHART_CONFIG, key="panels-ks")


def _choose_kernel(columns: int) -> Kernel:
    left, right = st.columns(2, gap="large")
    k = left.select_slider(
        "Distance: the k of Lₖ (1 is Manhattan, 2 is Euclidean)",
        _KS,
        1.0,
        format_func="{:g}".format,
        key="k",
        bind="query-params",
    )
    factor = right.select_slider(
        "Width, as a multiple of 0.75·n^(1/k)",
        _FACTORS,
        1.0,
        format_func="{:g}".format,
        key="width",
        bind="query-params",
    )
    return Kernel(k, factor * suited_width(k, columns))
