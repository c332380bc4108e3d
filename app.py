"""The dashboard: `streamlit run app.py`."""

from fastanchors_core.ui.shell import run_app

run_app()
