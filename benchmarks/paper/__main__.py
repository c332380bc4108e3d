"""The Anchors paper's evaluation, with our code: `python -m benchmarks.paper`.

Each bank, lane and input is saved as it ends, and running the command again resumes.
"""

import argparse
import json
from pathlib import Path

from benchmarks.environment import environment
from benchmarks.paper.banks import general_bank
from benchmarks.paper.ideas import run_ideas
from benchmarks.paper.report import markdown, write_figures
from benchmarks.paper.tasks import TASKS, Setting
from benchmarks.paper.timing import run_table
from fastanchors_core.locations import cache_folder
from fastanchors_core.types import Json

_PARTS = ("banks", "table", "ideas")


def main() -> None:
    """Run what is not yet done, print the tables, and draw the figures."""
    arguments = _arguments()
    summary: Json = {"table": {}, "ideas": {}}
    for name in arguments.tasks:
        folder = arguments.folder / (name + "-quick" * arguments.quick)
        folder.mkdir(parents=True, exist_ok=True)
        task = TASKS[name].quick() if arguments.quick else TASKS[name]
        loaded = task.load(Setting(folder, arguments.photos, arguments.quick))
        about = {"title": task.title, "environment": environment()}
        if {"banks", "table"} & {*arguments.parts}:
            banks = {size: general_bank(task, loaded, size, folder) for size in task.sizes}
        if "table" in arguments.parts:
            summary["table"][name] = about | run_table(task, loaded, banks, folder)
        if "ideas" in arguments.parts and task.idea_inputs:
            summary["ideas"][name] = about | run_ideas(task, loaded, folder)
    if arguments.record:
        _record(summary, arguments.record)
    print(markdown(summary))
    if summary["table"]:
        print(f"\nFigures 3 and 4 are in {write_figures(summary, arguments.folder)}.")


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=list(TASKS))
    parser.add_argument(
        "--parts", nargs="+", choices=_PARTS, default=_PARTS, help="only “table” is timed"
    )
    parser.add_argument("--photos", type=Path, help="for photos-yolo: a folder per class")
    parser.add_argument("--quick", action="store_true", help="tiny banks and a few inputs")
    parser.add_argument("--folder", type=Path, default=cache_folder() / "benchmarks" / "paper")
    parser.add_argument("--record", type=Path, help="update these tasks in a JSON summary")
    arguments = parser.parse_args()
    if "photos-yolo" in arguments.tasks and arguments.photos is None:
        parser.error("photos-yolo needs --photos. Give it, or name the other --tasks.")
    if arguments.quick and arguments.record:
        parser.error("A --quick run is too small to --record.")
    return arguments


def _record(summary: Json, path: Path) -> None:
    earlier = json.loads(path.read_text()) if path.exists() else {}
    merged = {part: earlier.get(part, {}) | tasks for part, tasks in summary.items()}
    ordered = {
        part: {name: tasks[name] for name in TASKS if name in tasks}
        for part, tasks in merged.items()
    }
    path.write_text(json.dumps(ordered, separators=(",", ":"), ensure_ascii=False) + "\n", "utf-8")


if __name__ == "__main__":
    main()
