"""Part 7 for tables: a switch per column, and a range slider for each number."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import streamlit as st

from fastanchors_core.domains.tabular.conditions import ColumnCondition, by_column
from fastanchors_core.plots.rows import shown
from fastanchors_core.types import Conditions
from fastanchors_core.ui.text import literal

_STOPS = 120


def edit_rule(
    reference: pd.DataFrame, row: Mapping[str, Any], conditions: Conditions, key: str
) -> Conditions:
    """The rule that the controls now make."""
    given = by_column(conditions)
    st.caption("Switch a column on or off, or drag a threshold.")
    switches, sliders = st.columns(3), st.container()
    rule: list[ColumnCondition] = []
    for count, (name, value) in enumerate(row.items()):
        if not switches[count % 3].toggle(literal(name), name in given, key=f"{key}-{name}"):
            continue
        same = ColumnCondition(name, "missing" if value is None else "==", value)
        start = given.get(name, [same])
        if start[0].value is None or not pd.api.types.is_numeric_dtype(reference[name]):
            rule += start
        else:
            with sliders:
                rule += _edit_range(name, reference[name], start, f"{key}-{name}-range")
    return tuple(rule)


def _edit_range(
    name: str, values: "pd.Series[Any]", start: list[ColumnCondition], key: str
) -> list[ColumnCondition]:
    distinct = np.unique(values.dropna())
    spread = distinct[np.linspace(0, len(distinct) - 1, _STOPS).astype(int)].tolist()
    stops = sorted({-math.inf, *spread, *(condition.value for condition in start), math.inf})
    bounds = {condition.op: condition.value for condition in start}
    opening = bounds.get(">", -math.inf), bounds.get("<=", math.inf)
    if "==" in bounds:
        opening = stops[stops.index(bounds["=="]) - 1], bounds["=="]
    names = {-math.inf: "no lower limit", math.inf: "no upper limit"}
    low, high = st.select_slider(
        literal(f"{name}: above the left value, up to the right one"),
        stops,
        opening,
        format_func=lambda stop: names.get(stop) or shown(stop),
        key=key,
    )
    if (low, high) == opening:
        return start
    if low >= high:
        st.warning(literal(f"No value of {name} lies in this range, so it is left out."))
        return []
    limits = [ColumnCondition(name, ">", low), ColumnCondition(name, "<=", high)]
    return [limit for limit, none in zip(limits, names, strict=True) if limit.value != none]
