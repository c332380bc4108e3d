"""Joining the batches of several searches into one call."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from itertools import chain, groupby
from typing import Any

import numpy as np
import pandas as pd

from fastanchors_core.search.driver import ForLeads
from fastanchors_core.types import IntArray


@dataclass(frozen=True)
class Coded:
    """A batch that is still codes. Making a DataFrame is slow, so many of these share one."""

    codes: IntArray
    decode: Callable[[IntArray], Any]
    kind: Hashable  # that of the decoded batch

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, some: slice) -> "Coded":
        return replace(self, codes=self.codes[some])


def decoded(batch: Any) -> Any:
    """The batch as the model takes it."""
    return batch.decode(batch.codes) if isinstance(batch, Coded) else batch


def batch_kind(batch: Any) -> Hashable:
    """Equal for batches that can be joined without changing a dtype or a shape."""
    if isinstance(batch, Coded):
        return batch.kind
    if isinstance(batch, ForLeads):
        return batch_kind(batch.batch), batch.label, batch.over_all
    if isinstance(batch, pd.DataFrame):
        # Categorical dtypes are equal whatever the order of their categories.
        return tuple((d, *getattr(d, "categories", ())) for d in batch.dtypes.tolist())
    if isinstance(batch, np.ndarray):
        return batch.dtype, batch.shape[1:]
    return list if isinstance(batch, list) else id(batch)


def joined(batches: Sequence[Any]) -> Any:
    """Batches of one kind as one."""
    if isinstance(batches[0], ForLeads):
        return replace(batches[0], batch=joined([one.batch for one in batches]))
    parts: list[Any] = []
    for decode, run in groupby(batches, lambda one: isinstance(one, Coded) and one.decode):
        some = list(run)
        parts += [decode(np.concatenate([one.codes for one in some]))] if decode else some
    if len(parts) == 1:
        return parts[0]
    if isinstance(parts[0], pd.DataFrame):
        return pd.concat(parts, ignore_index=True)
    return list(chain(*parts)) if isinstance(parts[0], list) else np.concatenate(parts)
