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
from fastanchors_core.cli.inputs.tabular import tell
from fastanchors_core.demo.pictures import DEFAULT_IMAGE_MODEL, IMAGE_MODEL_NAMES, PicturesDemo
from fastanchors_core.errors import FastAnchorsError
from fastanchors_core.explainers.image import ImageExplainer
from fastanchors_core.models.image.classifier import ImageClassifier
from fastanchors_core.models.training import MODEL_TITLES
from fastanchors_core.readers.files import SUFFIXES, picture_files
from fastanchors_core.readers.models.opening import is_model_path, open_model
from fastanchors_core.workspace.demos import pictures_workspace
from fastanchors_core.workspace.image import own_pictures, picture_workspace
from fastanchors_core.workspace.workspace import Workspace

_NOT_FOR_PICTURES = ("target", "text", "id_column", *TABLE_FLAGS, *FILE_FLAGS, *TEXT_FLAGS)


def is_about_images(arguments: argparse.Namespace) -> bool:
    """Whether the flags name pictures. Flags for pictures alone are refused otherwise."""
    data = arguments.data
    if arguments.demo == "pictures" or arguments.image is not None:
        return True
    if data is not None and (data.is_dir() or data.suffix.lower() in SUFFIXES):
        return True
    refuse_flags(arguments, PICTURE_FLAGS, "is for pictures. Name one with --image")
    return False


def open_image_source(arguments: argparse.Namespace, reads_all: bool) -> Workspace:
    """Find the pictures and load the model. They stay paths unless all are needed."""
    name = arguments.model or DEFAULT_IMAGE_MODEL
    refuse_flags(arguments, _NOT_FOR_PICTURES, "does not go with pictures")
    wrong = [f"--model {name}"] if name in MODEL_TITLES else []
    wrong += [f"--demo {arguments.demo}"] if arguments.demo not in (None, "pictures") else []
    if wrong:
        raise FastAnchorsError(f"{wrong[0]} does not go with pictures.")
    files = picture_files(arguments.data) if arguments.data else []
    names = (*PICTURE_FLAGS, "encoder", "model_id")
    options: Any = {n: value for n in names if (value := getattr(arguments, n)) is not None}
    is_function = is_model_path(name) and not Path(name).is_file() and not arguments.demo
    if is_function:
        refuse_flags(arguments, ["model_output"], "does not go with a function")
        model = open_model(name, arguments.timeout)
    else:
        model = ImageClassifier(IMAGE_MODEL_NAMES.get(name, name), output=arguments.model_output)
    if arguments.demo:
        return pictures_workspace(
            PicturesDemo(name, model, ImageExplainer(model, **options)), options
        )
    data = arguments.data
    named = [(os.path.relpath(file, data) if file != data else file.name, file) for file in files]
    title = data.resolve().name if data else "The picture"
    if not (reads_all and files):
        return picture_workspace(title, named, model, options)
    own = own_pictures(title, named, model, **options)
    tell(own.notes)
    return own
