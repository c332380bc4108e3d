"""A user's texts and text model as an explainer."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from fastanchors_core.domains.text.words import (
    MAX_CHARACTERS,
    MAX_WORDS,
    MOST_SINGLE_WORDS,
    words_of,
)
from fastanchors_core.errors import FastAnchorsError, each_or_error
from fastanchors_core.explainers.text import TextExplainer
from fastanchors_core.models.identity import model_name
from fastanchors_core.models.training import MODEL_TITLES, check_target, train_on_words
from fastanchors_core.readers.table.cells import ColumnHint
from fastanchors_core.readers.table.opening import TableFile
from fastanchors_core.support.spelling import as_labels
from fastanchors_core.types import ProgressCallback
from fastanchors_core.workspace.holding_out import accuracy_text, split
from fastanchors_core.workspace.plan import require_columns
from fastanchors_core.workspace.workspace import Workspace, unheard

_MOST_TRAINING_TEXTS = 50_000
_MOST_HELD_OUT = 400  # each has to be embedded, or read by a network
_TRIED_TEXTS = 8


def labelled_texts(
    file: TableFile, column: str, target: str | None
) -> tuple[list[str], "pd.Series[Any] | None"]:
    """One column's texts, and another's outcomes."""
    column, target = file.title_of(column), target and file.title_of(target)
    require_columns(file, [column], "The text column")
    require_columns(file, [target], "The target")
    if column == target:
        raise FastAnchorsError(f"{column!r} cannot hold both the texts and their labels.")
    frame = file.read({target or "": ColumnHint()}, ColumnHint("category")).frame(
        filter(None, [column, target])
    )
    outcomes = None if target is None else frame[target].convert_dtypes()
    return file.own_texts(column).where(frame[column].notna().to_numpy(), "").tolist(), outcomes


def own_texts(
    name: str,
    texts: list[str],
    outcomes: "pd.Series[Any] | None",
    model: Any,
    report: ProgressCallback = unheard,
    **options: Any,
) -> Workspace:
    """`model` is "rf", to train a forest, or a loaded one. `options` go to `TextExplainer`."""
    most = MOST_SINGLE_WORDS if options.get("units") == "words" else MAX_WORDS
    usable = [
        n for n, t in enumerate(texts) if len(t) <= MAX_CHARACTERS and 0 < len(words_of(t)) <= most
    ]
    if texts and not usable:
        raise FastAnchorsError(f"{name} has no text of 1 to {most:,} words.")
    note = (
        f"Banks leave out {len(texts) - len(usable):,} of {len(texts):,} texts: they have no "
        f"words, or over {most:,} words or {MAX_CHARACTERS:,} characters."
    )
    positions, accuracy = np.array(usable, dtype=int), ""
    given_outcomes, training = outcomes, None
    given_model = None if isinstance(model, str) else model
    if given_model is not None:
        explainer, held_out = TextExplainer(model, **options), split(positions)[1]
        _try_on(explainer, [texts[n] for n in usable[:_TRIED_TEXTS]])
        title = model_name(model, options.get("model_id") or getattr(model, "model_id", None))
        labels = list(getattr(model, "classes_", ()))
        outcomes = None if outcomes is None else as_labels(outcomes, labels)
        # Stars beside a model that says "positive" are no right or wrong answers.
        outcomes = outcomes if outcomes is not None and outcomes.isin(labels).any() else None
    elif outcomes is None:
        raise FastAnchorsError(
            "There are no labelled texts to train a forest on. Name a trained model, as in --model "
            "bert, or give a table with --data, --text-column and --target."
        )
    else:
        check_target(outcomes.iloc[positions])
        training, held_out = split(positions[outcomes.iloc[positions].notna()], outcomes)
        training = training[:_MOST_TRAINING_TEXTS]
        report(1, 3)
        trained = train_on_words([texts[n] for n in training], outcomes.iloc[training])
        report(2, 3)
        model, title = trained.pipeline, MODEL_TITLES["rf"]
        explainer = TextExplainer(model, class_names=trained.labels, **options)
        outcomes = as_labels(outcomes, list(map(str, trained.labels)))
        said = explainer.predict([texts[n] for n in held_out])
        accuracy = accuracy_text(said, outcomes.iloc[held_out], "text", unseen=True)
    return Workspace(
        domain="text",
        name=name,
        model=model,
        model_title=title,
        given_model=given_model,
        explainer=explainer,
        inputs=texts,
        held_out=held_out[:: max(1, -(-len(held_out) // _MOST_HELD_OUT))],
        outcomes=outcomes,
        accuracy=accuracy,
        notes=((note,) if len(usable) < len(texts) else ()),
        target=None if outcomes is None else str(outcomes.name),
        usable=usable,
        trained_on=training,
        unmatched_outcomes=given_outcomes if outcomes is None else None,
        with_model=partial(own_texts, name, texts, given_outcomes),
        options=options,
    )


def _try_on(explainer: TextExplainer, texts: list[str]) -> None:
    """Refuse a model that answers for none of the texts, such as a table's, while loading."""
    answers = list(each_or_error(explainer.predict, texts))
    errors = [answer for answer in answers if isinstance(answer, FastAnchorsError)]
    if errors and len(errors) == len(answers):
        raise errors[0]
