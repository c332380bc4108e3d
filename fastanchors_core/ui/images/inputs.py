"""The picture to explain: one from the gallery, or an upload."""

from collections.abc import Callable, Hashable
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import streamlit as st
from PIL import Image
from streamlit.delta_generator import DeltaGenerator

from fastanchors_core.demo import pictures
from fastanchors_core.domains.image.fills import FILLS
from fastanchors_core.domains.image.picture import Picture
from fastanchors_core.explainers.base import class_names_of
from fastanchors_core.explainers.image import ImageExplainer
from fastanchors_core.models.scorer import Score, top_score
from fastanchors_core.plots.views.image import PictureView
from fastanchors_core.support.pixels import MAX_PIXELS, decode
from fastanchors_core.support.shell import quoted
from fastanchors_core.types import Label
from fastanchors_core.ui.explain.protocol import Case
from fastanchors_core.ui.images.crop import Crop, choose_crop
from fastanchors_core.ui.runtime.desk import lasting
from fastanchors_core.ui.runtime.memory import remembered
from fastanchors_core.ui.widgets import choose_way, kept_upload, upload_place
from fastanchors_core.workspace.workspace import Workspace

OPENING_PICTURE = "squirrel"  # a head is lent to its head, and VT adds to that


class PicturePicker:
    """The gallery and the upload."""

    def __init__(self, source: Workspace) -> None:
        assert isinstance(source.explainer, ImageExplainer)
        self._source, self.explainer = source, source.explainer

    def pick(self) -> Case | None:
        """Draw the controls and return the picture that they point at."""
        bar, source = choose_way(["Gallery", "Upload"], key="input", bind="query-params")
        if source == "Upload":
            return self._upload(bar)
        if not self._source.is_demo:
            return self._choose_own(bar, self._source)
        gallery = pictures.gallery()
        name = bar.selectbox(
            "Picture",
            list(gallery),
            index=list(gallery).index(OPENING_PICTURE),
            key="picture",
            bind="query-params",
            width=140,
        )
        with bar:
            _show_gallery(gallery, name)
        return self._case(name, name, lambda: gallery[name], f"demo.gallery[{name!r}]")

    def _choose_own(self, bar: Any, own: Workspace) -> Case:
        assert own.ids is not None
        assert isinstance(own.inputs, list)
        names, inputs = own.ids.tolist(), own.inputs
        number = bar.selectbox(
            "Picture",
            range(len(names)),
            format_func=lambda n: f"{n + 1}. {names[n]}",
            width=320,
            **lasting(own, "picture"),
        )
        return self._case(number, names[number], lambda: inputs[number], self._code(names[number]))

    def _code(self, name: str) -> str:
        return repr(name) if self._source.is_demo else quoted(f"--image={name}")

    def _upload(self, bar: DeltaGenerator) -> Case | None:
        with upload_place(bar, "picture-file"):
            upload = kept_upload(
                f"JPEG, PNG, WebP, GIF, BMP or TIFF, up to {MAX_PIXELS // 10**6} megapixels",
                "picture-file",
            )
        if upload is None:
            return None
        name, source = upload.name, self._source
        read = cache(lambda: decode(upload.getvalue(), name))
        crop = remembered(
            "crop", (source.key, upload.file_id), lambda: Crop.of(read(), source.model)
        )
        box = choose_crop(bar, crop, f"crop-{upload.file_id}")
        if box is None:
            return self._case(upload.file_id, name, read, self._code(name))
        code = (
            f"ImageOps.exif_transpose(Image.open({name!r})).crop({box})" if source.is_demo else ""
        )
        case = self._case(
            (upload.file_id, box),
            f"{name}, cropped",
            lambda: Image.fromarray(read()).crop(box),
            code,
        )
        return replace(case, imports=("from PIL import Image, ImageOps",))

    def _case(self, key: Hashable, name: str, read: Callable[[], Any], code: str) -> Case:
        source, options = self._source, self._source.options

        def look() -> tuple[Picture, Label, Score | None, str]:
            picture = Picture(*self.explainer.view(read()))
            (label,) = self.explainer.predict([picture.pixels])
            score = top_score(
                source.model, picture.pixels[None], label, class_names_of(self.explainer)
            )
            return picture, label, score, self.explainer.fill_for(picture.pixels)

        picture, label, score, fill = remembered("picture", (source.key, key), look)
        title = f"{source.model_title} on a picture: {name}"
        hidden = FILLS.get(fill, "part of another picture")
        view = PictureView(picture, hidden, options.get("segmenter", "slic"))
        return Case((source.key, key), title, name, picture.pixels, view, code, label, score, None)


def _show_gallery(gallery: dict[str, Path], chosen: str) -> None:
    """Each thumbnail lies under an unseen button, which the page's style stretches over it."""
    with st.container(horizontal=True, gap="xxsmall", wrap=False, key="gallery"):
        for name, path in gallery.items():
            with st.container(width=56, key=f"thumbnail-{name}"):
                st.image(path.read_bytes())
                st.button(
                    name,
                    type="primary" if name == chosen else "secondary",
                    on_click=st.session_state.update,
                    args=({"picture": name},),
                )
