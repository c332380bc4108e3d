"""Measuring a given rule."""

from typing import Any

import numpy as np

from fastanchors_core.bank.subject import Subject
from fastanchors_core.results import Measurement
from fastanchors_core.search.bounds import estimate
from fastanchors_core.types import Conditions

EXAMPLES = 5
_EACH_TAIL = 0.025


def measure_rule(
    subject: Subject, item: Any, conditions: Conditions, count: int, rng: np.random.Generator
) -> Measurement:
    """Sample under the rule and count how often the item's prediction holds."""
    domain = subject.domain
    (label,) = subject.labels([item])
    batch = domain.sample(item, conditions, count, rng)
    # The model gets a copy, since it may change what it is given and the examples must be true.
    agrees = subject.predict(domain.pick(batch, range(count))) == label
    precision = estimate(int(agrees.sum()), count, _EACH_TAIL)
    reach = domain.reach(conditions, label)
    return Measurement(
        label=label,
        precision=precision.value,
        precision_lower=precision.lower or 0.0,
        precision_upper=precision.upper or 1.0,
        coverage=reach.coverage,
        rows=reach.rows,
        rows_agree=reach.rows_agree,
        covers_input=bool(domain.holds(conditions, item).all()),
        samples=count + 1,
        agreeing=domain.pick(batch, np.flatnonzero(agrees)[:EXAMPLES].tolist()),
        disagreeing=domain.pick(batch, np.flatnonzero(~agrees)[:EXAMPLES].tolist()),
    )
