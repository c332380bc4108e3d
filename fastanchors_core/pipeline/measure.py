"""Measuring a given rule."""

from collections.abc import Callable
from typing import Any

import numpy as np

from fastanchors_core.domains.subject import Subject
from fastanchors_core.domains.tabular.domain import TabularDomain
from fastanchors_core.errors import FastAnchorsError
from fastanchors_core.results import Measurement
from fastanchors_core.search.bounds import estimate
from fastanchors_core.types import REAL_ROWS, BoolArray, Conditions, Label, ProgressCallback

EXAMPLES = 5
_MOST_WHOLE_INPUTS = 256  # in a call, since each may be a long document
_EACH_TAIL = 0.025
_SLOW_CALL = 32  # nothing is gained by larger calls here, and progress shows more often


def _keeps_label(
    subject: Subject,
    item: Any,
    label: Label,
    batch_of: Callable[[range], Any],
    count: int,
    progress: ProgressCallback | None,
    most_at_once: int | None = None,
) -> BoolArray:
    """Ask about so many variants of the item. `progress` is told between the calls."""
    size = subject.call_size(item)
    size = min(size, _SLOW_CALL) if size else most_at_once or count
    parts = []
    for start in range(0, count, size):
        if start and progress:
            progress(start, count)
        parts.append(subject.predict(batch_of(range(start, min(start + size, count)))) == label)
    return np.concatenate(parts)


def flipping_parts(subject: Subject, item: Any, progress: ProgressCallback | None) -> list[int]:
    """The places of the words or superpixels that flip the prediction when hidden alone."""
    (label,) = subject.labels([item])
    item = subject.as_searched(item, label)
    neighbourhood = subject.domain.neighbourhood(item, label, False, ())
    count = len(neighbourhood.conditions)

    def without(places: range) -> Any:
        codes = np.tile(neighbourhood.own, (len(places), 1))
        codes[range(len(places)), places] = 0
        return neighbourhood.inputs(codes)

    holds = _keeps_label(subject, item, label, without, count, progress, _MOST_WHOLE_INPUTS)
    return [place for place in range(count) if not holds[place]]


def measure_rule(
    subject: Subject,
    item: Any,
    conditions: Conditions,
    count: int,
    rng: np.random.Generator,
    progress: ProgressCallback | None,
) -> Measurement:
    """Sample under the rule and count how often the item's prediction holds."""
    domain = subject.domain
    subject.check_unchanged()  # the real rows are counted from remembered answers
    (label,) = subject.labels([item])
    item = subject.as_searched(item, label)
    drawn = domain.sample(item, conditions, count, rng)
    # The model gets a copy, since it may change what it is given and the examples must be true.
    agrees = _keeps_label(subject, item, label, drawn.pick, count, progress)
    precision = estimate(int(agrees.sum()), count, _EACH_TAIL)
    reach, is_new = subject.reach(item, conditions, label), ~drawn.repeats()
    return Measurement(
        label=label,
        neighbourhood=subject.neighbourhood_of(item),
        precision=precision.value,
        precision_lower=precision.lower or 0.0,
        precision_upper=precision.upper or 1.0,
        coverage=reach.coverage,
        rows=reach.rows,
        rows_agree=reach.rows_agree,
        covers_input=bool(domain.holds(conditions, item).all()),
        samples=count + 1,
        agreeing=drawn.pick(np.flatnonzero(agrees & is_new)[:EXAMPLES].tolist()),
        disagreeing=drawn.pick(np.flatnonzero(~agrees & is_new)[:EXAMPLES].tolist()),
    )


def count_on_real_rows(
    subject: Subject, domain: TabularDomain, row: Any, conditions: Conditions
) -> Measurement:
    """`measure_rule`, on the testing rows that meet the rule."""
    subject.check_unchanged()
    (label,), table, split = subject.labels([row]), domain.table, domain.real.split
    covers = bool(domain.holds(conditions, row).all())
    count = split.evidence(conditions, label, row if covers else None)
    if count.share is None:
        raise FastAnchorsError("No real row that is kept for testing meets this rule. Loosen it.")
    meeting = split.testing[table.matching(conditions)[split.testing]]
    agrees, reach = domain.reference.agreement(label)[0][meeting], domain.reach(conditions, label)
    return Measurement(
        label=label,
        neighbourhood=REAL_ROWS,
        precision=count.share,
        precision_lower=count.lower_bound(_EACH_TAIL),
        precision_upper=count.upper_bound(_EACH_TAIL),
        coverage=reach.coverage,
        rows=reach.rows,
        rows_agree=reach.rows_agree,
        covers_input=covers,
        samples=count.rows + 1,
        agreeing=table.decode(table.codes[meeting[agrees][:EXAMPLES]]),
        disagreeing=table.decode(table.codes[meeting[~agrees][:EXAMPLES]]),
    )
