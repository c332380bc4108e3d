"""The pictures and the image model that a command was pointed at."""

import argparse
import sys
from functools import partial
from pathlib import Path
from typing import Any

from fastanchors_core.cli.sources import Source
from fastanchors_core.demo.pictures import DEFAULT_IMAGE_MODEL, IMAGE_MODEL_NAMES, PicturesDemo
from fastanchors_core.errors import FastAnchorsError
from fastanchors_core.explainers.image import ImageExplainer
from fastanchors_core.models.image.classifier import ImageClassifier
from fastanchors_core.models.training import MODEL_TITLES
from fastanchors_core.readers.images import SUFFIXES, picture_files
from fastanchors_core.types import Pixels

_OWN_OPTIONS = ("segmenter", "segments", "fill")
_NOT_FOR_PICTURES = (
    "target",
    "categorical",
    "text",
    "text_column",
    "mask",
    "language_model",
    "labels",
    "prompt",
    "calibrate",
)


def is_about_images(arguments: argparse.Namespace) -> bool:
    """Whether the flags name pictures. Flags for pictures alone are refused otherwise."""
    data = arguments.data
    if arguments.demo == "pictures" or arguments.image is not None:
        return True
    if data is not None and (data.is_dir() or data.suffix.lower() in SUFFIXES):
        return True
    if given := [name for name in _OWN_OPTIONS if getattr(arguments, name) is not None]:
        raise FastAnchorsError(f"--{given[0]} is for pictures. Name one with --image.")
    return False


def open_image_source(arguments: argparse.Namespace) -> Source:
    """Find the pictures and load the model."""
    name = arguments.model or DEFAULT_IMAGE_MODEL
    wrong = [f"--{n.replace('_', '-')}" for n in _NOT_FOR_PICTURES if getattr(arguments, n)]
    wrong += [f"--model {name}"] * (name in MODEL_TITLES)
    wrong += [f"--demo {arguments.demo}"] * (arguments.demo not in (None, "pictures"))
    if wrong:
        raise FastAnchorsError(f"{wrong[0]} does not go with pictures.")
    files = picture_files(arguments.data) if arguments.data else []
    names = (*_OWN_OPTIONS, "encoder", "model_id")
    options: Any = {n: value for n in names if (value := getattr(arguments, n)) is not None}
    model = ImageClassifier(IMAGE_MODEL_NAMES.get(name, name))
    explainer = ImageExplainer(model, **options)
    if not arguments.demo:
        return Source(explainer, files, picture_files, partial(_readable, model, files))
    demo = PicturesDemo(name, model, explainer)
    bank = (lambda: None) if "encoder" in options else demo.bank
    return Source(
        explainer, list(demo.gallery.values()), picture_files, demo.training_pictures, bank
    )


def _readable(model: ImageClassifier, files: list[Path]) -> list[Pixels]:
    """One damaged file should not stop a build."""
    pictures = []
    for file in files:
        try:
            pictures.append(model.prepare(file))
        except FastAnchorsError as error:
            print(f"Left out {file}: {error}", file=sys.stderr)
    return pictures
