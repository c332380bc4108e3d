"""Telling models apart: by a hash of the fitted state, by noticing a refit, and by name.

A pickle's bytes will not do as a hash: they depend on object identity, on set order and on the
padding inside scikit-learn's tree nodes. So its state is walked and hashed by value.
"""

import hashlib
import inspect
import sys
import types
import zlib
from collections.abc import Iterator
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from fastanchors_core.errors import FastAnchorsError
from fastanchors_core.support.frames import without_tensors

# Only these libraries' objects are known to answer from their stored state alone. A user's
# function or class may read a global, a file or a server, which no hash would notice.
_SELF_CONTAINED = frozenset(
    {"builtins", "collections", "copyreg", "datetime", "functools", "zoneinfo"}
    | {"numpy", "scipy", "pandas", "sklearn", "_loss", "imblearn"}
    | {"xgboost", "lightgbm", "catboost"}
)
_OUR_WRAPPERS = tuple(
    f"fastanchors_core.models.{name}" for name in ("adapting", "thresholded", "onnx", "mlflow")
)
_NETWORK_LIBRARIES = ("torch.nn.", "torchvision.", "timm.", "transformers.")
# State that differs between runs or machines and cannot change an answer.
_INCIDENTAL = frozenset(
    {
        "_sklearn_version",
        "n_jobs",
        "verbose",
        "_optimizer",
        "_folder",
        "_stop_words_id",
        "_random_state",
        "_feature_subsample_rng",
    }
    | {"loss_", "loss_curve_", "best_loss_"}
)
_MOST_WEIGHTS = 50_000  # a larger array would take longer to check than a look-up in a bank


def parts_of(model: Any) -> Iterator[tuple[Any, Any]]:
    """Each object inside the model, with the object whose attribute holds it."""
    seen: set[tuple[int, int]] = set()
    waiting: list[tuple[Any, Any]] = [(model, None)]
    while waiting:
        value, owner = waiting.pop()
        if isinstance(value, str | int | float | type) or (id(value), id(owner)) in seen:
            continue
        seen.add((id(value), id(owner)))
        if isinstance(value, dict):
            waiting += [(inner, owner) for inner in value.values()]
        elif isinstance(value, list | tuple):
            waiting += [(inner, owner) for inner in value]
        elif isinstance(value, np.ndarray):
            waiting += [(inner, owner) for inner in value.flat] if value.dtype == object else []
        elif not callable(value) or hasattr(value, "predict"):
            yield value, owner
            waiting += [(inner, value) for inner in getattr(value, "__dict__", {}).values()]


class _OpaqueError(Exception):
    """The model holds something whose behaviour a hash cannot vouch for."""


def fingerprint(model: Any) -> str | None:
    """The model's hash, or None if its answers may depend on more than its state."""
    try:
        return _digest(model).hex()
    except (_OpaqueError, RecursionError):
        return None


def _digest(value: Any) -> bytes:
    kind = type(value)
    summary = hashlib.sha256(kind.__name__.encode())
    if isinstance(value, bytes | bytearray):
        summary.update(value)
    elif value is None or kind in (bool, int, float, complex, str, slice, range):
        summary.update(repr(value).encode())
    elif isinstance(value, np.ndarray | np.generic) and _is_plain(value.dtype):
        summary.update(f"{value.dtype.str}{value.shape}".encode())
        summary.update(value.tobytes())
    else:
        for part in _parts(value):
            summary.update(_digest(part))
    return summary.digest()


def _is_plain(dtype: np.dtype[Any]) -> bool:
    return not dtype.hasobject and dtype.names is None


def _parts(value: Any) -> Any:
    """The smaller values that make up this one."""
    if isinstance(value, np.ndarray | np.void):
        return [value[name] for name in value.dtype.names] if value.dtype.names else value.tolist()
    if isinstance(value, pd.Index):
        return value.tolist()
    if isinstance(value, list | tuple):
        return value
    if isinstance(value, set | frozenset):
        return sorted(map(_digest, value))
    if isinstance(value, dict):
        return sorted(map(_digest, value.items()))
    if isinstance(value, types.MethodType):
        return value.__self__, value.__name__
    if isinstance(value, np.ufunc):
        # One made by `np.frompyfunc` runs a user's code, under a name that says nothing of it.
        if all(getattr(home, value.__name__, None) is not value for home in (np, special)):
            raise _OpaqueError
        return (value.__name__,)
    if isinstance(value, type) or (callable(value) and hasattr(value, "__qualname__")):
        return (_library_name(value),)
    return _network_parts(value) if _is_module(value) else _state(value)


def _is_module(value: Any) -> bool:
    return any(kind.__module__ == "torch.nn.modules.module" for kind in type(value).__mro__)


def _network_parts(network: Any) -> Iterator[Any]:
    """Its layers, their settings and their weights. A user's own layer counts with its source."""
    import torch

    for name, layer in network.named_modules():
        kind, state = type(layer), {n: v for n, v in vars(layer).items() if n != "training"}
        if layer._forward_hooks or layer._forward_pre_hooks or "forward" in state:
            raise _OpaqueError
        own = {n: v for n, v in state.items() if n not in vars(torch.nn.Module())}
        yield name, kind.__qualname__
        if kind.__module__.startswith(_NETWORK_LIBRARIES):
            yield {
                n: v
                for n, v in own.items()
                if isinstance(v, int | float | tuple | str) and n[0] != "_" and n != "name_or_path"
            }
        else:
            yield _sources(kind), own
    for name, tensor in chain(network.named_parameters(), network.named_buffers()):
        yield name, without_tensors(tensor.detach())


