"""The frame around every page: navigation, styles, and errors as plain messages."""

import logging
from collections.abc import Callable
from contextvars import ContextVar

import streamlit as st

from fastanchors_core.errors import FastAnchorsError
from fastanchors_core.plots.markup import join, script, stylesheet
from fastanchors_core.support.files import APP_ROOT
from fastanchors_core.support.threads import pin_blas
from fastanchors_core.ui.runtime.desk import turn_to
from fastanchors_core.ui.runtime.jobs import show_jobs
from fastanchors_core.ui.runtime.memory import COLLECTOR
from fastanchors_core.ui.text import in_page_words, literal

_inside_app: ContextVar[bool] = ContextVar("inside_app", default=False)
_PAGES = {
    "home": ("Home", "home"),
    "learn": ("Learn", "school"),
    "data": ("Your data", "upload_file"),
    "tabular": ("Tabular", "table_chart"),
    "text": ("Text", "notes"),
    "image": ("Image", "image"),
    "model": ("Model", "troubleshoot"),
    "lime": ("LIME", "tune"),
    "banks": ("Banks", "inventory_2"),
    "benchmarks": ("Benchmarks", "speed"),
}
_SIDEBAR_PIXELS = 250
_MENDING_SCRIPTS = ("clicks.js", "history.js", "labels.js")


def page_named(name: str) -> st.Page:
    """One of the dashboard's pages."""
    title, icon = _PAGES[name]
    script = APP_ROOT / "pages" / f"{name}.py"
    return st.Page(script, title=title, icon=f":material/{icon}:", default=name == "home")


def run_app() -> None:
    """Draw the frame, and in it the page that the URL asks for."""
    pin_blas()
    st.set_page_config("FastAnchors", "⚓", "wide", initial_sidebar_state=_SIDEBAR_PIXELS)
    current = st.navigation([page_named(name) for name in _PAGES], position="top")
    turn_to(current.title)
    st.html(stylesheet() + stylesheet("stage.css") + stylesheet("page.css", __package__))
    with st.container(key="scripts"):
        mending = join(script(name, __package__) for name in _MENDING_SCRIPTS)
        st.html(script("player.js") + mending, unsafe_allow_javascript=True)
    token = _inside_app.set(True)
    try:
        with COLLECTOR.around_page():
            current.run()
    finally:
        _inside_app.reset(token)


def page(show: Callable[[], None]) -> None:
    """Draw a page's content. Every script in pages/ calls this."""
    if not _inside_app.get():
        # When a deep link is the server's first request, Streamlit runs the page without app.py.
        run_app()
        return
    try:
        show_jobs()
        show()
    except FastAnchorsError as error:
        st.error(literal(in_page_words(str(error))))
    except Exception:
        logging.getLogger(__name__).exception("A page failed")
        st.error("Something went wrong on our side. The details are in the server's log.")
