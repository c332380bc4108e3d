"""Searches on truth tables: a network's answer on every subset of a photograph's superpixels.

Entry m of a table is 1 where the answer is unchanged with just the superpixels in bit mask m.
"""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from tqdm import tqdm

from benchmarks.image_peer import alibi_rule
from benchmarks.masked_report import figures
from benchmarks.records import kept
from fastanchors_core import ImageExplainer
from fastanchors_core.types import IntArray, Json, Method, Pixels

_METHODS: dict[str, Method] = {"vanilla": "vanilla", "fast, no bank": "fast"}


class TruthTable:
    """A table as a model of a tiny picture with one column per superpixel."""

    is_repeatable = True  # like the network whose answers it holds

    def __init__(self, packed: Any) -> None:
        self._holds = np.unpackbits(packed)
        count = len(self._holds).bit_length() - 1
        self._bits = 1 << np.arange(count)
        # White over black, so that a column's mean colour shows that it is hidden.
        self.picture = np.zeros((2, count, 3), dtype=np.uint8)
        self.picture[0] = 255
        self.explainer = ImageExplainer(self, _columns, "mean")

    def scores(self, pictures: Pixels) -> Any:
        """Class 1 is the photograph's own answer."""
        return np.eye(2)[self._holds[(pictures[:, 0, :, 0] == 255) @ self._bits]]

    __call__ = scores

    def outcome(self, rule: list[int], evaluations: int, status: str) -> Json:
        """A rule's figures, with its exact precision."""
        wanted = int(self._bits[rule].sum())
        under = self._holds[np.arange(len(self._holds)) & wanted == wanted]
        return {
            "evaluations": evaluations,
            "length": len(rule),
            "coverage": 0.5 ** len(rule),
            "status": status,
            "true_precision": float(under.mean()),
        }

    def ours(self, method: Method, seed: int) -> Json:
        """The outcome of one of our methods."""
        result = self.explainer.explain(self.picture, method=method, seed=seed)
        rule = [condition.to_dict()["segment"] for condition in result.conditions]
        return self.outcome(rule, result.samples, result.status)

    def all_lanes(self, seed: int) -> Json:
        """Ours, and alibi's."""
        np.random.seed(seed)  # alibi draws from the global generator
        calls, rule = alibi_rule(self.explainer, self.scores, self.picture)
        theirs = {"alibi": self.outcome(rule, sum(calls), "estimated")}
        return theirs | {name: self.ours(method, seed) for name, method in _METHODS.items()}


def _columns(pixels: Pixels) -> IntArray:
    return np.asarray(np.indices(pixels.shape[:2])[1])


def run_tables(path: Path, folder: Path, held_out: bool) -> Json:
    """An .npz file's tables, with their place as the seed. Those at even places served tuning."""
    folder.mkdir(parents=True, exist_ok=True)
    with np.load(path) as tables:
        done = [
            kept(folder / f"{seed}.json", partial(TruthTable(tables[name]).all_lanes, seed))
            for seed, name in enumerate(tqdm(tables.files, desc="tables"))
            if seed % 2 or not held_out
        ]
    lanes = {name: pd.DataFrame([one[name] for one in done]) for name in done[0]}
    return {
        "inputs": len(done),
        "lanes": {name: figures(runs, lanes["alibi"]) for name, runs in lanes.items()},
    }
