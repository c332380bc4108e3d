"""The result as files and as code."""

import json
from collections.abc import Callable

import streamlit as st
from markupsafe import Markup

from fastanchors_core.plots.sections import html_report
from fastanchors_core.results import Explanation
from fastanchors_core.support.shell import quoted
from fastanchors_core.ui.explain.answer import prediction_line
from fastanchors_core.ui.explain.protocol import DomainPage, Request
from fastanchors_core.ui.own.state import own_for
from fastanchors_core.workspace.workspace import SERVED, Workspace, as_flags


def show_take_away(
    page: DomainPage,
    request: Request,
    result: Explanation,
    report_extras: Callable[[], list[tuple[str, Markup]]],
) -> None:
    """Downloads, and the code that repeats the result or applies the rule."""
    case = request.case
    with st.container(horizontal=True):
        st.download_button(
            "HTML report",
            # Made on the click, so that it includes the race.
            lambda: html_report(
                case.title, prediction_line(case), case.view, result, report_extras()
            ),
            "anchor.html",
            "text/html",
            icon=":material/download:",
            on_click="ignore",
        )
        st.download_button(
            "JSON",
            json.dumps(result.to_dict(), indent=2),
            "anchor.json",
            "application/json",
            icon=":material/download:",
            on_click="ignore",
        )
    workspace = request.workspace
    exports = [
        ("Python", "python", _python_lines(workspace, request, result))
        if workspace.is_demo
        else ("Command", "shell", _command(workspace, request)),
        *page.rule_exports(result.lead.conditions),
    ]
    if result.leads_with_short:
        st.caption("The queries are the short rule's. The report and the JSON hold both rules.")
    tabs = st.tabs([title for title, _, _ in exports])
    for tab, (_, language, code) in zip(tabs, exports, strict=True):
        tab.code(code, language, wrap_lines=True)
    if "columns.csv" in workspace.flags and own_for(workspace.domain) is not SERVED.own:
        tabs[0].caption("Save columns.csv on the page “Your data”.")  # cmd.exe has no # comments


def _command(own: Workspace, request: Request) -> str:
    if not request.case.code:
        return "# No command repeats this answer, since the input is not one of the file's."
    options = {**request.options, "bank": request.bank_code if request.bank else None}
    words = ["fastanchors", "explain", *own.flags, *as_flags(options), "--no-reuse"]
    return " ".join([*map(quoted, words), request.case.code])


def _python_lines(demo: Workspace, request: Request, result: Explanation) -> str:
    options = "".join(f"{k}={v!r}, " for k, v in request.options.items() if v is not None)
    is_stopped = result.status == "stopped"
    needs_import = "RuleBank" in request.bank_code
    return "\n".join(
        [
            *(["from fastanchors_core import RuleBank"] if needs_import else []),
            demo.setup_code,
            f"bank = {request.bank_code}",
            f"x = {request.case.code}",
            *(
                ["# The search on the page was stopped. This one runs to its end."]
                if is_stopped
                else []
            ),
            f"result = explainer.explain(x, bank=bank, {options}reuse=False)",
            "print(result)",
        ]
    )
