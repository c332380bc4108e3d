"""Batches as the JSON that scoring services take, and their answers as a model's."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from fastanchors_core.errors import FastAnchorsError, UnansweredError, brief, brief_list
from fastanchors_core.types import Json

_LABEL_NAME = re.compile(
    r"(?i)(output_|predicted_)?(labels?|class(es)?)|predict(ions?)?|decisions?"
)
_ERROR_NAME = re.compile(r"(?i)(errors?|exception)(_?(message|msg))?")
_DATATYPES = {"b": "BOOL", "i": "INT", "u": "UINT", "f": "FP"}


def _plain(values: Any, gap: Any) -> list[Any]:
    """A column, or a flat array. Python's own floats keep every digit, which `to_json` does not."""
    is_gap = pd.isna(values)
    if not is_gap.any():
        return list(values.tolist())
    cells = zip(values.tolist(), is_gap.tolist(), strict=True)
    return [gap if lacks else cell for cell, lacks in cells]


def as_json_value(value: Any) -> Any:
    """For the cells that JSON has no type for."""
    if isinstance(value, np.generic):
        return value.item()
    return value.isoformat() if hasattr(value, "isoformat") else str(value)


def has_gaps(batch: Any) -> bool:
    """Texts have none."""
    return not isinstance(batch, list) and bool(np.asarray(pd.isna(batch)).any())


def mlflow_request(batch: Any, gap: float | None = np.nan) -> Json:
    """For /invocations, which reads NaN. With null, a batch of gaps alone may lose its dtype."""
    if not isinstance(batch, pd.DataFrame):
        batch = np.where(pd.isna(batch), np.array(gap), batch) if has_gaps(batch) else batch
        return {"inputs": batch if isinstance(batch, list) else batch.tolist()}
    rows = zip(*(_plain(values, gap) for _, values in batch.items()), strict=True)
    return {"dataframe_split": {"columns": batch.columns.tolist(), "data": list(rows)}}


def mlflow_answers(body: Any) -> Any:
    """Labels or scores, as lists or as a table's records."""
    answers = body["predictions"] if isinstance(body, dict) else body
    if isinstance(answers, dict):
        return _chosen(answers)
    if not answers or not isinstance(answers[0], dict):
        return answers
    names = dict.fromkeys(name for row in answers for name in row)
    if {"label", "score"} <= names.keys() and not any(map(_ERROR_NAME.fullmatch, names)):
        return answers
    return _chosen({name: [dict(row).get(name) for row in answers] for name in names})


def _without_errors(outputs: dict[str, Any]) -> dict[str, Any]:
    """A complaint that comes with the status 200 is no class. A class of that name has scores."""
    kept = dict(outputs)
    for name in filter(_ERROR_NAME.fullmatch, outputs):
        said = np.array(outputs[name], dtype=object).ravel().tolist()
        if all(type(one) in (int, float) for one in said) and said and len(outputs) > 1:
            continue
        if complaint := next(filter(None, said), None):
            raise UnansweredError(f"The service answered with an error: {brief(complaint, 300)}")
        del kept[name]
    return kept


def _chosen(outputs: dict[str, Any]) -> Any:
    """The only output, or the one that holds labels, or else all as the scores of classes."""
    outputs = _without_errors(outputs)
    labels = [name for name in outputs if _LABEL_NAME.fullmatch(name)]
    if len(named := labels or list(outputs)) == 1:
        return outputs[named[0]]
    arrays = {name: np.asarray(values) for name, values in outputs.items()}
    if arrays and all(one.dtype.kind in "iuf" and one.size == len(one) for one in arrays.values()):
        scores = pd.DataFrame({name: one.ravel() for name, one in arrays.items()})
        if np.allclose(scores.sum(axis=1), 1, atol=1e-3):
            return scores
    raise FastAnchorsError(
        f"The service answers with the outputs {brief_list(list(outputs))}, and none is plainly "
        "its decision. Have it return one output, or call that one label."
    )


def _datatype(dtype: Any) -> str:
    own = getattr(dtype, "numpy_dtype", dtype)  # pandas' nullable numbers have one
    kind = _DATATYPES.get(own.kind, "BYTES")
    return kind if kind in ("BOOL", "BYTES") else f"{kind}{8 * own.itemsize}"


def _tensor(name: str, values: Any, shape: list[int], declared: Json) -> Json:
    datatype, data = declared.get("datatype") or _datatype(values.dtype), _plain(values, None)
    if "INT" in datatype and any(cell is None or isinstance(cell, float) for cell in data):
        datatype = "FP64"  # it is for the service to refuse a gap or a fraction, not to cut it off
    tensor = {"name": name, "shape": shape, "datatype": datatype, "data": data}
    if datatype != "BYTES":
        return tensor
    # MLServer leaves text as bytes unless it is told. Other servers ignore this.
    return tensor | {"parameters": {"content_type": "str"}} | {"data": _texts(data)}


def _texts(cells: list[Any]) -> list[Any]:
    return [c if c is None or isinstance(c, str) else str(as_json_value(c)) for c in cells]


def takes_columns(declared: list[Json]) -> bool:
    """Whether a model's metadata lists an input per column, and not one for whole rows."""
    return len(declared) > 1


def inference_request(batch: Any, declared: list[Json]) -> Json:
    """For the Open Inference Protocol, given the inputs that the model's metadata lists."""
    if isinstance(batch, pd.DataFrame) and len(declared) != 1:
        about = {one["name"]: one for one in declared}
        tensors = [
            _tensor(str(name), values, _shape(len(batch), own), own)
            for name, values in batch.items()
            for own in [about.get(name, {})]
        ]
        return {"inputs": tensors, "parameters": {"content_type": "pd"}}
    if takes_columns(declared):
        raise FastAnchorsError(
            f"The service takes the columns {brief_list([one['name'] for one in declared])}. "
            "Give it a table with those names."
        )
    own = declared[0] if declared else {}
    array = np.array(batch, dtype=object) if isinstance(batch, list) else np.asarray(batch)
    shape = list(array.shape) if array.ndim > 1 else _shape(len(array), own)
    return {"inputs": [_tensor(own.get("name", "input-0"), array.ravel(), shape, own)]}


def _shape(count: int, declared: Json) -> list[int]:
    return [count, 1] if len(declared.get("shape", ())) == 2 else [count]


def inference_answers(body: Any) -> Any:
    """Its tensors come flat, with their shapes."""
    outputs = {one["name"]: np.reshape(one["data"], one["shape"]) for one in body["outputs"]}
    return _chosen(outputs)


def read_answers(read: Callable[[Any], Any], body: Any, count: int) -> Any:
    """One answer per input, or else an error that shows what came."""
    try:
        answers = read(body)
        size = len(answers) if not isinstance(answers, str) else None
    except (KeyError, TypeError, ValueError):
        size = None
    if size is None:
        raise FastAnchorsError(f"The service's answer holds no predictions: {brief(body, 200)}")
    if size != count:
        raise FastAnchorsError(f"The service gave {size:,} predictions for {count:,} inputs.")
    return answers
