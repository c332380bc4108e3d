"""The Text page's share of the skeleton."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import streamlit as st

from fastanchors_core.demo.reviews import HUB_NAMES, TEXT_MODEL_TITLES
from fastanchors_core.domains.text.words import WordCondition, shorten
from fastanchors_core.explainers.text import TextExplainer, item_of, with_units
from fastanchors_core.models.text.encoder import DEFAULT_ENCODER
from fastanchors_core.models.text.filler import DEFAULT_FILLER
from fastanchors_core.types import Conditions
from fastanchors_core.ui.explain.masked import MaskedPage
from fastanchors_core.ui.explain.page import show_domain_page
from fastanchors_core.ui.explain.protocol import Case
from fastanchors_core.ui.own.state import choose_data
from fastanchors_core.ui.runtime.memory import remembered
from fastanchors_core.ui.text import literal
from fastanchors_core.ui.texts.inputs import TextPicker
from fastanchors_core.ui.widgets import choose_model
from fastanchors_core.workspace.demos import reviews_workspace
from fastanchors_core.workspace.workspace import Workspace, as_flags

_ABOUT = {
    "rf": "Counts words, so it ignores their order.",
    "bert": "Fine-tuned on the SST-2 film reviews.",
    "llama": "The paper used Llama 2 7B. SmolLM2-135M-Instruct has the same architecture, and is "
    "prompted as a classifier. On a CPU, expect a minute per text.",
    "full": "A logistic regression on TF-IDF, for whole reviews of about 700 words.",
}
_CHECK_SAMPLES = {"rf": 4000, "bert": 300, "llama": 100, "full": 2000}
_OPENING_MODEL = "bert"  # the forest calls the paper's example negative, because of "was"
_UNITS = {
    "By its length": "auto",
    "Single words": "words",
    "Words, wherever they occur": "document",
    "Sentences": "sentences",
}
_FILLS = {"UNK": False, "Guessed words": True}


@st.cache_resource(show_spinner=False)
def _loaded(kind: str, guessed: bool, units: str) -> tuple[Workspace, TextPicker]:
    options: dict[str, Any] = {"language_model": True} if guessed else {}
    demo = reviews_workspace(kind, **options | ({} if units == "auto" else {"units": units}))
    return demo, TextPicker(demo)


def _download_notice(names: list[str]) -> str:
    listed = " and ".join(dict.fromkeys(names))
    return f"Loading. The first time, this fetches {listed} from Hugging Face, about 270 MB each…"


def show_text_page() -> None:
    """Draw the page."""
    show_domain_page("Which words decided this?", TextPage, "text")


def _choose_units() -> Any:
    choice = st.sidebar.selectbox(
        "A rule keeps",
        list(_UNITS),
        help="By its length: single words in a few sentences, and in a longer text, a word "
        "wherever it occurs.",
        key="units",
        bind="query-params",
    )
    return _UNITS[choice]


def _open_own(own: Workspace) -> tuple[Workspace, TextPicker]:
    """Units that were set on the command line stay as they are."""
    units: Any = "auto" if "units" in own.options else _choose_units()

    def opened() -> tuple[Workspace, TextPicker]:
        assert isinstance(own.explainer, TextExplainer)
        changed = (
            own
            if units == "auto"
            else replace(
                own,
                key=f"{own.key}-{units}",
                origin=own.family,
                explainer=with_units(own.explainer, units),
                flags=(*own.flags, *as_flags({"units": units})),
            )
        )
        return changed, TextPicker(changed)

    return remembered("picker", (own.key, units), opened)


def _open_demo() -> tuple[Workspace, TextPicker]:
    kind = choose_model(TEXT_MODEL_TITLES, "text_model", _OPENING_MODEL)
    st.sidebar.caption(f"It calls a film review positive or negative. {_ABOUT[kind]}")
    fill = st.sidebar.selectbox(
        "Hidden words become",
        list(_FILLS),
        help="Guessed words come from a masked language model: more natural, and much slower.",
        key="fill",
        bind="query-params",
    )
    guessed, units = _FILLS[fill], _choose_units()
    names = [HUB_NAMES.get(kind, DEFAULT_ENCODER), DEFAULT_ENCODER] + (
        [DEFAULT_FILLER] if guessed else []
    )
    with st.spinner(literal(_download_notice(names))):
        return _loaded(kind, guessed, units)


class TextPage(MaskedPage):
    """The film review demo, or the visitor's texts. See `DomainPage` for each method."""

    model_titles: Mapping[str, str] = TEXT_MODEL_TITLES
    bank_notice = _download_notice([DEFAULT_ENCODER]).replace(" each", "")

    def __init__(self) -> None:
        own = choose_data("text")
        super().__init__(*(_open_own(own) if own else _open_demo()))
        workspace = self.workspace
        kind = workspace.demo_kind or ("rf" if workspace.given_model is None else "bert")
        guessed = bool(workspace.options.get("language_model"))
        self.is_quick = kind in ("rf", "full") and not guessed
        self.check_samples = min(_CHECK_SAMPLES[kind], 200) if guessed else _CHECK_SAMPLES[kind]

    def edit_rule(self, case: Case, conditions: Conditions, key: str) -> Conditions:
        explainer = self.workspace.explainer
        assert isinstance(explainer, TextExplainer)
        words, labels, seen = explainer.words(case.x), [], Counter[str]()
        if item_of(explainer, case.x).units != "words":
            return _choose_parts(words, conditions, key)
        gap_ends = [*(word.start for word in words[1:]), len(case.x)]
        for word, gap_end in zip(words, gap_ends, strict=True):
            # Punctuation helps to find one's place.
            label = word.word + case.x[word.end : gap_end].strip()[:1]
            # Streamlit tells options apart by their labels, so repeats get invisible marks.
            labels.append(literal(label) + "\u2060" * seen[label])
            seen[label] += 1
        chosen = st.container(height=360 if case.is_large else "content").pills(
            "Click a word to keep it or to let it go.",
            range(len(words)),
            selection_mode="multi",
            default=[place for place, word in enumerate(words) if word in conditions],
            format_func=labels.__getitem__,
            key=key,
            wrap=True,
        )
        return tuple(words[place] for place in sorted(chosen))


def _choose_parts(parts: tuple[WordCondition, ...], conditions: Conditions, key: str) -> Conditions:
    """A document has too many for a button each."""

    def label(place: int) -> str:
        part = parts[place]
        return (
            f"{part.word} ({len(part.spans)}×)"
            if part.spans
            else f"{place + 1}. {shorten(part.word)}"
        )

    chosen = st.multiselect(
        "Type to find a part of the text to keep.",
        range(len(parts)),
        [place for place, part in enumerate(parts) if part in conditions],
        format_func=label,
        key=key,
    )
    return tuple(parts[place] for place in sorted(chosen))
