"""What a page shows when its libraries are not installed."""

import streamlit as st

from fastanchors_core.extras import install_command


def has_extra(extra: str) -> bool:
    """Whether it is installed. If not, draw the command that installs it."""
    if command := install_command(extra):
        st.info(
            "This page needs libraries that a plain install leaves out. Run this in the "
            "dashboard's environment, and start the dashboard again:"
        )
        st.code(command, "shell")
    return command is None
