"""The Adult demo, loaded once for all pages and visitors."""

import streamlit as st

from fastanchors_core.demo import AdultDemo, load_adult
from fastanchors_core.models.training import MODEL_TITLES
from fastanchors_core.ui.domain_page import Shipped
from fastanchors_core.ui.tabular.rows import Rows, demo_rows


@st.cache_resource(show_spinner="Loading the model. The first time, it is trained on the spot…")
def loaded_demo(kind: str) -> tuple[AdultDemo, Rows]:
    """One of the models, and its test rows."""
    demo = load_adult(kind)
    return demo, demo_rows(demo)


def shipped(demo: AdultDemo) -> Shipped:
    """The demo's bank, and the Python that sets the demo up."""
    code = f"from fastanchors_core.demo import load_adult\n\ndemo = load_adult({demo.kind!r})\n"
    return Shipped(
        MODEL_TITLES, demo.shipped_bank_path, demo.bank, f"{code}explainer = demo.explainer"
    )
