"""The methods side by side on one input."""

import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from fastanchors_core.errors import StoppedError
from fastanchors_core.events import Progress, Step
from fastanchors_core.explainers.base import Explainer, Options
from fastanchors_core.explainers.rule_bank import RuleBank
from fastanchors_core.explainers.tabular import TabularExplainer
from fastanchors_core.pipeline.single import TooManyPartsError
from fastanchors_core.results import Explanation, Measurement
from fastanchors_core.types import Conditions, Method, ProgressCallback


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
class Moment:
    """Where a lane stood, on its own clock."""

    seconds: float
    samples: int
    rule: Conditions


@dataclass(frozen=True)
class Refusal:
    """A lane that cannot take this input."""

    lane: Lane
    reason: str


@dataclass(frozen=True)
class Finish:
    """A lane's result, and its rule measured again on fresh samples, off the clock.

    Stopping the race also stops a slow model's measurement, and then there is no `check`.
    """

    lane: Lane
    result: Explanation
    check: Measurement | None
    moments: tuple[Moment, ...] = ()


def run_race(
    explainer: Explainer,
    x: Any,
    bank: RuleBank | None,
    lanes: list[Lane],
    options: Options,
    check_samples: int,
    cancel: threading.Event,
    heartbeat: Callable[[], None],
) -> Iterator[Lane | Finish | Refusal]:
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
        events = explainer.stream(x, bank if lane.uses_bank else None, cancel=cancel, **chosen)
        try:
            result, moments = _followed(events, heartbeat)
        except TooManyPartsError as error:
            yield Refusal(lane, str(error))
        else:
            yield Finish(lane, result, _check(explainer, x, result, check_samples, heed), moments)


def _followed(
    events: Iterator[Any], heartbeat: Callable[[], None]
) -> tuple[Explanation, tuple[Moment, ...]]:
    moments = [Moment(0.0, 0, ())]
    for event in events:
        heartbeat()
        if isinstance(event, Progress):
            moments.append(Moment(event.seconds, event.samples, moments[-1].rule))
        elif isinstance(event, Step):
            moments.append(replace(moments[-1], rule=event.rule))
    return event, (*moments, Moment(event.seconds, event.samples, event.conditions))


def _check(
    explainer: Explainer, x: Any, result: Explanation, samples: int, heed: ProgressCallback
) -> Measurement | None:
    try:
        return explainer.measure(x, result, samples=samples, seed=result.seed, progress=heed)
    except StoppedError:
        return None
