"""Draws table rows and their rules."""

from collections.abc import Collection, Mapping, Sequence
from itertools import chain
from typing import Any

import pandas as pd
from markupsafe import Markup

from fastanchors_core.domains.tabular import wording
from fastanchors_core.domains.tabular.column import is_missing
from fastanchors_core.domains.tabular.conditions import ColumnName, by_column, on_columns
from fastanchors_core.domains.tabular.dictionary import PLAIN
from fastanchors_core.domains.tabular.flips import Flip
from fastanchors_core.domains.tabular.table import Table
from fastanchors_core.events import Borrowed, Match
from fastanchors_core.plots.markup import badge, colour, join, quiet, table, tag
from fastanchors_core.plots.player import frames
from fastanchors_core.types import Conditions

NOT_STORED = "(not stored)"
MOST_COLUMNS_SHOWN = 32


def shown(value: Any) -> str:
    """Any cell of a DataFrame as text."""
    if is_missing(value):
        return wording.cell_text(None)
    if type(value) in (str, float):
        return wording.cell_text(value)
    return str(value).removesuffix(".0").removesuffix(" 00:00:00")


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

    def __init__(self, row: Mapping[ColumnName, Any], source: Table | None = None) -> None:
        self._row, self._source = row, source
        self._specs = source.specs if source else {}

    def phrases(self, conditions: Conditions) -> list[str]:
        return wording.phrases(conditions, self._specs)

    def title(self, name: ColumnName) -> str:
        """A column's label and unit."""
        spec = self._specs.get(name, PLAIN)
        return f"{spec.label or name}" + (f" ({spec.unit})" if spec.unit else "")

    def _names(self, first: Collection[ColumnName]) -> list[ColumnName]:
        """Every column or, of a wide table, those in `first` and a few more."""
        if len(self._row) <= MOST_COLUMNS_SHOWN:
            return list(self._row)
        others = [name for name in self._row if name not in first]
        return [*first, *others[: max(MOST_COLUMNS_SHOWN // 2 - len(first), 0)]]

    def _rest(self, names: Sequence[ColumnName]) -> Markup:
        hidden = len(self._row) - len(names)
        return quiet(f"and {hidden:,} more columns") if hidden else Markup("")

    def draw(self, conditions: Conditions) -> Markup:
        numbers = _numbers(conditions)
        names = self._names(numbers)
        rows = [self._marked(name, numbers) for name in names]
        return join([table(["Column", "Value"], rows, "fa-values"), self._rest(names)])

    def _marked(self, name: ColumnName, numbers: Mapping[ColumnName, int]) -> tuple[object, object]:
        """A column's title and the row's value."""
        title, value = self.title(name), shown(self._row[name])
        if name not in numbers:
            return title, value
        mark = tag("span", f"fa-mark {colour(numbers[name])}", badge(numbers[name]), value)
        return tag("span", "fa-in-rule", title), mark

    def _lender(self, borrowed: Borrowed) -> dict[ColumnName, Any]:
        lender = dict(zip(self._row, borrowed.prototype_input, strict=True))
        return lender | dict.fromkeys(borrowed.withheld, NOT_STORED)

    def _beside(self, borrowed: Borrowed, rules: Sequence[Conditions]) -> Markup:
        """All frames list the same columns, so that no line moves."""
        lent = _numbers(tuple(match.source for match in borrowed.matches))
        names = self._names(dict.fromkeys(chain(lent, *map(_numbers, rules))))
        theirs = {
            name: tag("span", "fa-lent" if name in lent else "fa-quiet", shown(value))
            for name, value in self._lender(borrowed).items()
            if name in names
        }
        header = ["Column", f"Prototype {borrowed.prototype} ({borrowed.prototype_label})"]

        def draw(rule: Conditions) -> Markup:
            marked = (self._marked(name, _numbers(rule)) for name in names)
            rows = [(title, theirs[n], own) for n, (title, own) in zip(names, marked, strict=True)]
            return join([table([*header, "This row"], rows, "fa-values"), self._rest(names)])

        return frames(rules, draw)

    def draw_borrowing(
        self, borrowed: Borrowed, fates: Mapping[int, str], rules: Sequence[Conditions] = ()
    ) -> Markup:
        if rules:
            return self._beside(borrowed, rules)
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
        names = self._names(numbers)
        lender = self._lender(borrowed)
        for name, value, theirs in ((n, self._row[n], lender[n]) for n in names):
            here = [n for n, source in enumerate(sources) if source.column == name]
            cells.append(tag("div", "fa-in-rule" if here else "fa-quiet", self.title(name)))
            if not here:
                cells += [tag("div", "", text) for text in (shown(theirs), "", shown(value))]
                continue
            matches, number = [borrowed.matches[n] for n in here], numbers[name]
            links = [
                tag("div", f"fa-link {('fa-dropped' if 'dropped' in fates[n] else '')}", fates[n])
                for n in here
            ]
            cells += [
                _side(theirs, number, self.phrases(tuple(match.source for match in matches))),
                tag("div", f"fa-links {colour(number)}", *links),
                _side(value, number, self.phrases(_targets(matches))),
            ]
        return join(
            [
                tag("div", "fa-scroll", tag("div", "fa-pairs fa-row-pairs", *cells)),
                self._rest(names),
            ]
        )

    def draw_samples(self, batch: pd.DataFrame, conditions: Conditions) -> Markup:
        numbers = _numbers(conditions)
        # The rule's columns come first, so they are in view however wide the table is.
        names = list(dict.fromkeys([*numbers, *self._names(numbers)]))
        batch = self._source.one_hot_map.fold(batch) if self._source else batch
        rows = [
            [
                tag("span", f"fa-mark {colour(numbers[name])}", shown(value))
                if name in numbers
                else shown(value)
                for name, value in zip(names, values, strict=True)
            ]
            for values in batch[names].itertuples(index=False)
        ]
        return table(list(map(self.title, names)), rows, "fa-compact")


def _numbers(conditions: Conditions) -> dict[ColumnName, int]:
    return {name: number for number, name in enumerate(by_column(conditions))}


def _targets(matches: Sequence[Match]) -> Conditions:
    return tuple(dict.fromkeys(match.target for match in matches if match.target))


def _side(value: Any, number: int, phrases: Sequence[str]) -> Markup:
    phrase = phrases[0] if phrases else "no condition"
    content = tag("div", "", tag("span", "", shown(value)), tag("b", "", badge(number), phrase))
    return tag("div", f"fa-side {colour(number)}", content)


def flips_table(
    flips: Sequence[Flip], row: Mapping[ColumnName, Any], view: RowView, conditions: Conditions
) -> Markup:
    """Each change, and whether the changed row would still meet the rule."""
    if not flips:
        return tag("p", "", "No change to a single column was found to flip it.")
    in_rule = by_column(conditions)
    rows = [
        [
            view.title(flip.column),
            join([quiet(shown(row[flip.column]), " → "), tag("b", "", shown(flip.value))]),
            flip.label,
            tag("b", "", "yes")
            if all(condition.holds(flip.value) for condition in in_rule.get(flip.column, []))
            else "no",
        ]
        for flip in flips
    ]
    return table(["Column", "Change", "Gives", "Still meets the rule"], rows)
