"""Inputs by position, whether they are rows of a table or a list."""

from collections.abc import Sequence
from typing import Any

import pandas as pd


def at(inputs: pd.DataFrame | list[Any], positions: Sequence[int]) -> pd.DataFrame | list[Any]:
    """Some of the inputs, in the same form."""
    return [inputs[n] for n in positions] if isinstance(inputs, list) else inputs.iloc[[*positions]]
