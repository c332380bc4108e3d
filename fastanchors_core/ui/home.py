"""The home page: what an anchor is, by one real example."""

import streamlit as st

from fastanchors_core.bank.contents import StoredRealRule
from fastanchors_core.demo.adult import shipped_bank_path
from fastanchors_core.domains.tabular.wording import phrases
from fastanchors_core.explainers.rule_bank import RuleBank
from fastanchors_core.plots.markup import join, note, tag
from fastanchors_core.plots.sections import rule_sentence
from fastanchors_core.plots.words import share
from fastanchors_core.settings import Settings
from fastanchors_core.ui.own.page import show_loaded
from fastanchors_core.ui.shell import page_named

_FIRST_STEPS = {"learn": "Learn it in ten minutes", "data": "Explain your own data"}
_OTHER_PAGES = {
    "tabular": "Why does a model give this person a high income?",
    "text": "Which words make this review positive?",
    "image": "Which part of this photograph makes it a squirrel?",
    "model": "Where is a model wrong, and what did retraining change?",
    "lime": "When do LIME's weights turn into noise?",
    "banks": "Where does a rule bank help, and where not?",
    "benchmarks": "How fast and how precise is it, beside other libraries?",
}
_CARDS_PER_ROW = 4
_IDEAS = (
    (
        "1. Borrow",
        "A bank holds rules worked out ahead of time for typical inputs. A new input borrows the "
        "rule of the most similar one. This is the horizontal transformation, HT.",
    ),
    (
        "2. Refine",
        "Conditions are added, moved or dropped until the rule is precise enough for this input, "
        "and as wide as it can be. This is the vertical transformation, VT.",
    ),
    (
        "3. Certify",
        "The rule is then tested on real rows that played no part in choosing it, so that "
        "the precision it claims is one it has. Where they run out, it is tested on made-up ones.",
    ),
)


@st.cache_resource(show_spinner=False)
def _example() -> StoredRealRule:
    rules = RuleBank.load(shipped_bank_path("rf")).real_rules
    precise = [rule for rule in rules if rule.precision >= Settings.precision and rule.conditions]
    return max(precise, key=lambda rule: rule.coverage / len(rule.conditions))


def show_home() -> None:
    """Draw the page."""
    st.title("FastAnchors", anchor=False)
    st.subheader("Explain a model's prediction with an if-then rule that you can trust.", False)
    show_loaded()
    with st.container(horizontal=True):
        for name, label in _FIRST_STEPS.items():
            target = page_named(name)
            if st.button(label, type="primary", icon=target.icon):
                st.switch_page(target)

    st.header("What is an anchor?", anchor=False, divider="gray")
    st.markdown(
        "An anchor is a rule under which the model nearly always gives the same answer. This one "
        "comes from a random forest that predicts yearly income from census data:"
    )
    rule = _example()
    st.html(rule_sentence(phrases(rule.conditions), rule.label))
    meanings = (
        (
            f"Precision: {share(rule.precision)}. ",
            "That is how often the model gives this answer for real people who meet the rule.",
        ),
        (
            f"Coverage: {share(rule.coverage)}. ",
            "That is the share of people who meet the conditions. A wider rule says more.",
        ),
    )
    st.html(tag("div", "fa-cards", join(note(tag("b", "", head), text) for head, text in meanings)))

    st.header("See it work", anchor=False, divider="gray")
    rows = range(0, len(_OTHER_PAGES), _CARDS_PER_ROW)
    places = [place for _ in rows for place in st.columns(_CARDS_PER_ROW)]
    for place, (name, question) in zip(places, _OTHER_PAGES.items(), strict=False):
        with place.container(border=True, height="stretch"):
            st.page_link(page_named(name))
            st.caption(question)

    st.header("How the rule is found", anchor=False, divider="gray")
    for place, (title, text) in zip(st.columns(len(_IDEAS), border=True), _IDEAS, strict=True):
        place.subheader(title, anchor=False)
        place.markdown(text)
