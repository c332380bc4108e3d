"""Editing a table's rule: a switch per column, with a slider or a list of levels."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import streamlit as st

from fastanchors_core.domains.tabular.column import Column
from fastanchors_core.domains.tabular.conditions import (
    SET_OPERATORS,
    ColumnCondition,
    ColumnName,
    Operator,
    by_column,
)
from fastanchors_core.domains.tabular.table import Table
from fastanchors_core.plots.views.tabular import RowView, shown
from fastanchors_core.types import Conditions
from fastanchors_core.ui.tabular.row_editor import offered_columns
from fastanchors_core.ui.text import literal

_STOPS = 120
_LEVELS_OFFERED = 300  # the commonest
_LOWEST, _HIGHEST = "no lower limit", "no upper limit"


def edit_rule(
    table: Table, row: Mapping[ColumnName, Any], conditions: Conditions, key: str
) -> Conditions:
    """The rule that the controls now make."""
    given, view = by_column(conditions), RowView({}, table)
    st.caption("Switch a column on or off, drag a threshold, or choose levels.")
    columns = [column for column in offered_columns(table, given, key) if not column.spec.barred]
    switches, sliders = st.columns(3), st.container()
    rule: list[ColumnCondition] = []
    for count, column in enumerate(columns):
        name, value, title = column.name, row[column.name], view.title(column.name)
        if not switches[count % 3].toggle(literal(title), name in given, key=f"{key}-on-{name}"):
            continue
        start = given.get(name, [column.condition("missing" if value is None else "==", value)])
        if start[0].value is None:
            rule += start
        elif column.kind == "category":
            with sliders:
                rule += _edit_levels(column, title, start, f"{key}-levels-{name}")
        else:
            with sliders:
                rule += _edit_range(column, title, start, f"{key}-range-{name}")
    return tuple(rule)


def _edit_levels(
    column: Column, title: str, start: list[ColumnCondition], key: str
) -> list[ColumnCondition]:
    """The list holds the levels that are allowed or, if the rule says so, those that are not."""
    first = start[0]
    opening = list(first.value) if first.op in SET_OPERATORS else [first.value]
    offered = column.in_order({*column.values[:_LEVELS_OFFERED].tolist(), *opening})
    label = literal(f"{title}: {'none' if first.op == 'not in' else 'any'} of these")
    chosen = st.multiselect(label, offered, opening, format_func=shown, key=key)
    if set(chosen) == set(opening):
        return start
    if len(chosen) == 1 and first.op != "not in":
        return [column.condition("==", chosen[0])]
    op: Operator = "not in" if first.op == "not in" else "in"
    return [column.condition(op, column.in_order(chosen))] if chosen else []


def _edit_range(
    column: Column, title: str, start: list[ColumnCondition], key: str
) -> list[ColumnCondition]:
    places = np.linspace(0, len(column.values) - 1, min(_STOPS, len(column.values))).astype(int)
    inner = {*column.values[places].tolist(), *(condition.value for condition in start)}
    stops = [_LOWEST, *sorted(inner), _HIGHEST]
    bounds = {condition.op: condition.value for condition in start}
    opening = bounds.get(">", _LOWEST), bounds.get("<=", _HIGHEST)
    if "==" in bounds:
        opening = stops[stops.index(bounds["=="]) - 1], bounds["=="]
    label = literal(f"{title}: above the left value, up to the right one")
    low, high = st.select_slider(label, stops, opening, format_func=shown, key=key)
    if (low, high) == opening:
        return start
    if stops.index(low) >= stops.index(high):
        st.warning(literal(f"No value of {title} lies in this range, so it is left out."))
        return []
    limits = [column.condition(">", low), column.condition("<=", high)]
    return [limit for limit in limits if limit.value not in (_LOWEST, _HIGHEST)]
