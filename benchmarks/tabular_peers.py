"""alibi and anchor-exp on a DataFrame model. They take categories as numbers, so rows are coded."""

import logging
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from alibi.explainers import AnchorTabular
from anchor.anchor_tabular import AnchorTabularExplainer


@dataclass(frozen=True)
class PeerAnswer:
    """A peer's rule, as it reports it, and the evaluations counted at the model."""

    evaluations: int
    calls: int
    columns: int
    coverage: float


class CodedModel:
    """The same pipeline that we call, behind the cheapest decoding, counting what it is sent."""

    def __init__(self, model: Any, rows: pd.DataFrame, all_rows: pd.DataFrame) -> None:
        self._model = model
        self.names: list[str] = rows.columns.tolist()
        self._levels = {
            place: all_rows[name].unique()
            for place, name in enumerate(self.names)
            if not pd.api.types.is_numeric_dtype(rows[name])
        }
        self.categories = {
            place: [str(v) for v in values] for place, values in self._levels.items()
        }
        self._fractional = {p for p, name in enumerate(self.names) if rows[name].dtype.kind == "f"}
        self.reference = self.encode(rows)
        self.evaluations = self.calls = 0

    def encode(self, rows: pd.DataFrame) -> Any:
        columns = [
            pd.Index(self._levels[place]).get_indexer(pd.Index(rows[name]))
            if place in self._levels
            else rows[name].to_numpy()
            for place, name in enumerate(self.names)
        ]
        return np.stack(columns, axis=1).astype(float)

    def __call__(self, coded: Any) -> Any:
        self.evaluations += len(coded)
        self.calls += 1
        whole = coded.astype(np.int64)
        columns = {
            name: self._levels[place].take(whole[:, place])
            if place in self._levels
            else (coded if place in self._fractional else whole)[:, place]
            for place, name in enumerate(self.names)
        }
        return self._model.predict(pd.DataFrame(columns, copy=False))

    def counted(self, explain: Callable[[], tuple[list[int], float]], seed: int) -> PeerAnswer:
        np.random.seed(seed)  # both peers draw from the global generator
        self.evaluations = self.calls = 0
        features, coverage = explain()
        return PeerAnswer(self.evaluations, self.calls, len(set(features)), float(coverage))


Peer = Callable[[Any, int], PeerAnswer]  # a coded row and a seed


def _fitted_alibi(model: CodedModel) -> Any:
    logging.getLogger("alibi").setLevel(logging.ERROR)  # it warns of every rule that falls short
    explainer = AnchorTabular(model, model.names, categorical_names=model.categories, seed=0)
    explainer.fit(model.reference)
    return explainer


def alibi_rules(
    model: CodedModel, target: float, delta: float
) -> Callable[[Any, int], dict[int, tuple[float, float]]]:
    """From a coded row and a seed to alibi's rule, as a range of values for each column."""
    explainer = _fitted_alibi(model)

    def rule(row: Any, seed: int) -> dict[int, tuple[float, float]]:
        np.random.seed(seed)
        found = explainer.explain(row, threshold=target, delta=delta)
        ranges = {}
        for column in set(found.raw["feature"]):
            if column in model.categories:
                ranges[column] = row[column] - 0.5, row[column] + 0.5
                continue
            # It prints its quartiles with two decimals.
            quartiles = np.percentile(model.reference[:, column], [25, 50, 75])
            name, low, high = re.escape(model.names[column]), [-np.inf], [np.inf]
            for text in found.anchor:
                low += re.findall(f"^(\\S+) < {name} ", text) + re.findall(
                    f"^{name} > (\\S+)", text
                )
                high += re.findall(f"(?:^| ){name} <= (\\S+)", text)
            below, above = quartiles[quartiles < row[column]], quartiles[quartiles >= row[column]]
            ranges[column] = (
                _nearest(max(map(float, low)), below),
                _nearest(min(map(float, high)), above),
            )
        return ranges

    return rule


def _nearest(printed: float, quartiles: Any) -> float:
    return printed if np.isinf(printed) else float(quartiles[np.abs(quartiles - printed).argmin()])


def alibi_peer(model: CodedModel, target: float, delta: float) -> Peer:
    """alibi at its defaults, apart from τ and δ."""
    explainer = _fitted_alibi(model)

    def explain(row: Any) -> tuple[list[int], float]:
        found = explainer.explain(row, threshold=target, delta=delta)
        return found.raw["feature"], found.coverage

    return lambda row, seed: model.counted(lambda: explain(row), seed)


def anchor_exp_peer(model: CodedModel, target: float, delta: float) -> Peer:
    """The original authors' code at beam width 1."""
    explainer = AnchorTabularExplainer(
        ["0", "1"], model.names, model.reference, dict(model.categories)
    )

    def explain(row: Any) -> tuple[list[int], float]:
        found = explainer.explain_instance(row, model, threshold=target, delta=delta, beam_size=1)
        return found.features(), found.coverage()

    return lambda row, seed: model.counted(lambda: explain(row), seed)
