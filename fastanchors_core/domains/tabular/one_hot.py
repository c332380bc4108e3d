"""Between the columns that the model takes and the features that rules speak of.

Folding makes a one-hot group one column of levels, and a missing code a gap. Unfolding undoes it.
"""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from fastanchors_core.domains.tabular.dictionary import NO_LEVEL, ColumnName, ColumnSpec
from fastanchors_core.errors import FastAnchorsError, brief, brief_list
from fastanchors_core.support.text_columns import TEXT


class OneHotMap:
    """For one table and its dictionary."""

    def __init__(self, data: pd.DataFrame, specs: Mapping[ColumnName, ColumnSpec]) -> None:
        self.given_names: list[ColumnName] = [*data.columns.tolist()]
        self._dtypes: dict[Any, Any] = data.dtypes.to_dict()
        self._groups = {name: one.one_hot for name, one in specs.items() if one.one_hot}
        self._group_of = {c: name for name, levels in self._groups.items() for _, c in levels}
        self._check(specs)
        self._codes = {name: one.missing for name, one in specs.items() if one.missing}
        # What the model is sent for a gap: whatever marks most of the column's gaps.
        self._fillers = {name: _filler(data[name], codes) for name, codes in self._codes.items()}

    def _check(self, specs: Mapping[ColumnName, ColumnSpec]) -> None:
        members = [column for levels in self._groups.values() for _, column in levels]
        plain = [name for name in specs if name not in self._groups]
        problems = {
            "names {}, which the data lacks": [n for n in plain + members if n not in self._dtypes],
            "has {} in a one-hot group, and elsewhere too": [
                name for name in self._group_of if members.count(name) + (name in plain) > 1
            ],
            "gives a one-hot group the name of the column {}": [
                name for name in self._groups if name in self._dtypes
            ],
        }
        for problem, names in problems.items():
            if names:
                raise FastAnchorsError(
                    f"The column dictionary {problem.format(brief_list(names))}. The data's "
                    f"columns are {brief_list(self.given_names, 20)}."
                )

    def settings(self) -> list[Any]:
        """All that decides what the model is sent for given features."""
        return [*self._groups.items(), *((name, repr(v)) for name, v in self._fillers.items())]

    def fold(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Rows of the data as features."""
        frame = self.fold_groups(frame)
        if not self._codes:
            return frame
        frame = frame.copy(deep=False)
        for name, codes in self._codes.items():
            frame[name] = _with_gaps(frame[name], codes)
        return frame

    def fold_groups(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Only the one-hot groups, and only those whose columns are all there."""
        for name, levels in self._groups.items():
            members = [column for _, column in levels]
            if name not in frame and all(column in frame for column in members):
                place = int(frame.columns.isin(members).argmax())
                folded = _level_of(name, frame[members], [level for level, _ in levels])
                frame = frame.drop(columns=members).copy()
                frame.insert(place, name, folded)
        return frame

    def unfold(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Features as the data's own columns, in its order and dtypes."""
        if not self._groups and not self._codes:
            return frame
        columns: dict[Any, Any] = dict(frame.items())
        for name, levels in self._groups.items():
            known = pd.Index([*(level for level, _ in levels), NO_LEVEL])
            which, gaps = known.get_indexer(pd.Index(frame[name])), frame[name].isna()
            if len(odd := frame[name][(which < 0) & ~gaps]):
                raise FastAnchorsError(
                    f"{name!r} is {brief(odd.iloc[0])}, but its levels are {brief_list([*known])}."
                )
            for number, (_, column) in enumerate(levels):
                flags = pd.Series(which == number, frame.index, float).mask(gaps)
                columns[column] = _cast(flags, self._dtypes[column])
        for name, filler in self._fillers.items():
            values = frame[name].astype(object).where(frame[name].notna(), filler)
            columns[name] = _cast(values, self._dtypes[name])
        return pd.DataFrame({name: columns[name] for name in self.given_names})


def _filler(values: "pd.Series[Any]", codes: tuple[Any, ...]) -> Any:
    counts = {code: int(values.isin([code]).sum()) for code in codes}
    commonest = max(counts, key=counts.__getitem__)
    return commonest if counts[commonest] >= values.isna().sum() else np.nan


def _with_gaps(values: "pd.Series[Any]", codes: tuple[Any, ...]) -> "pd.Series[Any]":
    is_whole = isinstance(values.dtype, np.dtype) and values.dtype.kind in "iu"
    return (values.convert_dtypes() if is_whole else values).mask(values.isin(codes))


def _cast(values: "pd.Series[Any]", dtype: Any) -> "pd.Series[Any]":
    """In that dtype, if it can hold them."""
    with suppress(ValueError, TypeError):
        cast: pd.Series[Any] = values.astype(dtype)
        if dtype.kind not in "biu" or (cast.astype(float) == values.astype(float)).all():
            return cast
    return values.infer_objects()


def _level_of(name: ColumnName, flags: pd.DataFrame, levels: list[str]) -> "pd.Series[Any]":
    on, gaps = flags.isin([1]).to_numpy(bool), flags.isna().all(axis=1).to_numpy()
    is_sound = (flags.isin([0, 1]).all(axis=1).to_numpy() & (on.sum(axis=1) <= 1)) | gaps
    if not is_sound.all():
        row = flags.iloc[[int(is_sound.argmin())]]
        raise FastAnchorsError(
            f"In the one-hot group {name!r}, at most one column may be 1 and the others must be "
            f"0. But row {brief(row.index.tolist()[0])} has {brief(row.to_dict('records')[0])}."
        )
    which = np.where(on.any(axis=1), on.argmax(axis=1), len(levels))
    return pd.Series(np.array([*levels, NO_LEVEL])[which], flags.index, TEXT).mask(gaps)
