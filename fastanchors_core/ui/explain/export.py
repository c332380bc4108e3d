"""The current rule as files and as code."""

import json
from collections.abc import Callable
from functools import partial
from typing import Any

import streamlit as st

from fastanchors_core.plots import sections
from fastanchors_core.plots.markup import join
from fastanchors_core.results import Measurement, if_then
from fastanchors_core.support.shell import quoted
from fastanchors_core.types import Json, conditions_to_json
from fastanchors_core.ui.explain.current import ANSWER, NamedRule, Rules
from fastanchors_core.ui.explain.protocol import DomainPage, Request
from fastanchors_core.ui.explain.stage import prediction_line
from fastanchors_core.ui.own.state import own_for
from fastanchors_core.workspace.workspace import SERVED, as_flags

_SAMPLE_FIELDS = ("agreeing", "disagreeing")


def show_export(page: DomainPage, rules: Rules) -> None:
    """Downloads, and the code that repeats the figures or applies the rule."""
    request, rule, result = rules.request, rules.current, rules.result
    case, workspace = request.case, request.workspace
    rules.show_name()
    extras, line = list(rules.opened().items()), prediction_line(case)
    if rule.name == ANSWER:
        report = partial(sections.html_report, case.title, line, case.view, result, extras)
    else:
        parts = [("The input", join([line, case.view.draw(rule.conditions)])), *extras]
        report = partial(sections.html_page, f"{rule.name}. {case.title}", [rules.drawn()], parts)
    about = "The report also holds the parts of this page that you have opened."
    if rule.found:
        _offer_files(page, "anchor", report, result.to_dict())
        st.caption(f"{about} The JSON holds both rules of the result." if result.short else about)
        first = _repeating_search(request, is_stopped=result.status == "stopped")
    else:
        if check := rules.measured():
            _offer_files(page, "own-rule", report, _as_json(request, rule, check))
            st.caption(about)
        else:
            st.html(rules.unmeasured())
        first = "Python", "python", _measuring_lines(request, rule)
    exports = [first, *page.rule_exports(rule.name, rule.conditions)]
    tabs = st.tabs([title for title, _, _ in exports])
    for tab, (_, language, code) in zip(tabs, exports, strict=True):
        tab.code(code, language, wrap_lines=True)
    if "columns.csv" in workspace.flags and own_for(workspace.domain) is not SERVED.own:
        tabs[0].caption("Save columns.csv on the page “Your data”.")  # cmd.exe has no # comments
    page.show_more_exports(request)


def _offer_files(page: DomainPage, stem: str, report: Callable[[], str], content: Json) -> None:
    files: list[tuple[str, Any, str]] = [
        ("HTML report", report, f"{stem}.html"),
        ("JSON", json.dumps(content, indent=2), f"{stem}.json"),
        *page.more_files(),
    ]
    with st.container(horizontal=True):
        for label, data, name in files:
            st.download_button(label, data, name, icon=":material/download:", on_click="ignore")


def _as_json(request: Request, rule: NamedRule, check: Measurement) -> Json:
    return {
        "rule": rule.name,
        "text": if_then(request.case.view.phrases(rule.conditions) or ["anything"], check.label),
        "conditions": conditions_to_json(rule.conditions),
        **{name: value for name, value in vars(check).items() if name not in _SAMPLE_FIELDS},
    }


def _measuring_lines(request: Request, rule: NamedRule) -> str:
    options = 'neighbourhood="real"' if rule.is_real else f"samples={request.check_samples}"
    return "\n".join(
        [
            *_setup(request),
            f"rule = {conditions_to_json(rule.conditions)!r}  # {rule.name}",
            f"measured = explainer.measure(x, rule, {options}, seed={request.options['seed']})",
            "print(measured)",
        ]
    )


def _setup(request: Request) -> list[str]:
    if not request.workspace.is_demo:
        return ["# No command does this. These lines need your explainer, and the input as x."]
    return [*request.case.imports, request.workspace.setup_code, f"x = {request.case.code}"]


def _repeating_search(request: Request, is_stopped: bool) -> tuple[str, str, str]:
    if not request.workspace.is_demo and request.case.code:
        return "Command", "shell", _command(request)
    options = "".join(f"{k}={v!r}, " for k, v in request.options.items() if v is not None)
    bank = request.bank_code
    if request.bank and not request.workspace.is_demo:  # there, it is a file's name
        bank = f"RuleBank.load({bank!r})"
    lines = [
        *(["from fastanchors_core import RuleBank"] if "RuleBank" in bank else []),
        *_setup(request),
        f"bank = {bank}",
        *(
            ["# The search on the page was stopped. This one runs to its end."]
            if is_stopped
            else []
        ),
        f"result = explainer.explain(x, bank=bank, {options}reuse=False)",
        "print(result)",
    ]
    return "Python", "python", "\n".join(lines)


def _command(request: Request) -> str:
    options = {**request.options, "bank": request.bank_code if request.bank else None}
    words = ["fastanchors", "explain", *request.workspace.flags, *as_flags(options), "--no-reuse"]
    return " ".join([*map(quoted, words), request.case.code])
