"""Embeddings as directions."""

import numpy as np

from fastanchors_core.types import FloatArray


def unit(vectors: FloatArray) -> FloatArray:
    """Each vector scaled to length 1."""
    return np.asarray(vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-9))


def standardised(values: FloatArray) -> FloatArray:
    """With a mean of 0 and, unless all are equal, a spread of 1."""
    return np.asarray((values - values.mean()) / (values.std() + 1e-12))
