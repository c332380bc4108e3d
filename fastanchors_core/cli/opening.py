"""What the flags of `explain` and `bank` name, whatever the kind of input."""

import argparse
import os
from pathlib import Path
from typing import Any

import joblib
import pandas as pd

from fastanchors_core.cli.image_sources import is_about_images, open_image_source
from fastanchors_core.cli.sources import Source, open_table_source
from fastanchors_core.cli.text_sources import is_about_text, open_text_source
from fastanchors_core.errors import FastAnchorsError

_MOST_NETWORKS = 4  # for texts and pictures each worker may load one, in about 1 GB


def open_source(arguments: argparse.Namespace) -> Source:
    """The explainer and its inputs."""
    if is_about_images(arguments):
        return open_image_source(arguments)
    arguments.model = arguments.model or "rf"
    if arguments.data is None and arguments.demo is None and arguments.text is None:
        raise FastAnchorsError("Name the inputs with --data FILE or --demo.")
    return (open_text_source if is_about_text(arguments) else open_table_source)(arguments)


def chosen_inputs(arguments: argparse.Namespace, source: Source) -> pd.DataFrame | list[Any]:
    """Those of `--inputs`, or else the source's own."""
    return source.read_inputs(arguments.inputs) if arguments.inputs else source.rows


def held_out(arguments: argparse.Namespace, source: Source) -> pd.DataFrame | list[Any]:
    """Inputs that the bank was not built from."""
    if not arguments.inputs and not arguments.demo:
        raise FastAnchorsError("Name inputs that the bank was not built from, with --inputs.")
    return chosen_inputs(arguments, source)


def workers(arguments: argparse.Namespace, source: Source) -> dict[str, Any]:
    """The options `n_jobs` and `scheduler`."""
    usual = min(joblib.cpu_count(), _MOST_NETWORKS) if isinstance(source.rows, list) else -1
    jobs = usual if arguments.jobs is None else arguments.jobs
    return {"n_jobs": jobs, "scheduler": arguments.scheduler}


def check_output(arguments: argparse.Namespace, *kept: str) -> None:
    """Find out before minutes of work, not after. `kept` names more flags not to overwrite."""
    path: Path = arguments.out
    for name in ("data", "model", "inputs", "columns", *kept):
        source = Path(getattr(arguments, name, None) or "")
        if source.is_file() and path.is_file() and path.samefile(source):
            raise FastAnchorsError(f"--out is {path}, which would overwrite --{name}.")
    folder = path.resolve().parent
    if path.is_dir() or not folder.is_dir() or not os.access(folder, os.W_OK):
        raise FastAnchorsError(f"--out is {path}, but must name a file in a writable folder.")
