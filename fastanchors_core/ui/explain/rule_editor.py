"""The visitor takes a rung of the ladder or changes the rule, and sees it measured."""

import math
from collections.abc import Hashable

import streamlit as st

from fastanchors_core.explainers.tabular import TabularExplainer
from fastanchors_core.plots.markup import quiet, tag
from fastanchors_core.plots.words import counted, share
from fastanchors_core.results import ShortRule
from fastanchors_core.ui.explain.current import ANSWER, EARLIER, OWN, RUNG, Rules
from fastanchors_core.ui.explain.protocol import DomainPage
from fastanchors_core.ui.runtime.desk import RuleChoice
from fastanchors_core.ui.runtime.memory import remembered

_BACK = "back-to-answer"


def show_own_rule(page: DomainPage, rules: Rules) -> None:
    """The domain's controls, which start at the current rule, beside that rule's figures."""
    controls, outcome = st.columns(2, gap="large")
    with controls:
        _edit(page, rules)
    rules.show_chooser()
    with outcome:
        verdict, progress = st.empty(), st.container()  # so that the last verdict does not linger
        if isinstance(explainer := rules.request.workspace.explainer, TabularExplainer):
            _show_ladder(explainer, rules)
    with progress:
        verdict.html(tag("div", "fa-own-rule", rules.drawn()))


def _edit(page: DomainPage, rules: Rules) -> None:
    choice, rule, case = rules.keep(), rules.current, rules.request.case
    starts, start, made = choice.editing
    subject = hash((rules.request.workspace.key, case.key))
    back = f"{_BACK}-{subject}"
    # Streamlit forgets controls that a run left out, and that button with them.
    if back not in st.session_state or set(made) != set(rule.conditions):
        starts, start, made = starts + 1, rule.conditions, rule.conditions
    edited = page.edit_rule(case, start, f"own-{subject}-{starts}")
    choice.editing = starts, start, edited
    if set(edited) == set(rules.offered[ANSWER].conditions) != set(made):
        choice.picked = ANSWER
    elif set(edited) != set(made):
        if rule.name != OWN and OWN in choice.own:  # a new one is begun
            choice.own[EARLIER] = choice.own[OWN]
        choice.picked, choice.own[OWN] = OWN, (edited, rule.is_real)
    st.button(
        "Back to the answer",
        key=back,
        disabled=rules.current.name == ANSWER,
        on_click=setattr,
        args=(choice, "picked", ANSWER),
    )


def _take(choice: RuleChoice, ladder: Hashable, rung: ShortRule) -> None:
    choice.picked, choice.rungs[ladder] = RUNG, rung


def _show_ladder(explainer: TabularExplainer, rules: Rules) -> None:
    case, options = rules.request.case, rules.request.options
    goal = {"precision": options["precision"], "delta": options["delta"]}
    key = rules.ladder_key
    rungs = remembered("ladder", key, lambda: explainer.short_rules(case.x, **goal))
    if rungs:
        st.subheader("The ladder", anchor=False)
        st.caption(
            "Short rules on real rows, each surer than the one before. Their bounds hold together, "
            f"with {100 - options['delta'] * 100:g}% confidence."
        )
    for rung in rungs:
        phrases = case.view.phrases(rung.conditions)
        figures = (
            f"{counted(rung.rows, 'real row')}; the model agrees on {share(rung.rows_agree)}, "
            f"and on at least {math.floor(100 * rung.precision_lower)}% of new ones"
        )
        with st.container(horizontal=True, vertical_alignment="center", border=True, wrap=False):
            label = f"Take {counted(len(phrases), 'column')}"
            st.button(label, on_click=_take, args=(rules.choice, key, rung), width=140)
            st.html(tag("div", "fa-rung", tag("div", "", " AND ".join(phrases)), quiet(figures)))
