"""What each idea contributes. It counts evaluations and times nothing, so lanes share calls."""

import zlib
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from copy import copy
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any, cast
from unittest.mock import patch

import numpy as np
import pandas as pd
from tqdm import tqdm

from benchmarks.paper.banks import kept_bank
from benchmarks.paper.measures import against_vanilla, by_lane, outcome
from benchmarks.paper.tasks import Loaded, Task
from benchmarks.records import kept
from benchmarks.truth import Truth
from fastanchors_core import Explanation
from fastanchors_core.bank.retrieval import Neighbours, OpenBank
from fastanchors_core.domains.protocol import Domain
from fastanchors_core.pipeline.batch import BatchRequest
from fastanchors_core.pipeline.single import explanation_work, own_labels
from fastanchors_core.search.driver import Driver, Meter
from fastanchors_core.search.scheduler import Work, together
from fastanchors_core.search.state import SearchState
from fastanchors_core.settings import Settings
from fastanchors_core.types import Condition, Json, Label

_AT_ONCE = 64
_CACHED = "vanilla, cached"


class _Scrambled:
    """A domain whose HT lands on random conditions of the input. What merges still merges."""

    def __init__(self, domain: Domain) -> None:
        self._domain = domain

    def __getattr__(self, name: str) -> Any:
        return getattr(self._domain, name)

    def nearest_condition(
        self, source: Condition, prototype: Any, item: Any, offered: Sequence[Condition]
    ) -> tuple[int, float] | None:
        nearest = self._domain.nearest_condition(source, prototype, item, offered)
        rng = np.random.default_rng(zlib.crc32(self._domain.identity(item).encode()))
        return nearest and (int(rng.permutation(len(offered))[nearest[0]]), nearest[1])


def _with_random_ht(bank: OpenBank) -> OpenBank:
    scrambled = copy(bank)
    scrambled.domain = cast(Domain, _Scrambled(bank.domain))
    return scrambled


class _OfOneClass(Neighbours):
    """Retrieves within one class, though `paper` asks for any."""

    def __init__(self, bank: OpenBank, label: Label) -> None:
        super().__init__(bank.embeddings, [prototype.label for prototype in bank.prototypes])
        self._label = label

    def nearest(self, vector: Any, label: Label | None) -> tuple[int, float]:
        return super().nearest(vector, self._label)


def _within_class(bank: OpenBank, label: Label) -> OpenBank:
    narrowed = copy(bank)
    narrowed.neighbours = _OfOneClass(bank, label)
    return narrowed


def _always_remembering() -> AbstractContextManager[Any]:
    """Gives any method the cache of `fast`, to tell that gain from the gain of its search."""

    def driver(
        state: SearchState, label: Label, meter: Meter, remember: bool, repeats: bool
    ) -> Driver:
        return Driver(state, label, meter, True, repeats)

    return patch("fastanchors_core.pipeline.single.Driver", driver)


def _lanes(bank: OpenBank, own: OpenBank, label: Label) -> dict[str, BatchRequest]:
    """The lanes for inputs of one class. In the bank `own`, each input is its own prototype."""
    paper, searching = Settings(method="paper"), Settings(neighbourhood="overwritten", reuse=False)
    lanes = {
        "vanilla": BatchRequest(None, Settings(method="vanilla")),
        _CACHED: BatchRequest(None, Settings(method="vanilla")),
        "paper": BatchRequest(bank, paper),
        "paper, random conditions": BatchRequest(_with_random_ht(bank), paper),
        "paper, same class": BatchRequest(_within_class(bank, label), paper),
        "paper, own rule": BatchRequest(own, paper),
        "fast, no bank": BatchRequest(None, searching),
        "fast, no bank, low effort": BatchRequest(None, replace(searching, effort="low")),
        "fast, no bank, high effort": BatchRequest(None, replace(searching, effort="high")),
        "fast, borrowed rule": BatchRequest(bank, searching),
    }
    return lanes | (
        {"fast, bank reuse": BatchRequest(bank, replace(searching, reuse=True))}
        if bank.rules
        else {}
    )


def run_ideas(task: Task, loaded: Loaded, folder: Path) -> Json:
    """Each lane against `vanilla`, with the true precision of every rule that it accepted."""
    explainer, inputs = loaded.explainer, loaded.test[: task.idea_inputs]
    subject, truth = explainer._subject, Truth(explainer, inputs, task.truth_samples)
    bank = explainer._open(loaded.full_bank())
    own = explainer._open(kept_bank(task, loaded, inputs, len(inputs), folder / "own.bank"))
    items = subject.domain.read_many(inputs)
    labels = own_labels(subject, items, Settings())
    by_class = cache(partial(_lanes, bank, own))

    def work(name: str, number: int) -> Work[Explanation]:
        lane = by_class(labels[number].label)[name]
        settings = replace(lane.settings, seed=number)
        return explanation_work(subject, items[number], labels[number], 0, lane.bank, settings)

    def run(name: str) -> Json:
        works = (work(name, number) for number in range(len(items)))
        with _always_remembering() if name == _CACHED else nullcontext():
            results = together(works, subject.predict, _AT_ONCE, lambda: None)
        return {"runs": [outcome(n, one, truth.of(n, one)) for n, one in enumerate(results)]}

    records: list[Json] = []
    for name in tqdm(by_class(labels[0].label), desc=f"{task.title}: ideas"):
        done = kept(folder / f"{name}.json", partial(run, name))
        records += [one | {"lane": name} for one in done["runs"]]
    runs = by_lane(pd.DataFrame(records))
    lanes = {
        name: against_vanilla(lane, runs["vanilla"])
        | {"precisions": lane["precision"][lane["accepted"]].round(4).tolist()}
        for name, lane in runs.items()
    }
    return {"inputs": len(inputs), "prototypes": len(bank.prototypes), "lanes": lanes}
