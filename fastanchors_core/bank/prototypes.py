"""Choosing prototypes by k-means."""

import warnings
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from fastanchors_core.threads import one_thread
from fastanchors_core.types import FloatArray

_MAX_CLUSTERED = 50_000
_MAX_PER_CLUSTER = 100  # embedding more would cost a small bank more than its searches
_ITERATIONS = 20


def choose_prototypes(
    embed: Callable[[Sequence[Any]], FloatArray], items: Sequence[Any], count: int, seed: int
) -> list[Any]:
    """Up to `count` distinct inputs. A centroid is no real input: its nearest member stands in."""
    from sklearn.cluster import KMeans  # slow to import, and only building needs it
    from sklearn.exceptions import ConvergenceWarning

    rng = np.random.default_rng(seed)
    repeats = Counter(items)
    distinct = list(repeats)
    if count >= len(distinct):
        return distinct
    kept = rng.permutation(len(distinct))[
        : max(min(_MAX_CLUSTERED, _MAX_PER_CLUSTER * count), count)
    ]
    distinct = [distinct[number] for number in kept]
    vectors = embed(distinct).astype(np.float32)
    with one_thread(), warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        clusters = KMeans(count, max_iter=_ITERATIONS, random_state=int(rng.integers(2**31)))
        clusters.fit(vectors, sample_weight=[repeats[item] for item in distinct])
    distances = np.linalg.norm(vectors - clusters.cluster_centers_[clusters.labels_], axis=1)
    nearest_first = np.argsort(distances, kind="stable")
    _, firsts = np.unique(clusters.labels_[nearest_first], return_index=True)
    chosen = nearest_first[firsts].tolist()
    # Inputs with equal embeddings can leave clusters empty; the worst served fill their places.
    taken = set(chosen)
    spare = [number for number in nearest_first[::-1].tolist() if number not in taken]
    return [distinct[number] for number in (chosen + spare)[:count]]
