"""A field for each of a row's values."""

from collections.abc import Iterable
from typing import Any

import streamlit as st

from fastanchors_core.domains.tabular.column import Column
from fastanchors_core.domains.tabular.conditions import Cell, ColumnName, Row
from fastanchors_core.domains.tabular.table import Table
from fastanchors_core.plots.views.tabular import MOST_COLUMNS_SHOWN, RowView, shown
from fastanchors_core.ui.text import literal

_ACROSS = 4
_MOST_LEVELS = 1000


def offered_columns(table: Table, first: Iterable[ColumnName], key: str) -> list[Column]:
    """All of them or, of a wide table, those that the visitor picks."""
    if len(table.names) <= MOST_COLUMNS_SHOWN:
        return table.columns
    names = st.multiselect("Columns", table.names, list(first), key=f"{key}-columns")
    return [table.columns[table.position[name]] for name in names]


def edit_row(table: Table, cells: Row, key: str, original: Row) -> Row:
    """The row as the fields now have it. Those that differ from its `original` are marked."""
    changed = [
        name for name, new, old in zip(table.names, cells, original, strict=True) if new != old
    ]
    edited, view = dict(zip(table.names, cells, strict=True)), RowView({}, table)
    with st.container(width=680):
        columns, places = (
            offered_columns(table, changed or table.names[:_ACROSS], key),
            st.columns(_ACROSS),
        )
        for count, column in enumerate(columns):
            with places[count % _ACROSS]:
                label, own_key = literal(view.title(column.name)), f"{key}-{column.name}"
                if column.name in changed:
                    was = literal(shown(original[table.position[column.name]]))
                    label = f"**{label}**, was {was}"
                edited[column.name] = _field(column, edited[column.name], label, own_key)
        st.caption("A link to this page opens the row without your edits.")
    return table.reader.row(edited)


def _field(column: Column, value: Any, label: str, key: str) -> Cell:
    if column.kind == "date" or (column.kind == "number" and not abs(value or 0) < 2**53):
        typed: str = st.text_input(
            label, ("" if value is None else shown(value)), disabled=column.kind != "date", key=key
        )
        return (typed.strip() or None) if column.kind == "date" else value
    if column.kind == "number":
        form = None if isinstance(value, int) else "%g"
        number: Cell = st.number_input(label, value=value, format=form, key=key)
        return number
    levels = sorted({*column.values[:_MOST_LEVELS].tolist(), value} - {None}, key=shown)
    levels += [None] if value is None or column.has_missing else []
    texts = list(map(shown, levels))
    level: Cell = levels[texts.index(st.selectbox(label, texts, levels.index(value), key=key))]
    return level
