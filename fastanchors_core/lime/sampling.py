"""Drawing samples around a row, and having the model score them."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from fastanchors_core.domains.tabular.conditions import ColumnName, Row
from fastanchors_core.domains.tabular.dictionary import Dictionary
from fastanchors_core.domains.tabular.predictions import identifier_places
from fastanchors_core.domains.tabular.table import Table
from fastanchors_core.errors import FastAnchorsError
from fastanchors_core.lime.bins import Bins
from fastanchors_core.models.matching import matched_to
from fastanchors_core.models.predictor import ClassNames
from fastanchors_core.models.scorer import Scorer
from fastanchors_core.support.frames import as_pandas
from fastanchors_core.types import BoolArray, FloatArray

_TRIAL_ROWS = 50


@dataclass(frozen=True)
class Draw:
    """One repeat's samples. Sample 0 is the row. Nothing here depends on a kernel."""

    differs: BoolArray  # per sample and column: whether it left the row's bin
    scores: FloatArray  # per sample and class


class Sampler:
    """One model and its reference rows. Columns that only name rows keep the row's own value."""

    def __init__(
        self,
        model: Any,
        data: Any,
        categorical: Iterable[ColumnName] | None = None,
        class_names: ClassNames | None = None,
        columns: Dictionary | None = None,
    ) -> None:
        table = self.table = Table(data, categorical, columns)
        trial = table.codes[np.resize(np.arange(len(table)), _TRIAL_ROWS)]
        matched = matched_to(model, None if sparse.issparse(data) else as_pandas(data), table.form)
        self.scorer = Scorer(matched, class_names, lambda: table.decode(trial))
        named = identifier_places(table, lambda batch: self.scorer(batch).round(9))
        self.identifiers = [table.names[place] for place in named]
        self.bins = {p: Bins(column) for p, column in enumerate(table.columns) if p not in named}
        self.names = [table.names[place] for place in self.bins]
        if all(bins.is_constant for bins in self.bins.values()):
            raise FastAnchorsError(
                "LIME has nothing to vary: every column of the data is constant, or only names "
                "rows. Give it rows that differ."
            )

    def draw(self, row: Row, count: int, rng: np.random.Generator) -> Draw:
        """The row and `count` − 1 samples, scored in one model call."""
        batch, differs = self.samples(row, count, rng)
        return Draw(differs, self.scorer(batch))

    def samples(self, row: Row, count: int, rng: np.random.Generator) -> tuple[Any, BoolArray]:
        """A batch for the model, and where it differs. Each column is drawn on its own."""
        table = self.table
        own, natives = table.encode([row])
        codes = np.asfortranarray(np.tile(own, (count, 1)))
        differs = np.zeros((count, len(self.bins)), dtype=bool)
        numbers = {}
        for number, (place, bins) in enumerate(self.bins.items()):
            drawn = table.columns[place].codes[rng.integers(len(table), size=count - 1)]
            codes[1:, place], differs[1:, number] = drawn, bins.differs(drawn, row[place])
            numbers[place] = bins.spread(drawn, rng)
        columns = dict(table.frame(codes, natives).items())
        for place, values in numbers.items():
            if values is not None:
                columns[table.names[place]] = _after_first(columns[table.names[place]], values)
        return table.as_batch(pd.DataFrame(columns, copy=False)), differs


def _after_first(column: "pd.Series[Any]", values: FloatArray) -> Any:
    """The column's first cell and then the values, in the column's own dtype."""
    if isinstance(column.dtype, np.dtype):
        return np.concatenate([column.to_numpy()[:1], values.astype(column.dtype)])
    return pd.concat([column[:1], pd.Series(values).astype(column.dtype)], ignore_index=True)
