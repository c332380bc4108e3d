"""Draws table rows and their rules."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from fastanchors_core.domains.tabular import wording
from fastanchors_core.domains.tabular.column import is_missing
from fastanchors_core.domains.tabular.conditions import ColumnName, by_column, on_columns
from fastanchors_core.events import Borrowed, Match
from fastanchors_core.plots.markup import Html, badge, colour, join, quiet, table, tag
from fastanchors_core.types import Conditions


def shown(value: Any) -> str:
    """Any cell of a DataFrame as text."""
    if is_missing(value):
        return wording.cell_text(None)
    return (
        wording.cell_text(value) if type(value) in (str, float) else str(value).removesuffix(".0")
    )


class RowView:
    """One row. See `View` for each method."""

    noun = "row"
    feature = "column"
    lead = ""
    population = "rows"
    sampling = (
        "Each sample is a random real row. Where it breaks the rule, that value is replaced by "
        "one that meets it, so some combinations are unlikely in real life."
    )

    def __init__(self, row: Mapping[ColumnName, Any]) -> None:
        self._row = row

    def phrases(self, conditions: Conditions) -> list[str]:
        return wording.phrases(conditions)

    def draw(self, conditions: Conditions) -> Html:
        numbers = _numbers(conditions)
        rows = [
            (
                tag("span", "fa-in-rule", name),
                tag("span", f"fa-mark {colour(numbers[name])}", shown(value)),
                badge(numbers[name]),
            )
            if name in numbers
            else (name, shown(value), "")
            for name, value in self._row.items()
        ]
        return table(["Column", "Value", "Rule"], rows)

    def draw_borrowing(self, borrowed: Borrowed, fates: Mapping[int, str]) -> Html:
        sources = on_columns(match.source for match in borrowed.matches)
        numbers = _numbers(tuple(sources))
        prototype = f"Prototype {borrowed.prototype}"
        cells = [
            tag("div", "fa-head", heading)
            for heading in (
                "",
                join([tag("b", "", prototype), quiet(f" predicted {borrowed.prototype_label}")]),
                "",
                tag("b", "", "This row"),
            )
        ]
        for (name, value), theirs in zip(self._row.items(), borrowed.prototype_input, strict=True):
            here = [n for n, source in enumerate(sources) if source.column == name]
            cells.append(tag("div", "fa-in-rule" if here else "fa-quiet", name))
            if not here:
                cells += [tag("div", "", text) for text in (shown(theirs), "", shown(value))]
                continue
            matches, number = [borrowed.matches[n] for n in here], numbers[name]
            links = [
                tag("div", f"fa-link {'fa-dropped' * ('dropped' in fates[n])}", fates[n])
                for n in here
            ]
            cells += [
                _side(theirs, number, [match.source for match in matches]),
                tag("div", f"fa-links {colour(number)}", *links),
                _side(value, number, _targets(matches)),
            ]
        return tag("div", "fa-pairs", *cells)

    def draw_samples(self, batch: pd.DataFrame, conditions: Conditions) -> Html:
        numbers = _numbers(conditions)
        # The rule's columns come first, so they are in view however wide the table is.
        names = [*numbers, *(name for name in batch.columns if name not in numbers)]
        rows = [
            [
                tag("span", f"fa-mark {colour(numbers[name])}", shown(value))
                if name in numbers
                else shown(value)
                for name, value in zip(names, values, strict=True)
            ]
            for values in batch[names].itertuples(index=False)
        ]
        return table(names, rows, "fa-compact")


def _numbers(conditions: Conditions) -> dict[ColumnName, int]:
    return {name: number for number, name in enumerate(by_column(conditions))}


def _targets(matches: Sequence[Match]) -> list[Any]:
    return list(dict.fromkeys(match.target for match in matches if match.target))


def _side(value: Any, number: int, conditions: Sequence[Any]) -> Html:
    phrase = wording.phrases(conditions)[0] if conditions else "no condition"
    content = tag("div", "", tag("span", "", shown(value)), tag("b", "", badge(number), phrase))
    return tag("div", f"fa-side {colour(number)}", content)
