"""The Text page's share of the skeleton."""

from collections import Counter

import streamlit as st

from fastanchors_core.bank.rule_bank import RuleBank
from fastanchors_core.demo import ReviewsDemo, load_reviews
from fastanchors_core.demo.reviews import HUB_NAMES, TEXT_MODEL_TITLES
from fastanchors_core.explainers.text import DEFAULT_MASK, TextExplainer
from fastanchors_core.models.text.encoder import DEFAULT_ENCODER
from fastanchors_core.models.text.filler import DEFAULT_FILLER
from fastanchors_core.own.loaded import Own
from fastanchors_core.types import Conditions, Report
from fastanchors_core.ui.domain_page import Case, Shipped, Workbench
from fastanchors_core.ui.masked_page import MaskedPage
from fastanchors_core.ui.memory import remembered
from fastanchors_core.ui.own.state import choose_data
from fastanchors_core.ui.parts.choosing import choose_model
from fastanchors_core.ui.parts.extras import has_extra
from fastanchors_core.ui.skeleton import show_domain_page
from fastanchors_core.ui.text import literal
from fastanchors_core.ui.texts.inputs import TextPicker

_ABOUT = {
    "rf": "Counts words, so it ignores their order.",
    "bert": "Fine-tuned on the SST-2 film reviews.",
    "llama": "The paper used Llama 2 7B. SmolLM2-135M-Instruct has the same architecture, and is "
    "prompted as a classifier. On a CPU, expect a minute per text.",
}
_CHECK_SAMPLES = {"rf": 4000, "bert": 300, "llama": 100}
_OPENING_MODEL = "bert"  # the forest calls the paper's example negative, because of "was"
_FILLS = {"UNK": False, "Guessed words": True}


@st.cache_resource(show_spinner=False)
def _loaded(kind: str, guessed: bool) -> tuple[ReviewsDemo, TextPicker]:
    demo = load_reviews(kind, language_model=guessed)
    return demo, TextPicker(demo, None if guessed else DEFAULT_MASK)


def _download_notice(names: list[str]) -> str:
    listed = " and ".join(dict.fromkeys(names))
    return f"Loading. The first time, this fetches {listed} from Hugging Face, about 270 MB each…"


def show_text_page() -> None:
    """Draw the page, or say what it lacks."""
    st.title("Which words decided this?", anchor=False)
    if has_extra("text"):
        show_domain_page(TextPage)


def _open_demo() -> tuple[Workbench, TextPicker]:
    st.caption(
        "Film reviews: a model calls a text positive or negative, and a rule names the words that "
        "this rests on."
    )
    kind = choose_model(TEXT_MODEL_TITLES, "text_model", _OPENING_MODEL)
    st.sidebar.caption(_ABOUT[kind])
    fill = st.sidebar.selectbox(
        "Hidden words become",
        list(_FILLS),
        help="Guessed words come from a masked language model: more natural, and much slower.",
        key="fill",
        bind="query-params",
    )
    guessed = _FILLS[fill]
    names = [HUB_NAMES.get(kind, DEFAULT_ENCODER), DEFAULT_ENCODER] + [DEFAULT_FILLER] * guessed
    with st.spinner(literal(_download_notice(names))):
        demo, picker = _loaded(kind, guessed)

    def open_bank(report: Report) -> RuleBank:
        bank = demo.bank()
        demo.explainer.bank_mismatch(bank)  # loads the encoder, off every clock
        return bank

    shipped = Shipped(
        TEXT_MODEL_TITLES,
        demo.shipped_bank_path,
        open_bank,
        "from fastanchors_core.demo import load_reviews\n\n"
        f"demo = load_reviews({kind!r}{', language_model=True' * guessed})\n"
        "explainer = demo.explainer",
        bank_notice=_download_notice([DEFAULT_ENCODER]).replace(" each", ""),
    )
    samples = min(_CHECK_SAMPLES[kind], 200) if guessed else _CHECK_SAMPLES[kind]
    is_quick = kind == "rf" and not guessed
    return Workbench(
        f"reviews-{kind}-{fill}", demo.explainer, shipped, samples, is_quick, False
    ), picker


def _open_own(own: Own) -> tuple[Workbench, TextPicker]:
    guessed = bool(own.options.get("language_model"))
    is_quick = own.given_model is None and not guessed
    mask = None if guessed else own.options.get("mask", DEFAULT_MASK)
    picker = remembered("picker", own.key, lambda: TextPicker(own, mask))
    samples = _CHECK_SAMPLES["rf" if is_quick else "bert"]
    return Workbench(own.key, own.explainer, own, samples, is_quick, False), picker


class TextPage(MaskedPage):
    """The film review demo, or the visitor's texts. See `DomainPage` for each method."""

    def __init__(self) -> None:
        own = choose_data("text")
        super().__init__(*(_open_own(own) if own else _open_demo()))

    def edit_rule(self, case: Case, conditions: Conditions, key: str) -> Conditions:
        explainer = self.bench.explainer
        assert isinstance(explainer, TextExplainer)
        words, labels, seen = explainer.words(case.x), [], Counter[str]()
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
