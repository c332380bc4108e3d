"""The paper's measures: ratios of sums over the inputs, with 95% intervals from resampling them."""

import numpy as np
import pandas as pd

from benchmarks.records import rounded
from fastanchors_core import Explanation
from fastanchors_core.settings import Settings
from fastanchors_core.types import FloatArray, Json

_RESAMPLES = 2000
_AVERAGED = ("seconds", "evaluations", "precision", "coverage", "conditions", "accepted")


def outcome(number: int, result: Explanation, precision: float) -> Json:
    """One explanation's figures, given its rule's true precision."""
    return {
        "input": number,
        "evaluations": result.samples,
        "precision": precision,
        "coverage": result.coverage,
        "conditions": len(result.conditions),
        "accepted": result.status in ("certified", "estimated"),
    }


def by_lane(runs: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """Each lane's outcomes, in the order of the inputs."""
    parts = runs.groupby("lane", sort=False)
    return {str(name): part.set_index("input").sort_index() for name, part in parts}


def against_vanilla(lane: pd.DataFrame, vanilla: pd.DataFrame) -> Json:
    """A lane's means, its sampling reduction and, if it was timed, its acceleration."""
    resampled = np.random.default_rng(0).integers(len(lane), size=(_RESAMPLES, len(lane)))
    picks = np.vstack([np.arange(len(lane)), resampled])

    def ratio(name: str) -> FloatArray:
        ours, theirs = (runs[name].to_numpy(float)[picks].sum(axis=1) for runs in (lane, vanilla))
        return np.asarray(ours / theirs)

    ratios = {"reduction": 1 - ratio("evaluations")}
    if "seconds" in lane:
        ratios["acceleration"] = 1 / ratio("seconds")
    figures = {name: lane[name].mean() for name in _AVERAGED if name in lane}
    figures["below_target"] = (lane["precision"][lane["accepted"]] < Settings.precision).mean()
    for name, values in ratios.items():
        low, high = np.quantile(values[1:], [0.025, 0.975])
        figures |= {name: values[0], f"{name}_low": low, f"{name}_high": high}
    return rounded(figures)
