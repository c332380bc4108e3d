"""Figures, HTML and wording for results. No Streamlit."""
