"""The fixed division of a demo's data into training and test inputs."""

from typing import Any

import numpy as np
import pandas as pd

_TEST_SHARE = 0.2


def train_and_test(table: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Both parts, shuffled and numbered from 0."""
    # RandomState's stream is frozen, so the split is the same under every NumPy.
    order: Any = np.random.RandomState(0).permutation(len(table))
    test_size = round(_TEST_SHARE * len(table))
    shuffled = table.iloc[order]
    return shuffled[test_size:].reset_index(drop=True), shuffled[:test_size].reset_index(drop=True)
