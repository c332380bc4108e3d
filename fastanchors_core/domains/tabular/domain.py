"""Rows of a table, behind the `Domain` protocol."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from fastanchors_core.domains.protocol import Drawn, Reach, RealRule, ReusableRules
from fastanchors_core.domains.tabular import wording
from fastanchors_core.domains.tabular.column import Column
from fastanchors_core.domains.tabular.conditions import (
    SET_OPERATORS,
    Cell,
    ColumnCondition,
    Row,
    by_column,
    on_columns,
    read_rule,
)
from fastanchors_core.domains.tabular.leaning import Leaning
from fastanchors_core.domains.tabular.matcher import RuleMatcher
from fastanchors_core.domains.tabular.neighbourhood import RowNeighbourhood
from fastanchors_core.domains.tabular.predictions import ReferencePredictions
from fastanchors_core.domains.tabular.probes import RowProbes
from fastanchors_core.domains.tabular.real.search import RealRows
from fastanchors_core.domains.tabular.real.storing import rules_to_store, stored_rule
from fastanchors_core.domains.tabular.recourse.finder import WayFinder
from fastanchors_core.domains.tabular.similarity import Similarity
from fastanchors_core.errors import FastAnchorsError, brief_list
from fastanchors_core.search.guided.tuning import TABLE
from fastanchors_core.types import (
    OVERWRITTEN_ROWS,
    BoolArray,
    Condition,
    Conditions,
    FloatArray,
    Json,
    Label,
)

_DONORS = 8  # reference rows that are tried for the values which a bank withholds
_DISCRETE_VALUES = 30  # in a column with more, a new value between old ones is no news


class TabularDomain(ReusableRules):
    """One reference table and one model's answers on it. See `Domain` for each method."""

    name = "tabular"
    neighbourhood_name = OVERWRITTEN_ROWS
    tuning = TABLE

    def __init__(
        self, reference: ReferencePredictions, probes: RowProbes, real: RealRows, leaning: Leaning
    ) -> None:
        self.reference, self.probes, self.real, self.leaning = reference, probes, real, leaning
        self.reasons, self.ways = real.reasons, WayFinder(real, leaning)
        self.split_digest = real.split.digest
        self.table, self.width = reference.table, len(reference.table.columns)
        self.signature: Json = {
            "columns": [
                {"name": column.name, "kind": column.kind} for column in self.table.columns
            ],
            "withheld": [self.table.names[place] for place in sorted(reference.withheld)],
        }
        self.fingerprint = self.table.digest()
        self.answers_digest = reference.digest()
        self.wording = repr(self.table.specs)
        self.similarity = Similarity(reference)

    def read(self, x: Any) -> Row:
        return self.table.reader.row(x)

    def read_many(self, xs: Any) -> list[Row]:
        return self.table.rows() if xs is None else self.table.reader.rows(xs)

    def read_conditions(self, conditions: Any) -> Conditions:
        return tuple(map(self._fitted, read_rule(conditions)))

    def _fitted(self, condition: ColumnCondition) -> ColumnCondition:
        """The condition with its value in the column's own form."""
        column = self.table.columns[self.table.place_of(condition.column)]
        if condition.op in ("missing", "present"):
            return column.condition(condition.op)
        if condition.op in SET_OPERATORS:
            if column.kind != "category":
                raise FastAnchorsError(
                    f"{condition.op!r} is for categories, but {column.name!r} holds "
                    f"{column.kind}s. Use '<=' and '>'."
                )
            return column.condition(
                condition.op, column.in_order(set(map(column.read, condition.value)))
            )
        if condition.op != "==" and column.kind == "category":
            raise FastAnchorsError(
                f"{column.name!r} holds categories, which have no order here. "
                f"Use '==' or 'in' instead of {condition.op!r}."
            )
        value = column.read(condition.value)
        if value is None:
            raise FastAnchorsError(f"The condition on {column.name!r} needs a value, not NaN.")
        # Narrow floats may round a threshold up to one of their values, which then meets it.
        is_threshold = condition.op != "==" and type(condition.value) in (int, float)
        is_threshold = is_threshold and value <= condition.value
        return column.condition(condition.op, condition.value if is_threshold else value)

    def batches(self, items: Sequence[Row]) -> Iterator[tuple[list[int], Any]]:
        for positions in self.table.alike(items):
            yield positions, self.table.decode(*self.table.encode([items[p] for p in positions]))

    def identity(self, item: Row) -> str:
        return repr(self.to_record(item))

    def to_record(self, item: Row) -> list[Cell]:
        return [
            None if place in self.reference.withheld else cell for place, cell in enumerate(item)
        ]

    def from_records(self, records: Sequence[Any], signature: Json) -> list[Row]:
        theirs = {column["name"]: column["kind"] for column in signature["columns"]}
        ours = {column.name: column.kind for column in self.table.columns}
        problems = {
            "has the columns {} that the data lacks": [n for n in theirs if n not in ours],
            "lacks the data's columns {}": [n for n in ours if n not in theirs],
            "holds another kind of value (number, date or category) in {}": [
                name for name, kind in ours.items() if theirs.get(name, kind) != kind
            ],
        }
        if found := [what.format(brief_list(which)) for what, which in problems.items() if which]:
            raise FastAnchorsError(
                f"This bank was built for another table: it {', and '.join(found)}. "
                "Use a bank that was built for this table."
            )
        return [self.read(dict(zip(theirs, record, strict=True))) for record in records]

    def stand_ins(
        self, record: Any, conditions: Conditions, label: Label, signature: Json
    ) -> list[Row]:
        table, agrees = self.table, self.reference.agreement(label)[0]
        row = None if record is None else self.from_records([record], signature)[0]
        gaps = {table.position[name] for name in signature.get("withheld", ())}
        if row is not None and not gaps:
            return [row]
        fitting = table.matching(conditions)
        if row is None:
            return [table.row(int((fitting * (1 + agrees)).argmax()))] if fitting.any() else []
        # If the reference rows still hold the row itself, it is the first to lend its values.
        shared = (table.codes == table.encode([row])[0]).sum(axis=1)
        donors = np.lexsort((-shared, ~fitting))[:_DONORS].tolist()
        return [
            tuple(donor[place] if place in gaps else cell for place, cell in enumerate(row))
            for donor in map(table.row, donors)
        ]

    def notes(self, item: Row, needs_nothing: bool) -> list[str]:
        notes = [
            f"No reference row has {column.name} = {wording.cell_text(cell)}, so the samples "
            "say little about this value."
            for place, (column, cell) in enumerate(zip(self.table.columns, item, strict=True))
            if place not in self.reference.identifiers and _is_novel(column, cell)
        ]
        if names := [self.table.names[place] for place in self.reference.identifiers]:
            notes.append(f"Rules leave out {brief_list(names)}: the values only name rows.")
        if names := [column.name for column in self.table.columns if column.spec.barred]:
            notes.append(
                f"Barred from rules: {brief_list(names)}. The model still sees such a column, and "
                "it varies in the samples."
            )
        return notes

    def neighbourhood(
        self, item: Row, label: Label, fine: bool, borrowed: Conditions
    ) -> RowNeighbourhood:
        return RowNeighbourhood(self.reference, item, label, fine, borrowed)

    def embed(self, items: Sequence[Row]) -> FloatArray:
        return self.similarity.embed(items)

    def nearest_condition(
        self, source: Condition, prototype: Row, item: Row, offered: Sequence[Condition]
    ) -> tuple[int, float] | None:
        return self.similarity.nearest(on_columns([source])[0], on_columns(offered))

    def holds(self, conditions: Sequence[Condition], item: Row) -> BoolArray:
        cells = dict(zip(self.table.names, item, strict=True))
        return np.array([c.holds(cells[c.column]) for c in on_columns(conditions)], dtype=bool)

    def matcher(self, rules: Sequence[Conditions]) -> Callable[[Row], int]:
        return RuleMatcher(self.table.position, rules)

    def is_portable(self, conditions: Conditions) -> bool:
        spans = self.table.spans(conditions)
        return all(self.table.columns[place].rows_in(span) for place, span in spans.items())

    def only_test(self, items: Sequence[Row]) -> list[bool]:
        return self.real.split.only_test(items)

    def real_rules(self, item: Row, label: Label, goal: tuple[float, float]) -> list[RealRule]:
        return rules_to_store(self.real, item, label, *goal)

    def real_rule(
        self, conditions: Conditions, label: Label, goal: tuple[float, float]
    ) -> RealRule:
        return stored_rule(self.real, conditions, label, *goal)

    def storable(self, conditions: Conditions) -> Conditions:
        position, withheld = self.table.position, self.reference.withheld
        return tuple(c for c in on_columns(conditions) if position[c.column] not in withheld)

    def base_rate(self, label: Label) -> float:
        return self.reference.base_rate(label)

    def reach(self, conditions: Conditions, label: Label) -> Reach:
        count = self.real.split.rows_meeting(tuple(conditions), label)
        return Reach(count.rows / len(self.table), count.rows, count.share)

    def sample(
        self, item: Row, conditions: Conditions, count: int, rng: np.random.Generator
    ) -> Drawn:
        for group in by_column(conditions).values():
            if not self.is_portable(tuple(group)) and not self.holds(group, item).all():
                raise FastAnchorsError(
                    f"Neither the input nor any reference row meets {wording.phrases(group)[0]}, "
                    "so there is nothing to measure. Loosen that condition."
                )
        own, natives = self.table.encode([item])
        codes, _ = self.table.draw(self.table.spans(conditions), own[0], count, rng)
        return Drawn(codes, lambda some: self.table.decode(some, natives))

    def phrases(self, conditions: Conditions) -> list[str]:
        return wording.phrases(conditions, self.table.specs)


def _is_novel(column: Column, cell: Cell) -> bool:
    if column.code(cell) is not None:
        return False
    if column.kind == "category" or cell is None or column.missing_code <= _DISCRETE_VALUES:
        return True
    return not column.values[0] <= cell <= column.values[-1]
