"""What the flags of `explain` and `bank` name, whatever the kind of input."""

import argparse
from pathlib import Path
from typing import Any

import joblib
import pandas as pd

from fastanchors_core.cli.inputs.image import is_about_images, open_image_source
from fastanchors_core.cli.inputs.tabular import open_table_source, table_rows
from fastanchors_core.cli.inputs.text import is_about_text, labelled_inputs, open_text_source
from fastanchors_core.errors import FastAnchorsError
from fastanchors_core.readers.files import picture_files
from fastanchors_core.support.files import check_writable, replacing
from fastanchors_core.workspace.workspace import Workspace

_MOST_NETWORKS = 4  # for texts and pictures each worker may load one, in about 1 GB
_FLAGS_OF_FILES = (
    "data",
    "model",
    "inputs",
    "columns",
    "image",
    "fill",
    "encoder",
    "language_model",
)
_CODE_SUFFIXES = (".py", ".pyc", ".pyd", ".so")
_RESULT_SUFFIXES = (".bank", ".csv", ".jsonl", ".parquet", ".html")


def open_source(arguments: argparse.Namespace, reads_all: bool = False) -> Workspace:
    """The model and its inputs. `reads_all` says that every picture in a folder is needed."""
    if is_about_images(arguments):
        return open_image_source(arguments, reads_all)
    arguments.model = arguments.model or "rf"
    if arguments.data is None and arguments.demo is None and arguments.text is None:
        raise FastAnchorsError("Name the inputs with --data FILE or --demo.")
    return (open_text_source if is_about_text(arguments) else open_table_source)(arguments)


def chosen_inputs(arguments: argparse.Namespace, source: Workspace) -> pd.DataFrame | list[Any]:
    """Those of `--inputs`, or else the source's own."""
    if source.domain == "tabular":
        return table_rows(arguments, source)
    if not arguments.inputs:
        return source.inputs
    return (
        labelled_inputs(arguments)[0]
        if source.domain == "text"
        else picture_files(arguments.inputs)
    )


def held_out(arguments: argparse.Namespace, source: Workspace) -> pd.DataFrame | list[Any]:
    """Inputs that the bank was not built from."""
    if not arguments.inputs and not arguments.demo:
        raise FastAnchorsError("Name inputs that the bank was not built from, with --inputs.")
    return chosen_inputs(arguments, source)


def workers(arguments: argparse.Namespace, source: Workspace) -> dict[str, Any]:
    """The options `n_jobs` and `scheduler`."""
    usual = min(joblib.cpu_count(), _MOST_NETWORKS) if isinstance(source.inputs, list) else -1
    jobs = usual if arguments.jobs is None else arguments.jobs
    return {"n_jobs": jobs, "scheduler": arguments.scheduler}


def check_output(arguments: argparse.Namespace, *kept: str, beside: Path | None = None) -> None:
    """Refuse an `--out` that the run reads. `kept` names more flags not to overwrite.

    `beside` is where the run keeps its unfinished work.
    """
    out: Path = arguments.out
    check_writable(out, beside)
    for name in (*_FLAGS_OF_FILES, *kept):
        given, flag = getattr(arguments, name, None), f"--{name.replace('_', '-')}"
        if not isinstance(given, str | Path):
            continue
        if _is_read(out, Path(given)):
            raise FastAnchorsError(f"--out is {out}, which would overwrite {flag}.")
        if beside and _is_read(beside, Path(given)):
            raise FastAnchorsError(
                f"--out is {out}, whose unfinished work goes to {beside}, which would overwrite "
                f"{flag}. Choose another name."
            )
    # A model may import any module, so no list of them can be had before it runs.
    if out.is_file() and out.resolve().suffix.lower() in _CODE_SUFFIXES:
        raise FastAnchorsError(
            f"--out is {out}, which would overwrite Python code that --model may use."
        )


def write_page(path: Path, page: str) -> None:
    """Save a report's HTML, whole or not at all."""
    try:
        with replacing(path) as file:
            file.write(page.encode(errors="replace"))
    except OSError as error:
        raise FastAnchorsError(f"{path} cannot be written: {error.strerror}.") from error


def _is_read(path: Path, source: Path) -> bool:
    """Whether it is that source, or a picture or a part of a model within that folder."""
    if not (path.exists() and source.exists()):
        return False
    is_within = path.is_file() and path.resolve().is_relative_to(source.resolve())
    return path.samefile(source) or (is_within and path.suffix.lower() not in _RESULT_SUFFIXES)
