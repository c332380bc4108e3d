"""The inputs that a bank learns from: choosing its prototypes, and labelling them and the rest."""

import warnings
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from fastanchors_core.domains.subject import Subject
from fastanchors_core.support.threads import one_thread
from fastanchors_core.types import Conditions, FloatArray, Label

_MAX_CLUSTERED = 50_000
_MAX_PER_CLUSTER = 100  # embedding more would cost a small bank more than its searches
_ITERATIONS = 20
_LABELLED_AT_ONCE = 1024


@dataclass(frozen=True)
class LabelledInput:
    """An input to search for, and the rule that it had in an older bank."""

    item: Any
    label: Label
    old_rule: Conditions = ()
    evaluations: int = 1  # for its label, and for how to hide its parts
    only_tests: bool = False  # whether it is a testing row, which may choose no rule on real rows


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


def able_to_lend(subject: Subject, inputs: Sequence[Any], count: int) -> Sequence[Any]:
    """The inputs that may lend a rule on real rows, unless they are too few for the prototypes."""
    if subject.reusable is None:
        return inputs
    only_test = subject.reusable.only_test(inputs)
    free = [item for item, is_testing in zip(inputs, only_test, strict=True) if not is_testing]
    return free if len(set(free)) >= count else inputs


def labelled(
    subject: Subject, items: Sequence[Any], heartbeat: Callable[[], None]
) -> Iterator[LabelledInput]:
    """As they are needed. A slow model gets a few at a time, so that a build can be stopped."""
    size, retrier = (items and subject.call_size(items[0])) or _LABELLED_AT_ONCE, subject.retrier()
    for start in range(0, len(items), size):
        heartbeat()
        some = items[start : start + size]
        labels = retrier.insist(partial(subject.labels, some))
        only_test = subject.reusable.only_test(some) if subject.reusable else [False] * len(some)
        for item, label, is_testing in zip(some, labels, only_test, strict=True):
            hidden = retrier.insist(partial(subject.hidden_for, item, label))
            yield LabelledInput(hidden.item, label, (), 1 + hidden.evaluations, is_testing)


def in_random_order(items: Sequence[Any], without: Sequence[Any], seed: int) -> list[Any]:
    """Each distinct one once."""
    taken = set(without)
    fresh = [item for item in dict.fromkeys(items) if item not in taken]
    return [fresh[number] for number in np.random.default_rng(seed).permutation(len(fresh))]
