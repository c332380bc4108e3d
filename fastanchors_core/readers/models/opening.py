"""A model that the machine's own user names. Its code may run, so no visitor's word gets here."""

import importlib
import os
import re
import sys
from functools import reduce
from pathlib import Path
from typing import Any

from fastanchors_core.errors import FastAnchorsError, brief
from fastanchors_core.models.limiting import limited
from fastanchors_core.models.mlflow import is_mlflow_folder, open_mlflow_folder
from fastanchors_core.models.remote.model import TIMEOUT, HttpModel, is_address
from fastanchors_core.readers.files import read_bytes
from fastanchors_core.readers.models.formats import WeightsElsewhereError, read_model
from fastanchors_core.settings import checked_seconds

_IMPORT_PATH = re.compile(r"[^\W\d][\w.]*:[^\W\d][\w.]*")


def load_model(path: str | os.PathLike[str]) -> Any:
    """The model in a file or an MLflow folder. **A pickle and an MLflow folder run their code.**"""
    if not isinstance(path, str | os.PathLike):
        raise FastAnchorsError(f"path is {brief(path)}, but must name a file or a folder.")
    path = Path(path)
    _import_from_here()  # a pickle may name its author's own module
    if path.is_dir() or path.name == "MLmodel":
        return _mlflow(path if path.is_dir() else path.parent)
    try:
        return read_model(read_bytes(path), path.name, allow_pickle=True)
    except WeightsElsewhereError:
        return read_model(_with_weights(path), path.name, allow_pickle=False)


def _mlflow(folder: Path) -> Any:
    if not is_mlflow_folder(folder):
        raise FastAnchorsError(f"{folder} is a folder, but has no file MLmodel, as MLflow's do.")
    try:
        return open_mlflow_folder(folder)
    except FastAnchorsError:
        raise
    except Exception as error:
        raise FastAnchorsError(
            f"{folder} cannot be loaded as an MLflow model ({type(error).__name__}: {error})."
        ) from error


def _with_weights(path: Path) -> bytes:
    import onnx

    try:
        return bytes(onnx.load(path, format="protobuf").SerializeToString())
    except Exception as error:
        raise FastAnchorsError(
            f"{path.name} keeps its weights in another file, which cannot be read ({error})."
        ) from error


def is_model_path(given: str) -> bool:
    """Whether `open_model` is the way to this model."""
    if is_address(given) or _IMPORT_PATH.fullmatch(given):
        return True
    return Path(given).is_file() or is_mlflow_folder(Path(given))


def open_model(given: str, timeout: float | None = None) -> Any:
    """A path, an address or `module:function`. `timeout` is for each call of the last two."""
    if is_address(given):
        return HttpModel(given, timeout=TIMEOUT if timeout is None else timeout)
    if Path(given).exists():
        return load_model(given)
    if not _IMPORT_PATH.fullmatch(given):
        raise FastAnchorsError(
            f"The model {given!r} is neither a file, nor an address, nor module:function, nor one "
            "of rf, gbt, nn."
        )
    model = _imported(given)
    within = None if timeout is None else limited(model, checked_seconds(timeout))
    return model if within is None else within


def takes_timeout(given: str) -> bool:
    """Whether `open_model` can limit this model's calls."""
    if is_address(given):
        return True
    is_imported = _IMPORT_PATH.fullmatch(given) and not Path(given).exists()
    return bool(is_imported) and limited(_imported(given), TIMEOUT) is not None


def _imported(given: str) -> Any:
    module, _, name = given.partition(":")
    _import_from_here()
    try:
        return reduce(getattr, name.split("."), importlib.import_module(module))
    except Exception as error:
        raise FastAnchorsError(
            f"{given} cannot be imported ({type(error).__name__}: {error})."
        ) from error


def _import_from_here() -> None:
    if (here := str(Path.cwd())) not in sys.path:
        sys.path.insert(0, here)
