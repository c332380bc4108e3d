"""A user's pictures and image model as an explainer."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fastanchors_core.errors import FastAnchorsError
from fastanchors_core.explainers.image import ImageExplainer
from fastanchors_core.models.identity import model_name
from fastanchors_core.models.image.classifier import ImageClassifier
from fastanchors_core.support.pixels import decode, read_pixels
from fastanchors_core.types import Pixels, ProgressCallback
from fastanchors_core.workspace.holding_out import split
from fastanchors_core.workspace.workspace import Workspace, unheard

_MOST_HELD_OUT = 100  # each has to be embedded


def readable(
    model: Any, files: Sequence[tuple[str, Path | bytes]], report: ProgressCallback = unheard
) -> tuple[list[tuple[str, Pixels]], list[str]]:
    """Each picture as the model sees it, and a note on each file that cannot be read."""
    prepare = model.prepare if isinstance(model, ImageClassifier) else read_pixels
    pictures, notes = [], []
    for done, (name, file) in enumerate(files):
        report(done, len(files))
        try:
            pictures.append((name, prepare(file if isinstance(file, Path) else decode(file, name))))
        except FastAnchorsError as error:
            notes.append(f"Left out {name}: {error}")
    return pictures, notes


def own_pictures(
    name: str,
    files: Sequence[tuple[str, Path | bytes]],
    model: Any,
    report: ProgressCallback = unheard,
    **options: Any,
) -> Workspace:
    """`options` go to `ImageExplainer`."""
    pictures, notes = readable(model, files, report)
    if not pictures:
        raise FastAnchorsError(f"No picture can be read. {' '.join(notes[:3])}")
    own = picture_workspace(name, pictures, model, options)
    return replace(own, notes=tuple(notes), warnings=tuple(notes))


def picture_workspace(
    name: str, pictures: Sequence[tuple[str, Any]], model: Any, options: dict[str, Any]
) -> Workspace:
    """For named pictures, as pixels or as paths."""
    return Workspace(
        domain="image",
        name=name,
        model=model,
        given_model=model,
        model_title=model_name(
            model, options.get("model_id") or getattr(model, "model_id", None)
        ).rpartition("/")[2],
        explainer=ImageExplainer(model, **options),
        inputs=[pixels for _, pixels in pictures],
        held_out=split(np.arange(len(pictures)))[1][:_MOST_HELD_OUT],
        ids=pd.Series([title for title, _ in pictures]),
        options=options,
    )
