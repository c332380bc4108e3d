"""A model folder that MLflow saved. Loading it runs its code."""

import hashlib
import os
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from fastanchors_core.errors import FastAnchorsError
from fastanchors_core.models.adapting import Adapted, Feed
from fastanchors_core.models.identity import fingerprint
from fastanchors_core.models.libraries import stages_of
from fastanchors_core.support.extras import require_extra
from fastanchors_core.support.frames import as_pandas


def is_mlflow_folder(path: Path) -> bool:
    """By its description."""
    return (path / "MLmodel").is_file()


def open_mlflow_folder(folder: Path) -> Any:
    """The estimator itself where it is of a library that we know, which has scores and levels."""
    model, own = MlflowModel(folder), None
    with suppress(NotImplementedError):
        own = model.pyfunc.get_raw_model()
    if own is None or not fingerprint(own):
        model.runs_own_code = "onnx" not in model.pyfunc.metadata.flavors
        return model
    if not hasattr(own, "fit") and not hasattr(own, "save_model"):
        return model
    names, columns = model.feature_names_in_, stages_of(own)[0].columns()
    if names is None or columns in (names, [name.replace(" ", "_") for name in names]):
        return own
    return Signed(own, model.feeds)


class Signed(Adapted):
    """An estimator that needs its folder's signature to choose and order its columns."""

    def __init__(self, model: Any, feeds: dict[str, Feed]) -> None:
        stages = stages_of(model)
        is_unnamed = not any(stage.columns() for stage in stages)
        super().__init__(model, feeds, is_unnamed and stages[0].width() is not None)
        self.feature_names_in_ = list(feeds)

    def batch(self, rows: Any) -> Any:
        """An array has no names to go by."""
        return super().batch(as_pandas(rows)) if hasattr(rows, "columns") else rows


class MlflowModel:
    """Any flavour, through its `pyfunc`. The hash of the folder's files stands for its state."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder.resolve()
        self._digest = _digest(self._folder)
        self.runs_own_code = False  # which may read anything, so that it has no fingerprint

    def __getstate__(self) -> dict[str, Any]:
        return {name: vars(self)[name] for name in ("_folder", "_digest", "runs_own_code")}

    @property
    def __name__(self) -> str:
        return "MLflow model"

    @cached_property
    def pyfunc(self) -> Any:
        """Each process loads its own."""
        require_extra("mlflow", "An MLflow model")
        os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")
        import mlflow.pyfunc

        if _digest(self._folder) != self._digest:
            raise FastAnchorsError(f"{self._folder.name} has changed since it was loaded.")
        return mlflow.pyfunc.load_model(str(self._folder), suppress_warnings=True)

    @cached_property
    def feeds(self) -> dict[str, Feed]:
        """MLflow refuses whole numbers where its signature has floats, and the like."""
        schema = self.pyfunc.metadata.get_input_schema()
        if schema is None or schema.is_tensor_spec() or not schema.has_input_names():
            return {}
        dtypes = map(pd.api.types.pandas_dtype, schema.pandas_types())
        return {
            name: Feed(name, dtype=dtype if dtype.kind in "biuf" else None)
            for name, dtype in zip(schema.input_names(), dtypes, strict=True)
        }

    @property
    def feature_names_in_(self) -> list[str] | None:
        """Those of its signature."""
        return list(self.feeds) or None

    def predict(self, batch: Any) -> Any:
        """Its own answers."""
        if hasattr(batch, "columns") and self.feeds:
            rows = as_pandas(batch)
            batch = pd.DataFrame({name: feed.make(rows) for name, feed in self.feeds.items()})
        return self.pyfunc.predict(batch)


def _digest(folder: Path) -> str:
    summary = hashlib.sha256()
    for file in sorted(folder.rglob("*")):
        if file.is_file() and "__pycache__" not in file.parts:
            with file.open("rb") as opened:
                content = hashlib.file_digest(opened, "sha256").digest()
            summary.update(os.fsencode(file.relative_to(folder).as_posix()) + content)
    return summary.hexdigest()
