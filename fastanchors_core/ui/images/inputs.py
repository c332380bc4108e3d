"""Part 1 for pictures: one from the gallery, or an upload."""

from collections.abc import Callable, Hashable
from pathlib import Path

import streamlit as st

from fastanchors_core.demo import PicturesDemo
from fastanchors_core.demo.pictures import IMAGE_MODEL_TITLES
from fastanchors_core.domains.image.picture import Picture
from fastanchors_core.pixels import MAX_PIXELS, decode
from fastanchors_core.plots.pictures import PictureView
from fastanchors_core.types import Label, Pixels
from fastanchors_core.ui.domain_page import Case
from fastanchors_core.ui.parts.choosing import kept_upload
from fastanchors_core.ui.tasks import remembered

OPENING_PICTURE = "toucan"  # both HT and VT do visible work on it


class PicturePicker:
    """The gallery and the upload. `bench_key` differs with the model and the superpixels."""

    def __init__(self, demo: PicturesDemo, bench_key: str, hidden: str, segmenter: str) -> None:
        self._demo, self._bench_key, self._hidden = demo, bench_key, hidden
        self._segmenter = segmenter

    def pick(self) -> Case | None:
        """Draw the controls and return the picture that they point at."""
        bar = st.container(horizontal=True, vertical_alignment="bottom")
        source = bar.segmented_control(
            "Input",
            ["Gallery", "Upload"],
            default="Gallery",
            required=True,
            key="input",
            bind="query-params",
        )
        if source == "Upload":
            return self._upload()
        gallery = self._demo.gallery
        name = bar.selectbox(
            "Picture",
            list(gallery),
            index=list(gallery).index(OPENING_PICTURE),
            key="picture",
            bind="query-params",
            persist_state="page",
            width=150,
        )
        _show_gallery(gallery, name)
        return self._case(name, name, lambda: gallery[name], f"demo.gallery[{name!r}]")

    def _upload(self) -> Case | None:
        upload = kept_upload(
            f"A JPEG, PNG, WebP, GIF, BMP or TIFF file of up to {MAX_PIXELS // 10**6} megapixels",
            "picture-file",
        )
        if upload is None:
            return None
        name = upload.name
        return self._case(upload.file_id, name, lambda: decode(upload.getvalue(), name), repr(name))

    def _case(self, key: Hashable, name: str, read: Callable[[], Path | Pixels], code: str) -> Case:
        demo = self._demo

        def look() -> tuple[Picture, Label, float]:
            picture = Picture(*demo.explainer.view(read()))
            scores = demo.model.predict_proba([picture.pixels])[0]
            return picture, demo.model.classes_[scores.argmax()], float(scores.max())

        picture, label, score = remembered("picture", (self._bench_key, key), look)
        title = f"{IMAGE_MODEL_TITLES[demo.kind]} on a picture: {name}"
        view = PictureView(picture, self._hidden, self._segmenter)
        return Case((self._bench_key, key), title, picture.pixels, view, code, label, score, None)


def _show_gallery(gallery: dict[str, Path], chosen: str) -> None:
    """Each thumbnail lies under an unseen button, which the page's style stretches over it."""
    with st.container(horizontal=True, gap="xsmall"):
        for name, path in gallery.items():
            with st.container(width=64, key=f"thumbnail-{name}"):
                st.image(path.read_bytes())
                st.button(
                    name,
                    type="primary" if name == chosen else "secondary",
                    on_click=st.session_state.update,
                    args=({"picture": name},),
                )
