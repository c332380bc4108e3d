"""Any classifier as "batch -> labels", with its answers checked."""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from numbers import Real
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from scipy import special

from fastanchors_core.errors import FastAnchorsError, ModelDownError, brief, brief_list
from fastanchors_core.models.batches import batch_kind, decoded, joined
from fastanchors_core.models.libraries import (
    classes_of,
    follows_its_scores,
    gives_numbers,
    has_several_outputs,
    prediction_call,
)
from fastanchors_core.search.driver import ForLeads
from fastanchors_core.settings import checked_count
from fastanchors_core.support.spelling import name_key
from fastanchors_core.types import FloatArray, Label

Labels: TypeAlias = np.ndarray[Any, Any]
ClassNames: TypeAlias = Sequence[str] | Mapping[Any, str]

_NEEDS_CLASSES = (
    "Anchors explain a class, so give a threshold or a band: in Python `Thresholded(model, 0.5)` "
    "or `Thresholded(model, band=(180, 220))`, and on the command line --threshold or --band."
)
_SCORING = "leanings", "predict_proba", "decision_function"
_ROWS_THAT_SHOW_PAIRS = 32
_ONE_OUTPUT = "Explain one output at a time, for example `lambda rows: model.predict(rows)[:, 0]`."


class Predictor:
    """Wraps an estimator with `predict`, or a callable, that returns labels or class scores."""

    batch_kind = staticmethod(batch_kind)
    joined = staticmethod(joined)

    def __init__(self, model: Any, class_names: ClassNames | None = None) -> None:
        call = getattr(model, "predict", model)
        if not callable(call) or isinstance(model, type):
            raise FastAnchorsError(
                f"The model is {brief(model)}, but must be a fitted estimator with `predict`, "
                "or a function from a batch of inputs to their labels. load_model opens a file."
            )
        owner = getattr(call, "__self__", model)
        if has_several_outputs(owner):
            raise FastAnchorsError(f"The model predicts several targets. {_ONE_OUTPUT}")
        if gives_numbers(owner):
            raise FastAnchorsError(
                f"The model is a regressor, or gives one probability per row. {_NEEDS_CLASSES}"
            )
        self._call = prediction_call(model)
        self._may_give_pairs = True
        # A slow model asks for small calls, so that progress shows and stopping is quick.
        self.batch_size: int | None = getattr(owner, "inputs_per_call", None)
        if self.batch_size is not None:
            self.batch_size = checked_count("The model's inputs_per_call", self.batch_size, 1)
        classes = classes_of(owner)
        self._classes = None if classes is None else np.asarray(classes, dtype=object)
        # Without its classes, nothing says which of a model's scores is whose.
        scoring = (getattr(owner, name, None) for name in _SCORING if classes is not None)
        self._scoring = next(map(prediction_call, filter(None, scoring)), None)
        # A user's own `predict` may not follow the scores. Without any, the output may hold some.
        self.has_scores = None if self._scoring is None else follows_its_scores(owner)
        self._names = self._names_by_label(class_names)
        _refuse_swapped_names(self.renamed, classes or list(self.renamed))

    @property
    def renamed(self) -> dict[Any, str]:
        """The model's own labels that are shown under another name."""
        return {label: name for label, name in (self._names or {}).items() if str(label) != name}

    @property
    def classes(self) -> list[Label] | None:
        """The model's own labels, if it says."""
        return None if self._classes is None else self._own_labels.tolist()

    @cached_property
    def _own_labels(self) -> Labels:
        return _plain_classes(self._classes)

    @property
    def class_names(self) -> dict[Any, str] | None:
        """The name that each label is reported under, if the user gave names."""
        return self._names

    def __call__(self, batch: Any) -> Labels:
        """One label per input, or for `ForLeads` one number."""
        batch, count, size = decoded(batch), len(batch), self.batch_size
        if size and count > size:
            return np.concatenate([self(batch[n : n + size]) for n in range(0, count, size)])
        if isinstance(batch, ForLeads):
            return self._leads(decoded(batch.batch), batch.label, batch.over_all)
        return self.labels_in(self.raw(batch), count)

    def labels_in(self, output: Any, count: int) -> Labels:
        """The labels in a raw output."""
        return self._named(self._labels(output, count))

    def _leads(self, batch: Any, label: Label, over_all: bool) -> FloatArray:
        """The label's log-odds against the best other, or their gap. Without scores, 1 or -1."""
        if (scores := self._own_scores(batch)) is not None:
            known = [(self._names or {}).get(one, one) for one in self.classes or ()]
            if label in known:
                return _lead(scores, known.index(label), over_all)
        output = self.raw(batch)
        is_best = self.labels_in(output, len(batch)) == label
        if (scored := labelled_scores(output)) is not None:
            best = np.array([max(scores.values()) for scores in scored]).clip(1e-9, 1 - 1e-9)
            return np.asarray(special.logit(np.where(is_best, best, 1 - best)))
        table = np.asarray(output)
        if (
            table.ndim == 2
            and table.shape[1] > 1
            and table.dtype.kind == "f"
            and not _are_flags(table)
        ):
            classes = self._best_classes(
                np.eye(table.shape[1]), getattr(output, "columns", self._classes)
            )
            if label in (known := [(self._names or {}).get(one, one) for one in classes.tolist()]):
                return _lead(table, known.index(label), over_all)
        return np.where(is_best, 1.0, -1.0)

    def _own_scores(self, batch: Any) -> FloatArray | None:
        """A column per class. Scores only steer, so where their method fails, labels will do."""
        if self._scoring is None or self._classes is None:
            return None
        try:
            scores = np.asarray(self._scoring(batch), dtype=float)
        except ModelDownError:
            raise
        except Exception:
            return None
        if scores.shape == (len(batch),):
            scores = np.column_stack([0 * scores, scores])  # a decision function of two classes
        return scores if scores.shape == (len(batch), len(self._classes)) else None

    def raw(self, batch: Any, call: Any = None) -> Any:
        """The model's own output, unchecked."""
        count = len(batch)
        try:
            return (call or self._call)(batch)
        except FastAnchorsError:
            raise
        except Exception as error:
            raise FastAnchorsError(
                f"The model raised {type(error).__name__} on a batch of {count} inputs: {error}"
            ) from error

    def score_labels(self, output: Any, count: int) -> list[Label]:
        """The class of each of the `count` columns in a raw output of scores."""
        classes = getattr(output, "columns", self._classes)
        labels: list[Label] = self._named(self._best_classes(np.eye(count), classes)).tolist()
        return labels

    def _named(self, labels: Labels) -> Labels:
        return labels if self._names is None else self._renamed(labels, self._names)

    def _labels(self, output: Any, count: int) -> Labels:
        if (scored := labelled_scores(output)) is not None:
            output = [max(scores, key=scores.__getitem__) for scores in scored]
        try:
            # A list of mixed labels must not be turned into text.
            is_list = isinstance(output, list) and output and np.ndim(output[0]) == 0
            answers = pd.Series(output).to_numpy() if is_list else np.asarray(output)
        except (ValueError, TypeError):
            answers = np.asarray(None)
        if answers.ndim not in (1, 2) or len(answers) != count or not answers.size:
            got = f"an array of shape {answers.shape}" if answers.ndim else brief(output)
            raise FastAnchorsError(
                f"The model returned {got} for {count} inputs. It must return one label, or one "
                "row of class scores, per input."
            )
        if answers.dtype.kind in "fO" and pd.isna(answers).any():
            raise FastAnchorsError(
                "The model returned NaN or None for some inputs. It must give each a label; "
                "check how it treats missing values."
            )
        if self._may_give_pairs and answers.shape[1:] == (2,) and answers.dtype.kind == "f":
            self._refuse_pairs(answers)
        if answers.ndim == 2 and answers.shape[1] > 1:
            return self._best_classes(answers, getattr(output, "columns", self._classes))
        return _plain_labels(answers.ravel())

    def _refuse_pairs(self, answers: FloatArray) -> None:
        """[class, confidence] is no row of scores. A batch of no such pairs ends the doubt."""
        are_whole = (answers == answers.round()).all(axis=0)
        are_shares = (answers.min(axis=0) >= 0) & (answers.max(axis=0) <= 1)
        self._may_give_pairs = bool((are_whole & are_shares[::-1]).any())
        if not self._may_give_pairs or are_whole.all():
            return
        classes, shares = answers.T if are_whole[0] else answers.T[::-1]
        # A few real scores can be whole too, as a fixed 0 or a saturated 1 is.
        is_clear = len(answers) >= _ROWS_THAT_SHOW_PAIRS or (
            np.ptp(classes) and shares.min() >= 0.5
        )
        if is_clear and np.abs(classes + shares - 1).max() > 0.02:
            raise FastAnchorsError(
                f"The model returned pairs such as {answers[0].tolist()}, which look like a class "
                "and its confidence. Return the class alone, or a score for each class."
            )

    def _best_classes(self, scores: Labels, classes: Any) -> Labels:
        are_flags = scores.dtype.kind in "biuf" and _are_flags(scores[0]) and _are_flags(scores)
        if scores.dtype.kind not in "biuf" or (are_flags and (scores.sum(axis=1) != 1).any()):
            raise FastAnchorsError(
                f"The model returned {scores.shape[1]} labels per input. {_ONE_OUTPUT}"
            )
        best = scores.argmax(axis=1)
        if classes is None or len(classes) != scores.shape[1]:
            return np.asarray(best)
        is_own = classes is self._classes
        return np.asarray((self._own_labels if is_own else _plain_classes(classes))[best])

    def _names_by_label(self, class_names: ClassNames | None) -> dict[Any, str] | None:
        if class_names is None:
            return None
        if isinstance(class_names, Mapping):
            return {label: str(name) for label, name in class_names.items()}
        if isinstance(class_names, str) or not np.iterable(class_names):
            raise FastAnchorsError(f"class_names is {brief(class_names)}, not a list or a dict.")
        names = [str(name) for name in class_names]
        if len(set(names)) < len(names):
            raise FastAnchorsError(f"class_names repeats a name: {brief_list(names)}.")
        labels = range(len(names)) if self._classes is None else self._classes.tolist()
        if len(labels) != len(names):
            raise FastAnchorsError(
                f"class_names has {len(names)} names, but the model has {len(labels)} classes."
            )
        return {name: name for name in names} | dict(zip(labels, names, strict=True))

    @staticmethod
    def _renamed(labels: Labels, names: dict[Any, str]) -> Labels:
        which, distinct = pd.factorize(labels)
        if unnamed := [label for label in distinct.tolist() if label not in names]:
            raise FastAnchorsError(
                f"The model answered {brief_list(unnamed)}, which class_names does not name. "
                "Pass a dict from each label to its name."
            )
        return np.array([names[label] for label in distinct.tolist()], dtype=object)[which]