def _sources(kind: type) -> list[str]:
    own = [one for one in kind.__mro__[:-1] if not one.__module__.startswith(_NETWORK_LIBRARIES)]
    if any(one.__module__.startswith("torch.") for one in own):  # its code is generated
        raise _OpaqueError
    try:
        return list(map(inspect.getsource, own))
    except (OSError, TypeError) as error:
        raise _OpaqueError from error


def _pipeline_parts(pipeline: Any) -> list[Any]:
    tokenizer, preparing = pipeline.tokenizer, pipeline.image_processor
    return [
        pipeline.model,
        pipeline.model.config.id2label,
        tokenizer and repr(sorted(tokenizer.get_vocab().items())),
        preparing and preparing.to_json_string(),
        repr(pipeline._preprocess_params),
    ]


def _library_name(named: Any) -> str:
    """The name of a library's own class or function. A user's wrapper may only borrow one."""
    _require_self_contained(getattr(named, "__module__", None) or "")
    found: Any = sys.modules.get(named.__module__)
    for part in named.__qualname__.split("."):
        found = getattr(found, part, None)
    if found is not named and found != named:
        raise _OpaqueError
    return str(named.__qualname__)


def _state(value: Any) -> Any:
    if type(value).__module__.startswith("transformers.pipelines"):
        return _pipeline_parts(value)
    _require_self_contained(type(value).__module__)
    if type(value).__module__ in _OUR_WRAPPERS and getattr(value, "runs_own_code", False):
        raise _OpaqueError
    if type(value).__module__.startswith("xgboost") and hasattr(value, "save_raw"):
        return (value.save_raw("ubj"),)  # its pickle also records the machine's thread count
    try:
        reduced = value.__reduce_ex__(4)
    except Exception as error:
        raise _OpaqueError from error
    if isinstance(reduced, str):
        return (reduced,)
    parts: list[Any] = [*reduced[1:5], None]
    arguments, state, *contents = parts
    if isinstance(state, dict):
        # A search tree over `_fit_X` adds nothing to it, and counts its queries.
        skipped = _INCIDENTAL | {"_tree"} if "_fit_X" in state else _INCIDENTAL
        state = {name: item for name, item in state.items() if name not in skipped}
    return arguments, state, *(list(items or ()) for items in contents)


def _require_self_contained(module: str | None) -> None:
    if (module or "").partition(".")[0] not in _SELF_CONTAINED and module not in _OUR_WRAPPERS:
        raise _OpaqueError


class FitWatch:
    """Hashes the model once, and again only when one of its attributes is replaced or edited."""

    def __init__(self, model: Any) -> None:
        self._model = model
        self.fingerprint = fingerprint(model)
        self._seen = _attributes(model) if self.fingerprint else []  # held, so their ids stay taken
        self._marks = list(map(_mark, self._seen))

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy of a model need not hash alike, so it is hashed anew."""
        return FitWatch, (self._model,)

    def check(self) -> None:
        """Raise if the model has changed. One that cannot be hashed cannot be watched."""
        if self.fingerprint is None:
            return
        now = _attributes(self._model)
        marks = list(map(_mark, now))
        if marks == self._marks:
            return
        if fingerprint(self._model) != self.fingerprint:
            raise FastAnchorsError(
                "The model was fitted again or changed after this explainer was made. "
                "Make a new explainer, and refresh any bank with it."
            )
        self._seen, self._marks = now, marks


def _mark(value: Any) -> Any:
    """Changes when the value is replaced or, for weights, edited in place."""
    if isinstance(value, list) and value and isinstance(value[0], np.ndarray):
        return list(map(_mark, value))
    if isinstance(value, np.ndarray) and value.dtype.kind == "f" and value.size <= _MOST_WEIGHTS:
        return zlib.crc32(value.tobytes())
    return id(value), getattr(value, "_version", None)  # a tensor counts its changes


def _attributes(model: Any) -> list[Any]:
    """The attributes of an estimator and of those that it wraps, but not of an ensemble's many."""
    if _is_module(owner := getattr(model, "__self__", model)):
        return [*owner.parameters(), *owner.buffers()]
    own = getattr(owner, "__dict__", {})
    inner = [step for _, step in own["steps"]] if isinstance(own.get("steps"), list) else []
    inner += [value for value in own.values() if hasattr(type(value), "fit") or _is_module(value)]
    return [*own.values(), *(value for part in inner for value in _attributes(part))]


def model_name(model: Any, model_id: str | None) -> str:
    """The user's or the hub's name for it, or else its class or function."""
    if model_id is not None:
        return str(model_id).partition("@")[0]
    model = getattr(model, "__self__", model)
    if hasattr(model, "wrapped_model"):
        return model_name(model.wrapped_model, None)
    steps = getattr(model, "steps", None)
    if isinstance(steps, list) and steps and isinstance(steps[-1], tuple):
        return f"{model_name(steps[-1][-1], None)} in a pipeline"
    return str(getattr(model, "__name__", type(model).__name__))
