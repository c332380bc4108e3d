"""Setting some inputs aside, and saying how well a model does on them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from fastanchors_core.plots.words import counted, share
from fastanchors_core.types import IntArray, Label

_SHARE, _MOST_HELD_OUT, _FEWEST_TO_SPLIT = 0.2, 10_000, 10


def split(
    positions: IntArray, outcomes: "pd.Series[Any] | None" = None
) -> tuple[IntArray, IntArray]:
    """Those to train on, shuffled but with each class near the start, and those held out."""
    order = np.random.RandomState(0).permutation(positions)  # its stream is frozen
    if outcomes is not None:
        order = order[np.argsort(outcomes.iloc[order].duplicated().to_numpy(), kind="stable")]
    count = min(int(_SHARE * len(order)), _MOST_HELD_OUT) if len(order) >= _FEWEST_TO_SPLIT else 0
    return order[: len(order) - count], np.sort(order[len(order) - count :])


def accuracy_text(
    labels: Sequence[Label], truths: "pd.Series[Any]", noun: str, unseen: bool
) -> str:
    """The accuracy, beside that of always giving the commonest class."""
    known = truths.notna().to_numpy()
    if not known.any():
        return ""
    right = np.mean(np.array(labels, dtype=object)[known] == truths.to_numpy(object)[known])
    on = counted(int(known.sum()), f"held-out {noun}" if unseen else noun)
    seen = "" if unseen else ", which it may have been trained on"
    return (
        f"Right on {share(float(right))} of {on}{seen}. Always giving the commonest class would be "
        f"right on {share(truths.value_counts(normalize=True).max())}."
    )
