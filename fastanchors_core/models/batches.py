"""Joining batches, so that several searches share a model call."""

from collections.abc import Hashable, Sequence
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd


def batch_kind(batch: Any) -> Hashable:
    """Equal for batches that can be joined without changing a dtype or a shape."""
    if isinstance(batch, pd.DataFrame):
        # Categorical dtypes are equal whatever the order of their categories.
        return tuple((d, *getattr(d, "categories", ())) for d in batch.dtypes.tolist())
    if isinstance(batch, np.ndarray):
        return batch.dtype, batch.shape[1:]
    return list if isinstance(batch, list) else id(batch)


def joined(batches: Sequence[Any]) -> Any:
    """Batches of one kind as one."""
    if len(batches) == 1:
        return batches[0]
    if isinstance(batches[0], pd.DataFrame):
        return pd.concat(batches, ignore_index=True)
    return list(chain(*batches)) if isinstance(batches[0], list) else np.concatenate(batches)
