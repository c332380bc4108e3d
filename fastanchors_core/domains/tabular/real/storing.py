"""The rules on real rows that a bank keeps. No testing row has a part in them."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from fastanchors_core.domains.protocol import RealRule
from fastanchors_core.domains.tabular.conditions import Row
from fastanchors_core.domains.tabular.real.search import RealRows, RealSearch
from fastanchors_core.types import Label


def rules_to_store(
    real: RealRows,
    prototypes: Sequence[tuple[Row, Label]],
    more: int,
    goal: tuple[float, float],
    heartbeat: Callable[[], None],
) -> Iterator[RealRule]:
    """Rules for each prototype, and then for `more` choosing rows that no sure rule covers yet."""
    reference, choosing = real.reference, real.split.choosing
    is_open = np.ones(len(choosing), dtype=bool)

    def found(row: Row, label: Label, number: int | None) -> Iterator[RealRule]:
        heartbeat()
        search = RealSearch(real, row, label, *goal, None)
        for rule in search.to_store():
            if rule.score(search.goal.is_sure):
                covered = reference.table.matching(rule.conditions) & reference.agreement(label)[0]
                is_open[covered[choosing]] = False
            if rule.score(search.goal.margin) >= 0 or number is not None:
                count = rule.count
                yield RealRule(
                    row, label, rule.conditions, count.rows, count.hits, len(choosing), number
                )

    only_test = real.split.only_test([row for row, _ in prototypes])
    for number, (row, label) in enumerate(prototypes):
        if not only_test[number]:
            yield from found(row, label, number)
    for _ in range(more):
        if not is_open.any():
            break
        is_open[place := int(is_open.argmax())] = False
        position = int(choosing[place])
        yield from found(
            reference.table.row(position), reference.labels[reference.answers[position]], None
        )
