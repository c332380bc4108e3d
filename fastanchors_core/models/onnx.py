"""An ONNX file as a fitted estimator."""

from collections.abc import Iterator
from functools import cached_property
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.metaestimators import available_if

from fastanchors_core.errors import FastAnchorsError, brief, brief_list
from fastanchors_core.support.extras import require_extra
from fastanchors_core.support.frames import as_pandas
from fastanchors_core.support.spelling import matched_names

_DTYPES = {"float": "float32", "double": "float64", "string": "object"}


class OnnxModel:
    """It takes a table as one matrix or as an input per column, or a list of texts.

    Its first output is its answer. A second one beside labels holds the classes' scores.
    """

    def __init__(self, content: bytes) -> None:
        require_extra("onnx", "An ONNX model")
        import onnx

        self._content, graph = content, onnx.load_model_from_string(content).graph
        attributes = [
            (attribute.name, _values(attribute))
            for node in graph.node
            for attribute in node.attribute
            if attribute.name.startswith(("classlabels_", "cats_strings"))
        ]
        self._inputs, self._outputs = self._session.get_inputs(), self._session.get_outputs()
        self._check_inputs()
        # skl2onnx spells the gaps among an encoder's levels so, and an imputer's as "".
        has_nan = any("nan" in levels for name, levels in attributes if name == "cats_strings")
        self._gap = "nan" if has_nan else ""
        tensors = (one for one in graph.initializer if one.name == "classes")
        classes = [values for name, values in attributes if name != "cats_strings" and values]
        classes += [onnx.numpy_helper.to_array(one).tolist() for one in tensors]
        if classes:
            self.classes_ = np.array(classes[-1], dtype=object)
        if len(self._inputs) > 1:
            self.feature_names_in_ = [one.name for one in self._inputs]
        elif isinstance(width := (self._inputs[0].shape[1:] or [None])[0], int):
            self.n_features_in_ = width
        self.__name__ = "ONNX model"
        self.is_regressor = not classes and any("Regressor" in n.op_type for n in graph.node)

    def __reduce__(self) -> tuple[Any, ...]:
        return OnnxModel, (self._content,)

    @cached_property
    def _session(self) -> Any:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 4
        # A graph can name other files as its weights. An upload must find none.
        with TemporaryDirectory() as empty:
            folder = "session.model_external_initializers_file_folder_path"
            options.add_session_config_entry(folder, empty)
            return onnxruntime.InferenceSession(self._content, options, ["CPUExecutionProvider"])

    def _check_inputs(self) -> None:
        widths = [one.shape[1:] for one in self._inputs]
        is_by_column = all(width in ([], [1]) for width in widths)
        if not widths or not (is_by_column or [len(width) for width in widths] == [1]):
            taken = brief_list([f"{one.name} {one.shape}" for one in self._inputs])
            raise FastAnchorsError(
                f"The ONNX model takes {taken}, which is neither rows nor texts. Give a function "
                "that prepares those and runs it, as --model module:function."
            )

    def _feed(self, batch: Any) -> dict[str, Any]:
        batch = as_pandas(batch)
        if len(self._inputs) == 1:
            return {self._inputs[0].name: self._tensor(batch, self._inputs[0])}
        titles = batch.columns.tolist() if isinstance(batch, pd.DataFrame) else []
        sources = matched_names(self.feature_names_in_, titles)
        if lacking := [name for name in self.feature_names_in_ if name not in sources]:
            raise FastAnchorsError(f"The ONNX model needs the columns {brief_list(lacking)}.")
        return {one.name: self._tensor(batch[sources[one.name]], one) for one in self._inputs}

    def _tensor(self, values: Any, wanted: Any) -> Any:
        kind = wanted.type.removeprefix("tensor(").removesuffix(")")
        dtype = np.dtype(_DTYPES.get(kind, kind))
        if kind == "string":
            array = np.array(values, dtype=object)
            array[pd.isna(array)] = self._gap
        else:
            array = _numbers(values, dtype, wanted.name)
        return array.reshape(len(array), -1) if len(wanted.shape) == 2 else array.ravel()

    def _run(self, batch: Any, output: int) -> Iterator[Any]:
        feed, names, size = (
            self._feed(batch),
            [self._outputs[output].name],
            self._inputs[0].shape[:1],
        )
        if not (size and isinstance(size[0], int)):
            yield self._session.run(names, feed)[0]
            return
        # It was exported for batches of one size, so the last one is filled up.
        count = len(next(iter(feed.values())))
        for start in range(0, count, size[0]):
            rows = np.arange(start, start + size[0]) % count
            yield self._session.run(names, {n: v[rows] for n, v in feed.items()})[0][
                : count - start
            ]

    def predict(self, batch: Any) -> Any:
        """Labels, scores or numbers, as the graph gives them."""
        return np.concatenate(list(self._run(batch, 0)))

    @available_if(lambda self: hasattr(self, "classes_") and len(self._outputs) > 1)  # type: ignore[untyped-decorator]
    def predict_proba(self, batch: Any) -> Any:
        """A column per class."""
        parts = list(self._run(batch, 1))
        if isinstance(parts[0], list):  # a dict per row
            return np.array([[row[c] for c in self.classes_] for part in parts for row in part])
        return np.concatenate(parts)


def _values(attribute: Any) -> list[Any]:
    return [text.decode() for text in attribute.strings] or list(attribute.ints)


def _numbers(values: Any, dtype: np.dtype[Any], name: str) -> Any:
    try:
        with np.errstate(invalid="ignore"):
            array = np.asarray(values, dtype=dtype)
    except (TypeError, ValueError) as error:
        raise FastAnchorsError(
            f"The ONNX model takes {dtype} numbers in {brief(name)}, but the rows hold other "
            f"values ({error})."
        ) from error
    if dtype.kind != "f" and (array != np.asarray(values)).any():
        raise FastAnchorsError(f"The ONNX model takes only whole numbers in {brief(name)}.")
    return array
