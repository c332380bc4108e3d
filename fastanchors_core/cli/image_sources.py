"""The pictures and the image model that a command was pointed at."""

import argparse
import os.path
from pathlib import Path
from typing import Any

from fastanchors_core.cli.flags import (
    FILE_FLAGS,
    PICTURE_FLAGS,
    TABLE_FLAGS,
    TEXT_FLAGS,
    refuse_flags,
)
from fastanchors_core.cli.sources import Source, tell
from fastanchors_core.demo.pictures import DEFAULT_IMAGE_MODEL, IMAGE_MODEL_NAMES, PicturesDemo
from fastanchors_core.errors import FastAnchorsError
from fastanchors_core.explainers.image import ImageExplainer
from fastanchors_core.models.image.classifier import ImageClassifier
from fastanchors_core.models.training import MODEL_TITLES
from fastanchors_core.own.loaded import Own
from fastanchors_core.own.pictures import own_pictures
from fastanchors_core.readers.images import SUFFIXES, picture_files
from fastanchors_core.readers.models import is_model_path, open_model

_NOT_FOR_PICTURES = ("target", "text", *TABLE_FLAGS, *FILE_FLAGS, *TEXT_FLAGS)


def is_about_images(arguments: argparse.Namespace) -> bool:
    """Whether the flags name pictures. Flags for pictures alone are refused otherwise."""
    data = arguments.data
    if arguments.demo == "pictures" or arguments.image is not None:
        return True
    if data is not None and (data.is_dir() or data.suffix.lower() in SUFFIXES):
        return True
    refuse_flags(arguments, PICTURE_FLAGS, "is for pictures. Name one with --image")
    return False


def open_image_source(arguments: argparse.Namespace) -> Source:
    """Find the pictures and load the model."""
    name = arguments.model or DEFAULT_IMAGE_MODEL
    refuse_flags(arguments, _NOT_FOR_PICTURES, "does not go with pictures")
    wrong = [f"--model {name}"] * (name in MODEL_TITLES)
    wrong += [f"--demo {arguments.demo}"] * (arguments.demo not in (None, "pictures"))
    if wrong:
        raise FastAnchorsError(f"{wrong[0]} does not go with pictures.")
    files = picture_files(arguments.data) if arguments.data else []
    names = (*PICTURE_FLAGS, "encoder", "model_id")
    options: Any = {n: value for n in names if (value := getattr(arguments, n)) is not None}
    is_function = is_model_path(name) and not Path(name).is_file() and not arguments.demo
    if is_function:
        refuse_flags(arguments, ["model_output"], "does not go with a function")
        model = open_model(name)
    else:
        model = ImageClassifier(IMAGE_MODEL_NAMES.get(name, name), output=arguments.model_output)
    explainer = ImageExplainer(model, **options)
    if arguments.demo:
        demo = PicturesDemo(name, model, explainer)
        bank = (lambda: None) if "encoder" in options else demo.bank
        gallery = list(demo.gallery.values())
        return Source(explainer, gallery, picture_files, demo.training_pictures, bank)

    def own() -> Own:
        """Every picture is read only when all are needed."""
        named = [
            (os.path.relpath(f, arguments.data) if f != arguments.data else f.name, f)
            for f in files
        ]
        loaded = own_pictures(arguments.data.resolve().name, named, model, **options)
        tell(loaded.notes)
        return loaded

    return Source(
        explainer, files, picture_files, lambda: list(own().inputs) if files else [], own=own
    )
