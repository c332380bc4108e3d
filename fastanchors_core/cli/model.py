"""`fastanchors errors`, `differences` and `glance`."""

import argparse
import json
from copy import copy
from dataclasses import replace
from pathlib import Path

import numpy as np

from fastanchors_core.cli.inputs.image import is_about_images
from fastanchors_core.cli.inputs.opening import check_output, open_source, write_page
from fastanchors_core.cli.inputs.tabular import more_rows
from fastanchors_core.cli.inputs.text import labelled_inputs
from fastanchors_core.errors import FastAnchorsError
from fastanchors_core.inspection.reports import Differences, Errors, Glance
from fastanchors_core.models.remote.model import is_address
from fastanchors_core.models.training import MODEL_TITLES
from fastanchors_core.readers.models.opening import open_model
from fastanchors_core.workspace.survey import Survey, unseen_positions, with_other_model
from fastanchors_core.workspace.workspace import Workspace


def errors(arguments: argparse.Namespace) -> None:
    """Print where the model is wrong."""
    (survey,) = _surveys(arguments, _opened(arguments))
    _give(arguments, survey.errors(True, max_rules=arguments.max_rules, delta=arguments.delta))


def differences(arguments: argparse.Namespace) -> None:
    """Print where two models disagree."""
    source = _opened(arguments)
    first, second = _surveys(arguments, source, _beside(arguments, source, arguments.other_model))
    goal = {"max_rules": arguments.max_rules, "delta": arguments.delta}
    _give(arguments, first.differences(second, True, **goal))


def glance(arguments: argparse.Namespace) -> None:
    """Print the few rules that cover most of each class."""
    (survey,) = _surveys(arguments, _opened(arguments))
    _give(arguments, survey.glance(True, max_rules=arguments.max_rules))


def changes_since(arguments: argparse.Namespace, source: Workspace) -> Differences:
    """From `--old-model` to the source's, for an audit."""
    _refuse_pictures(arguments)
    old, new = _surveys(
        arguments, _beside(arguments, source, arguments.old_model), _named(arguments, source)
    )
    return old.differences(new, True)


def _refuse_pictures(arguments: argparse.Namespace) -> None:
    if is_about_images(arguments):
        raise FastAnchorsError("This is for tables and texts, whose rules hold for many inputs.")


def _opened(arguments: argparse.Namespace) -> Workspace:
    _refuse_pictures(arguments)
    if arguments.out:
        check_output(arguments, "other_model")
    return _named(arguments, open_source(arguments))


def _without_address(model: str) -> str:
    """It may hold a key."""
    return "a service" if is_address(model) else model


def _beside(arguments: argparse.Namespace, source: Workspace, model: str) -> Workspace:
    """The same data and settings, with another model."""
    if source.domain == "tabular" and not (source.is_demo and model in MODEL_TITLES):
        loaded = model if model in MODEL_TITLES else open_model(model, arguments.timeout)
        return with_other_model(source, loaded, MODEL_TITLES.get(model, _without_address(model)))
    other = copy(arguments)
    other.model, other.model_id = model, None
    try:
        opened = _named(other, open_source(other))
    except FastAnchorsError as error:
        raise FastAnchorsError(
            f"The other model, {_without_address(model)}, cannot be used. {error}"
        ) from error
    if opened.name != source.name:
        raise FastAnchorsError(f"The other model is for {opened.name}, not {source.name}.")
    return opened


def _named(arguments: argparse.Namespace, source: Workspace) -> Workspace:
    """Two saved models are often of one kind, so they go by their files."""
    is_file = source.given_model is not None and Path(arguments.model).is_file()
    return replace(source, model_title=arguments.model) if is_file else source


def _surveys(arguments: argparse.Namespace, *sources: Workspace) -> list[Survey]:
    if not arguments.inputs:
        every = np.arange(len(sources[0].inputs))
        positions = every if arguments.all_rows else unseen_positions(*sources)
        return [Survey.of(source, positions) for source in sources]
    if sources[0].domain == "text":
        texts = labelled_inputs(arguments)
        return [Survey.of_file(source, texts) for source in sources]
    return [Survey.of_file(source, more_rows(arguments, source)) for source in sources]


def _give(arguments: argparse.Namespace, report: Errors | Differences | Glance) -> None:
    if arguments.out:
        write_page(arguments.out, report.to_html())
    print(json.dumps(report.to_dict()) if arguments.json else report)