def _are_flags(scores: Labels) -> bool:
    return bool(((scores == 0) | (scores == 1)).all())


def _lead(scores: FloatArray, column: int, over_all: bool) -> FloatArray:
    own, others = scores[:, column], np.delete(scores, column, axis=1)
    if scores.min() >= 0 and np.allclose(scores.sum(axis=1), 1, atol=1e-3):
        rival = others.sum(axis=1) if over_all else others.max(axis=1)
        lead = np.log((own + 1e-9) / (rival + 1e-9))
    else:
        lead = np.nan_to_num(own - others.max(axis=1)).clip(-1e9, 1e9)
    # A forest's votes often tie, and the first of the tied classes is then the label.
    return np.where((lead == 0) & (scores.argmax(axis=1) == column), 1e-9, lead)


def labelled_scores(output: Any) -> list[dict[Any, float]] | None:
    """Each input's scores by label, if it has one or several {"label": ..., "score": ...}."""
    if not isinstance(output, list | tuple) or not output:
        return None
    scored = []
    for answer in output:
        entries = answer if isinstance(answer, list | tuple) else [answer]
        if not entries or not all(map(_is_labelled_score, entries)):
            return None
        scored.append({entry["label"]: float(entry["score"]) for entry in entries})
    return scored


def _is_labelled_score(entry: Any) -> bool:
    if not isinstance(entry, Mapping) or not isinstance(entry.get("label"), str | Real):
        return False
    return isinstance(score := entry.get("score"), Real) and not math.isnan(score)


