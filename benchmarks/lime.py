"""LIME: the paper's experiments, and time beside lime-stability. `python -m benchmarks.lime`."""

import json
import time
import tracemalloc
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
from lime_stability.stability import LimeTabularExplainerOvr
from tqdm import tqdm

from benchmarks.command import new_parser, resumable
from benchmarks.records import kept, rounded
from fastanchors_core import LimeExplainer
from fastanchors_core.demo.lime_paper import reproduce
from fastanchors_core.demo.tables import cancer_table
from fastanchors_core.lime.comparing import SETTINGS
from fastanchors_core.support.threads import one_thread
from fastanchors_core.types import Json

_TIMED_ROWS = 10


def main() -> None:
    """Run what is not yet done, and print the figures."""
    parser = new_parser(__doc__, "lime")
    arguments = parser.parse_args()
    with resumable(parser, arguments) as where:
        with one_thread():
            summary = kept(arguments.folder / "paper.json", _paper) | {
                "speed": _speed(arguments.folder)
            }
        text = json.dumps({"environment": where, **summary}, indent=1)
        if arguments.record:
            arguments.record.write_text(text + "\n")
        print(text)


def _paper() -> Json:
    with tqdm(desc="The paper's experiments", unit=" rows") as bar:

        def report(done: int, total: int) -> None:
            bar.total = total
            bar.update()

        return reproduce(report)


class _Lanes:
    """Both ways to get one row's CSI under the three settings, on one forest."""

    def __init__(self) -> None:
        table = cancer_table()
        self._rows, reference = table.rows.to_numpy(), table.reference.to_numpy()
        self._model = table.model
        del self._model.feature_names_in_  # the peer sends arrays, so both lanes do
        self._kernels = [setting.kernel(reference.shape[1]) for setting in SETTINGS]
        self._ours = LimeExplainer(self._model, reference)
        self._peers = [
            LimeTabularExplainerOvr(reference, kernel_width=kernel.width, random_state=0)
            for kernel in self._kernels
        ]

    def ours(self, number: int) -> list[float]:
        run = partial(self._ours.stability, self._rows[number], seed=number)
        return [run(kernel.metric, kernel.width).csi for kernel in self._kernels]

    def peer(self, number: int) -> list[float]:
        row = self._rows[number]
        return [
            peer.check_stability(
                row, self._model.predict_proba, num_features=len(row), distance_metric=kernel.metric
            )[0]
            for peer, kernel in zip(self._peers, self._kernels, strict=True)
        ]


def _speed(folder: Path) -> Json:
    lanes = _Lanes()
    named = {"ours": lanes.ours, "lime-stability": lanes.peer}

    def run(number: int) -> Json:
        return {
            name: _timed(named[name], number) for name in sorted(named, reverse=number % 2 == 1)
        }

    def peaks() -> Json:
        return {name: _peak_megabytes(partial(lane, _TIMED_ROWS)) for name, lane in named.items()}

    megabytes = kept(folder / "memory.json", peaks)  # first, so that it also warms both up
    numbers = tqdm(range(_TIMED_ROWS), desc="Beside lime-stability", unit=" rows")
    done = [kept(folder / f"{number}.json", partial(run, number)) for number in numbers]
    means = {name: pd.DataFrame([one[name] for one in done]).mean().to_dict() for name in named}
    return {
        "rows": _TIMED_ROWS,
        "faster": round(means["lime-stability"]["seconds"] / means["ours"]["seconds"], 2),
        **{name: rounded(means[name] | {"megabytes": megabytes[name]}) for name in named},  # type: ignore[arg-type]
    }


def _timed(lane: Callable[[int], list[float]], number: int) -> Json:
    started = time.perf_counter()
    csi = lane(number)
    seconds = time.perf_counter() - started
    return {"seconds": seconds} | {s.title: float(v) for s, v in zip(SETTINGS, csi, strict=True)}


def _peak_megabytes(work: Callable[[], Any]) -> float:
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


if __name__ == "__main__":
    main()
