"""The rows that the Tabular page offers: a demo's test rows, or the visitor's table."""

from typing import Any

import pandas as pd
import streamlit as st

from fastanchors_core.explainers.tabular import table_of
from fastanchors_core.workspace.demos import adult_workspace
from fastanchors_core.workspace.workspace import Workspace


@st.cache_resource(show_spinner="Loading the model. The first time, it is trained on the spot…")
def loaded_demo(kind: str) -> Workspace:
    """One of Adult's models, loaded once for all pages and visitors."""
    return adult_workspace(kind)


def listing(source: Workspace, rows: pd.DataFrame, **first: Any) -> pd.DataFrame:
    """Some rows for display, behind columns of ours that cannot clash with theirs."""
    ours = {f"({name})": values for name, values in first.items() if values is not None}
    folded = table_of(source.tabular).one_hot_map.fold(rows)
    return pd.concat([pd.DataFrame(ours, index=rows.index), folded], axis=1)
