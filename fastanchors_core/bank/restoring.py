"""Inputs for a bank's entries, for asking the model about them again.

A table's bank leaves out ids and all rows but its prototypes, so reference rows stand in.
"""

from collections.abc import Sequence
from itertools import chain, islice
from typing import Any

from fastanchors_core.bank.contents import CertifiedRule, Prototype, Provenance
from fastanchors_core.bank.subject import Subject
from fastanchors_core.types import Label


def restored(
    subject: Subject,
    made: Provenance,
    entries: Sequence[Prototype | CertifiedRule],
    *,
    read_anew: bool = False,
) -> list[tuple[Any, Label] | None]:
    """Each entry's input and its label now, or None if the model accepts no input for it.

    Of several stand-ins, one is taken that still gets the stored label. With `read_anew`, a
    picture is cropped and cut as this explainer would, and its stored rule may no longer fit it.
    """
    options = [
        subject.reusable.stand_ins(entry.record, entry.conditions, entry.label, made.signature)
        if subject.reusable
        else subject.domain.from_records([entry.record], made.signature)
        for entry in entries
    ]
    if read_anew:
        options = [subject.domain.read_many(items) for items in options]
    labels = iter(subject.labels_where_accepted(list(chain(*options))))
    chosen = []
    for entry, items in zip(entries, options, strict=True):
        answered = zip(items, islice(labels, len(items)), strict=True)
        accepted = [(item, label) for item, label in answered if label is not None]
        same = [(item, label) for item, label in accepted if label == entry.label]
        chosen.append(next(iter(same + accepted), None))
    return chosen