def _refuse_swapped_names(renamed: Mapping[Any, str], classes: list[Any]) -> None:
    """A class may not take the name of another. Numbers are only places, and may take any."""
    worded = [label for label in classes if isinstance(label, str | bool)]
    own = {name_key(label) for label in worded}
    for label, name in renamed.items():
        if name_key(name) in own and name_key(name) != name_key(label):
            raise FastAnchorsError(
                f"The class names call the model's {brief(label)} {brief(name)}, which is another "
                f"of its own classes. Leave the names out, or give them in its order: "
                f"{brief_list(classes)}."
            )


def _plain_classes(classes: Any) -> Labels:
    return _plain_labels(np.asarray(classes, dtype=object))


def _plain_labels(labels: Labels) -> Labels:
    """Labels that JSON can hold: text, booleans and whole numbers."""
    if labels.dtype.kind not in "biufU" and pd.api.types.infer_dtype(labels) != "string":
        labels = pd.Series([_plain_label(label) for label in labels]).to_numpy()
    if labels.dtype.kind == "f" and (fractions := labels[labels != np.round(labels)]).size:
        raise FastAnchorsError(
            f"The model returned one number per input, such as {fractions[0]:.4g}: a regression "
            f"or a probability. {_NEEDS_CLASSES}"
        )
    return labels


def _plain_label(label: Any) -> Label:
    if isinstance(label, Mapping):
        raise FastAnchorsError(
            f"The model answered {brief(label)}, which is no label. Return a label, a row of class "
            'scores, or {"label": ..., "score": ...} per input.'
        )
    if isinstance(label, np.number | np.bool_):
        label = label.item()
    return label if isinstance(label, str | int | float) else str(label)
