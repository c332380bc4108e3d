"""The methods side by side on one input."""

import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from fastanchors_core.errors import StoppedError
from fastanchors_core.explainers.base import Explainer, Options
from fastanchors_core.explainers.rule_bank import RuleBank
from fastanchors_core.explainers.tabular import TabularExplainer
from fastanchors_core.results import Explanation, Measurement
from fastanchors_core.types import Method, ProgressCallback


@dataclass(frozen=True)
class Lane:
    """One way to explain."""

    title: str
    method: Method
    uses_bank: bool
    reuse: bool = False
    overwrites: bool = False  # a table's rows, whatever the request says


VANILLA = Lane("vanilla", "vanilla", uses_bank=False, overwrites=True)
PAPER = Lane("paper", "paper", uses_bank=True, overwrites=True)
FAST_OVERWRITING = Lane("fast, overwritten rows", "fast", uses_bank=False, overwrites=True)
FAST_ALONE = Lane("fast, no bank", "fast", uses_bank=False)
FAST = Lane("fast, borrowed rule", "fast", uses_bank=True)
FAST_REUSE = Lane("fast, bank reuse", "fast", uses_bank=True, reuse=True)
LANES = (VANILLA, PAPER, FAST_ALONE, FAST, FAST_REUSE)


@dataclass(frozen=True)
class Finish:
    """A lane's result, and its rule measured again on fresh samples, off the clock.

    Stopping the race also stops a slow model's measurement, and then there is no `check`.
    """

    lane: Lane
    result: Explanation
    check: Measurement | None


def run_race(
    explainer: Explainer,
    x: Any,
    bank: RuleBank | None,
    lanes: list[Lane],
    options: Options,
    check_samples: int,
    cancel: threading.Event,
    heartbeat: Callable[[], None],
) -> Iterator[Lane | Finish]:
    """Yield each lane as it starts and then its finish. In between, call `heartbeat` often.

    Lanes run one after another and share no samples. The last of `lanes` starts first, so that
    stopping a slow vanilla still leaves something to compare.
    """

    def heed(done: int, total: int) -> None:
        heartbeat()
        if cancel.is_set():
            raise StoppedError

    explainer.predict([x])  # no lane pays for a cold model
    for lane in reversed(lanes):
        if cancel.is_set():
            return
        yield lane
        chosen: Options = {**options, "method": lane.method, "reuse": lane.reuse, "reasons": False}
        if lane.overwrites and isinstance(explainer, TabularExplainer):
            chosen["neighbourhood"] = "overwritten"
        for event in explainer.stream(x, bank if lane.uses_bank else None, cancel=cancel, **chosen):
            heartbeat()
            if isinstance(event, Explanation):
                yield Finish(lane, event, _check(explainer, x, event, check_samples, heed))


def _check(
    explainer: Explainer, x: Any, result: Explanation, samples: int, heed: ProgressCallback
) -> Measurement | None:
    try:
        return explainer.measure(x, result, samples=samples, seed=result.seed, progress=heed)
    except StoppedError:
        return None
