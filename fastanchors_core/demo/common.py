"""What the demos share: their split, and a cache whose failure costs only time."""

import hashlib
import inspect
from collections.abc import Callable, Collection
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from typing import Any, TypeVar

import joblib
import numpy as np
import pandas as pd

from fastanchors_core.bank.file_format import write_bank
from fastanchors_core.errors import FastAnchorsError, brief
from fastanchors_core.explainers.base import Explainer
from fastanchors_core.explainers.rule_bank import RuleBank
from fastanchors_core.models import training
from fastanchors_core.support.files import cache_folder, caching
from fastanchors_core.types import ProgressCallback

T = TypeVar("T")

_LIBRARIES = ("numpy", "pandas", "scikit-learn", "xgboost", "xgboost-cpu")
_TEST_SHARE = 0.2


def cached_model(name: str, train: Callable[[], T], made_from: str = "") -> T:
    """The model that these library versions and this training code made, trained if need be."""
    versions = [
        found.version for name_ in _LIBRARIES for found in metadata.distributions(name=name_)
    ]
    path = _cache_path(
        name, f"{made_from}{versions}{inspect.getsource(training)}".encode(), ".joblib"
    )
    with suppress(Exception):  # a damaged pickle can raise anything
        model: T = joblib.load(path)
        return model
    trained = train()
    caching(path, lambda file: joblib.dump(trained, file, compress=1))
    return trained


def current_bank(
    explainer: Explainer, shipped: Path, progress: bool | ProgressCallback
) -> RuleBank:
    """The shipped bank if it is certified for this model, else a refreshed copy, made once."""
    bank = RuleBank.load(shipped)
    if explainer.bank_mismatch(bank) is None:
        return bank
    path = refreshed_bank_path(shipped)
    with suppress(FastAnchorsError):
        refreshed = RuleBank.load(path)
        if explainer.bank_mismatch(refreshed) is None:
            return refreshed
    refreshed = explainer.refresh(bank, n_jobs=-1, progress=progress)
    cache_bank(refreshed, path)
    return refreshed


def cache_bank(bank: RuleBank, path: Path) -> None:
    """Save a bank that can be built again."""
    caching(path, lambda file: write_bank(bank, file))


def refreshed_bank_path(shipped: Path) -> Path:
    """Where the refreshed copy of a shipped bank is kept."""
    return _cache_path(f"{shipped.parent.name}-{shipped.stem}", shipped.read_bytes(), ".bank")


def _cache_path(name: str, made_from: bytes, suffix: str) -> Path:
    return cache_folder() / f"{name}-{hashlib.sha256(made_from).hexdigest()[:12]}{suffix}"


def check_demo_model(kind: str, offered: Collection[str], noun: str) -> None:
    """Refuse a kind that the demo does not have."""
    if kind not in offered:
        raise FastAnchorsError(
            f"The demo has no {noun} {brief(kind)}. Choose one of {', '.join(offered)}."
        )


def train_and_test(table: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Both parts, shuffled and numbered from 0."""
    # RandomState's stream is frozen, so the split is the same under every NumPy.
    order: Any = np.random.RandomState(0).permutation(len(table))
    test_size = round(_TEST_SHARE * len(table))
    shuffled = table.iloc[order]
    return shuffled[test_size:].reset_index(drop=True), shuffled[:test_size].reset_index(drop=True)
