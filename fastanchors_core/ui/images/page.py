"""The Image page's share of the skeleton."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import streamlit as st

from fastanchors_core.demo import PicturesDemo, load_pictures
from fastanchors_core.demo.pictures import DEFAULT_IMAGE_MODEL, IMAGE_MODEL_TITLES
from fastanchors_core.domains.image.fills import AUTO, FILLS
from fastanchors_core.domains.image.segmenters import DEFAULT_SEGMENTS, SEGMENTERS
from fastanchors_core.explainers.image import ImageExplainer
from fastanchors_core.models.image.classifier import ImageClassifier
from fastanchors_core.plots.views.image import PictureView
from fastanchors_core.results import Explanation
from fastanchors_core.types import Conditions
from fastanchors_core.ui.explain.masked import MaskedPage
from fastanchors_core.ui.explain.page import show_domain_page
from fastanchors_core.ui.explain.protocol import Case, Sections
from fastanchors_core.ui.images.inputs import PicturePicker
from fastanchors_core.ui.images.own_bank import bank_at, own_bank_path
from fastanchors_core.ui.images.rule_editor import edit_superpixels
from fastanchors_core.ui.own.state import choose_data
from fastanchors_core.ui.runtime.memory import remembered
from fastanchors_core.ui.widgets import choose_model
from fastanchors_core.workspace.demos import pictures_workspace
from fastanchors_core.workspace.workspace import Workspace, as_flags

_DOWNLOADS = {
    "resnet18": "ResNet-18 from Hugging Face, about 47 MB",
    "resnet50": "ResNet-50 from Hugging Face, about 102 MB",
    "yolo": "yolov8n-cls.pt from the Ultralytics releases on GitHub, about 6 MB",
}
_CHECK_SAMPLES = 160


@st.cache_resource(show_spinner=False)
def _model(kind: str) -> ImageClassifier:
    return load_pictures(kind).model


@st.cache_resource(show_spinner=False, max_entries=16)
def _demo(kind: str, **options: Any) -> PicturesDemo:
    return PicturesDemo(kind, _model(kind), ImageExplainer(_model(kind), **options))


def _download_notice(kind: str) -> str:
    return f"Loading. The first time, this fetches {_DOWNLOADS[kind]}…"


def show_image_page() -> None:
    """Draw the page."""
    show_domain_page("Which part of the picture decided this?", ImagePage, "image")


def _open_demo() -> Workspace:
    kind = choose_model(IMAGE_MODEL_TITLES, "image_model")
    st.sidebar.caption(
        "A network names what it sees. The picture is cut into patches called superpixels, and a "
        "rule names those that the answer rests on."
    )
    about_bank, options = st.sidebar.container(), _choose_superpixels()
    with st.spinner(_download_notice(kind)):
        demo = _demo(kind, **options)
    with about_bank:
        built = None if kind == DEFAULT_IMAGE_MODEL else own_bank_path(demo)
    workspace = pictures_workspace(demo, options)
    path = built or demo.shipped_bank_path
    code = f"RuleBank.load({built.name!r})  # from the cache" if built else workspace.bank_code
    return replace(workspace, default_bank=lambda _: bank_at(path), bank_path=path, bank_code=code)


def _open_own(own: Workspace) -> Workspace:
    """Superpixels that were set on the command line stay as they are."""
    is_set = own.options.keys() & {"segmenter", "segments", "fill"}
    chosen = {} if is_set else _choose_superpixels()
    key, options = f"{own.key}{chosen}", {**own.options, **chosen}
    explainer = remembered("explainer", key, lambda: ImageExplainer(own.model, **options))
    flags = (*own.flags, *as_flags(chosen))
    return replace(
        own, key=key, origin=own.family, explainer=explainer, options=options, flags=flags
    )


class ImagePage(MaskedPage):
    """The photograph demo, or the visitor's pictures. See `DomainPage` for each method."""

    model_titles: Mapping[str, str] = IMAGE_MODEL_TITLES
    check_samples, is_quick = _CHECK_SAMPLES, False
    bank_notice = _download_notice("resnet50")

    def __init__(self) -> None:
        own = choose_data("image")
        workspace = _open_own(own) if own else _open_demo()
        super().__init__(workspace, PicturePicker(workspace))

    def show_details(self, case: Case, result: Explanation, rule: Conditions) -> Sections:
        if not result.conditions and result.status in ("certified", "estimated"):
            with st.container(horizontal=True):
                for fill in (fill for fill in FILLS if fill != st.session_state.get("hide", fill)):
                    change = ({"hide": fill},)
                    st.button(f"Hide with {fill}", on_click=st.session_state.update, args=change)
        return super().show_details(case, result, rule)

    def edit_rule(self, case: Case, conditions: Conditions, key: str) -> Conditions:
        assert isinstance(case.view, PictureView)
        return edit_superpixels(case.view, conditions, key)


def _choose_superpixels() -> dict[str, Any]:
    """Options for `ImageExplainer`."""
    fill = st.sidebar.selectbox(
        "Hide superpixels with",
        [AUTO, *FILLS],
        help="“mean” is each superpixel's own mean colour. “auto” is that, unless the prediction "
        "survives it everywhere and another fill ends it.",
        key="hide",
        bind="query-params",
    )
    with st.sidebar.expander("Superpixels"):
        segmenter = st.selectbox("Cut by", SEGMENTERS, key="segmenter", bind="query-params")
        segments = st.number_input(
            "About how many", 2, 100, DEFAULT_SEGMENTS, step=5, key="segments", bind="query-params"
        )
    return {"segmenter": segmenter, "segments": segments, "fill": fill}
