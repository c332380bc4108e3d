"""The dashboard under load, on Linux: `python -m benchmarks.serving`."""

import json
from collections.abc import Callable
from functools import partial
from pathlib import Path

from benchmarks.command import new_parser, resumable
from benchmarks.records import kept, record_parts
from benchmarks.serving import errands, trials
from benchmarks.serving.cache_faults import FAULTS, first_answer
from benchmarks.serving.server import Server, running_server, server_of_commit
from fastanchors_core.types import Json

_VISITORS, _REPEATS, _ROWS = 20, 3, 60
_RELEASE = "946fe90"
# Streamlit keeps a closed tab for minutes. Memory can level off only in a trial that outlasts that.
_EXPLANATIONS, _UPLOADS, _UPLOADED_ROWS = 1000, 600, 20_000


def _neighbours(server: Server) -> Json:
    trials.page_seconds(server, 1)  # loads the model
    figures = {"idle": trials.page_seconds(server, _REPEATS)}
    for name, start in (("search", errands.start_slow_search), ("build", errands.start_slow_build)):
        trials.seconds_until_idle(server)
        figures[name] = trials.beside(server, start, _REPEATS)
    return figures


def _beside_release(server: Server, folder: Path) -> Json:
    with server_of_commit(_RELEASE, folder / _RELEASE) as released:
        servers = {"now": server, _RELEASE: released}
        rows = trials.row_changes(servers, _ROWS)
        crowds = {name: trials.crowd(one, _VISITORS, _REPEATS) for name, one in servers.items()}
    return {name: {"row": rows[name], "crowd": crowds[name]} for name in servers}


_ON_ONE_SERVER: dict[str, Callable[[Server], Json]] = {
    "neighbours": _neighbours,
    "leaving": lambda on: {
        way: trials.leaving(on, [way]) for way in ("close", "switch", "reload", "stay")
    },
    "explanations": lambda on: {"megabytes": trials.megabytes_over_explanations(on, _EXPLANATIONS)},
    "uploads": lambda on: {
        "megabytes": trials.megabytes_over_uploads(on, _UPLOADS, _UPLOADED_ROWS)
    },
}
_PARTS = ("waits", *_ON_ONE_SERVER, "cache")


def main() -> None:
    """Run what is not yet done, each part on a new server, and print the figures."""
    parser = new_parser(__doc__, "serving")
    parser.add_argument("--parts", nargs="+", choices=_PARTS, default=_PARTS)
    arguments = parser.parse_args()
    with resumable(parser, arguments) as where:
        folder = arguments.folder
        summary = {p: kept(folder / f"{p}.json", partial(_run, p, folder)) for p in arguments.parts}
        if arguments.record:
            record_parts(arguments.record, summary, where)
        print(json.dumps(summary, indent=1))


def _run(part: str, folder: Path) -> Json:
    if part == "cache":
        return _cache_faults(folder / "faulty-cache")
    with running_server(folder / "cache") as server:
        return _beside_release(server, folder) if part == "waits" else _ON_ONE_SERVER[part](server)


def _cache_faults(cache: Path) -> Json:
    expected = first_answer(cache)["answer"]
    runs = {fault or "sound": first_answer(cache, fault) for fault in (None, *FAULTS)}
    return {
        fault: {"seconds": run["seconds"], "same_answer": run["answer"] == expected}
        for fault, run in runs.items()
    }


if __name__ == "__main__":
    main()
