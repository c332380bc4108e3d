"""LIME for the rows of a table."""

from collections.abc import Iterable
from typing import Any

from fastanchors_core.domains.tabular.conditions import ColumnName
from fastanchors_core.domains.tabular.dictionary import Dictionary
from fastanchors_core.lime.kernel import Kernel
from fastanchors_core.lime.results import LimeExplanation, LimeStability
from fastanchors_core.lime.sampling import Sampler
from fastanchors_core.lime.study import REPEATS, SAMPLES, Study
from fastanchors_core.models.identity import FitWatch
from fastanchors_core.models.predictor import ClassNames
from fastanchors_core.settings import checked_count
from fastanchors_core.types import Label


class LimeExplainer:
    """Explains a class score by a weight per column.

    `model` is a fitted estimator with `predict_proba`, or a function from a DataFrame to class
    scores. The other arguments are those of `TabularExplainer`. The last row's samples are kept,
    so another metric, width or class for it costs no model call.
    """

    def __init__(
        self,
        model: Any,
        data: Any,
        categorical: Iterable[ColumnName] | None = None,
        *,
        columns: Dictionary | None = None,
        class_names: ClassNames | None = None,
        model_id: str | None = None,
    ) -> None:
        self._sampler = Sampler(model, data, categorical, class_names, columns)
        self._watch = FitWatch(model)
        self._model_id = None if model_id is None else str(model_id)
        self._last: tuple[object, Study] | None = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_last": None}

    def explain(
        self,
        row: Any,
        metric: str | float = "manhattan",
        kernel_width: float | None = None,
        *,
        seed: int = 0,
        label: Label | None = None,
        samples: int = SAMPLES,
        max_features: int | None = None,
    ) -> LimeExplanation:
        """Fit a linear model to the score of `label`, by default the predicted class.

        `metric` is "manhattan", "euclidean" or the k of an L_k distance. The width defaults to
        0.75·n^(1/k) for n columns.
        """
        kernel = Kernel.read(metric, kernel_width, len(self._sampler.names))
        return self._study(row, samples, seed).explain(kernel, label, max_features)

    def stability(
        self,
        row: Any,
        metric: str | float = "manhattan",
        kernel_width: float | None = None,
        *,
        repeats: int = REPEATS,
        seed: int = 0,
        label: Label | None = None,
        samples: int = SAMPLES,
        max_features: int | None = None,
    ) -> LimeStability:
        """Explain the row on `repeats` sets of samples. The first set is that of `explain`."""
        kernel = Kernel.read(metric, kernel_width, len(self._sampler.names))
        return self._study(row, samples, seed).stability(kernel, repeats, label, max_features)

    def _study(self, row: Any, samples: int, seed: int) -> Study:
        self._watch.check()
        cells, last = self._sampler.table.reader.row(row), self._last
        key = cells, checked_count("samples", samples, 1), checked_count("seed", seed, 0)
        if last is None or last[0] != key:
            last = self._last = key, Study(self._sampler, *key, self._model_id)
        return last[1]
