"""A model folder that MLflow saved. Loading it runs its code."""

import hashlib
import os
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from fastanchors_core.errors import FastAnchorsError
from fastanchors_core.models.adapting import Feed
from fastanchors_core.models.identity import fingerprint
from fastanchors_core.support.extras import require_extra


def is_mlflow_folder(path: Path) -> bool:
    """By its description."""
    return (path / "MLmodel").is_file()


def open_mlflow_folder(folder: Path) -> Any:
    """The estimator itself where it is of a library that we know, which has scores and levels."""
    model = MlflowModel(folder)
    with suppress(NotImplementedError):
        if hasattr(own := model.pyfunc.get_raw_model(), "fit") or hasattr(own, "save_model"):
            return own if fingerprint(own) else model
    return model


class MlflowModel:
    """Any flavour, through its `pyfunc`. The hash of the folder's files stands for its state."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder.resolve()
        self._digest = _digest(self._folder)

    def __getstate__(self) -> dict[str, Any]:
        return {"_folder": self._folder, "_digest": self._digest}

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
    def _feeds(self) -> dict[str, Feed]:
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
        return list(self._feeds) or None

    def predict(self, batch: Any) -> Any:
        """Its own answers."""
        if isinstance(batch, pd.DataFrame) and self._feeds:
            batch = pd.DataFrame({name: feed.make(batch) for name, feed in self._feeds.items()})
        return self.pyfunc.predict(batch)


def _digest(folder: Path) -> str:
    summary = hashlib.sha256()
    for file in sorted(folder.rglob("*")):
        if file.is_file() and "__pycache__" not in file.parts:
            with file.open("rb") as opened:
                content = hashlib.file_digest(opened, "sha256").digest()
            summary.update(os.fsencode(file.relative_to(folder).as_posix()) + content)
    return summary.hexdigest()
