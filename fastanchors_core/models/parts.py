"""What a fitted model is made of."""

from collections.abc import Iterator
from typing import Any

import numpy as np


def parts_of(model: Any) -> Iterator[tuple[Any, Any]]:
    """Each object inside the model, with the object whose attribute holds it."""
    seen: set[tuple[int, int]] = set()
    waiting: list[tuple[Any, Any]] = [(model, None)]
    while waiting:
        value, owner = waiting.pop()
        if isinstance(value, str | int | float | type) or (id(value), id(owner)) in seen:
            continue
        seen.add((id(value), id(owner)))
        if isinstance(value, dict):
            waiting += [(inner, owner) for inner in value.values()]
        elif isinstance(value, list | tuple):
            waiting += [(inner, owner) for inner in value]
        elif isinstance(value, np.ndarray):
            waiting += [(inner, owner) for inner in value.flat] if value.dtype == object else []
        elif not callable(value) or hasattr(value, "predict"):
            yield value, owner
            waiting += [(inner, value) for inner in getattr(value, "__dict__", {}).values()]
