"""Embeddings as directions."""

import numpy as np

from fastanchors_core.types import FloatArray


def unit(vectors: FloatArray) -> FloatArray:
    """Each vector scaled to length 1."""
    return np.asarray(vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-9))
