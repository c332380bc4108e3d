"""A new server's first answer, with each thing that can be wrong with its cache."""

import os
import shutil
from functools import partial
from pathlib import Path

import psutil

from benchmarks.serving.errands import explain_row
from benchmarks.serving.server import COMMAND, running_server
from benchmarks.serving.trials import timed
from benchmarks.serving.visitor import Visitor
from fastanchors_core.types import Json

FAULTS = ("deleted", "damaged", "read-only", "full")
_BOUND_BY_PERMISSIONS = ("setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override")
_ROOM_WHEN_FULL = 4096  # bytes per file


def first_answer(cache: Path, fault: str | None = None) -> Json:
    """The answer, its seconds, and whether the cache holds a model afterwards."""
    command: tuple[str, ...] = COMMAND
    if fault == "damaged":
        for path in cache.glob("*.joblib"):
            path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    elif fault:
        shutil.rmtree(cache)
    if fault == "read-only":
        cache.mkdir(0o555)
        command = (*_BOUND_BY_PERMISSIONS, *command) if os.geteuid() == 0 else command
    with running_server(cache, command) as server, Visitor(server.address) as visitor:
        if fault == "full":  # every write fails midway, as on a full disk
            server.process.rlimit(psutil.RLIMIT_FSIZE, (_ROOM_WHEN_FULL, _ROOM_WHEN_FULL))
        answer, seconds = timed(partial(explain_row, visitor, 0))
    cache.mkdir(exist_ok=True)
    return {"answer": answer, "seconds": seconds, "files": len(list(cache.iterdir()))}
