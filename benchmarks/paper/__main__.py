"""The Anchors paper's evaluation, with our code: `python -m benchmarks.paper`.

Each bank, lane and input is saved as it ends, and running the command again resumes.
"""

import argparse
import json
import sys
from pathlib import Path

from benchmarks.command import existing, new_parser, resumable
from benchmarks.paper.banks import general_bank
from benchmarks.paper.ideas import run_ideas
from benchmarks.paper.report import markdown, write_figures
from benchmarks.paper.tasks import TASKS, Setting
from benchmarks.paper.timing import run_table
from fastanchors_core.types import Json

_PARTS = ("banks", "table", "ideas")
_ON_PHOTOS = "photos-yolo"


def main() -> None:
    """Run what is not yet done, print the tables, and draw the figures."""
    parser = new_parser(__doc__, "paper")
    arguments = _arguments(parser)
    with resumable(parser, arguments) as where:
        summary = _run(arguments, where)
        if arguments.record:
            _record(summary, arguments.record)
        print(markdown(summary) or f"No table was asked for. The banks are in {arguments.folder}.")
        if summary["table"]:
            print(f"\nFigures 3 and 4 are in {write_figures(summary, arguments.folder)}.")


def _run(arguments: argparse.Namespace, where: Json) -> Json:
    summary: Json = {"table": {}, "ideas": {}}
    for name in arguments.tasks:
        folder = arguments.folder / (name + ("-quick" if arguments.quick else ""))
        folder.mkdir(exist_ok=True)
        task = TASKS[name].quick() if arguments.quick else TASKS[name]
        loaded = task.load(Setting(folder, arguments.photos, arguments.quick))
        about = {"title": task.title, "environment": where}
        if {"banks", "table"} & {*arguments.parts}:
            banks = {size: general_bank(task, loaded, size, folder) for size in task.sizes}
        if "table" in arguments.parts:
            summary["table"][name] = about | run_table(task, loaded, banks, folder)
        if "ideas" in arguments.parts and task.idea_inputs:
            summary["ideas"][name] = about | run_ideas(task, loaded, folder)
    return summary


def _arguments(parser: argparse.ArgumentParser) -> argparse.Namespace:
    parser.add_argument(
        "--tasks", nargs="+", choices=TASKS, help=f"default: all; {_ON_PHOTOS} needs --photos"
    )
    parser.add_argument(
        "--parts", nargs="+", choices=_PARTS, default=_PARTS, help="only “table” is timed"
    )
    parser.add_argument("--photos", type=existing, help=f"for {_ON_PHOTOS}: a folder per class")
    parser.add_argument("--quick", action="store_true", help="tiny banks and a few inputs")
    arguments = parser.parse_args()
    if arguments.quick and arguments.record:
        parser.error("A --quick run is too small to --record.")
    if arguments.photos is None:
        if _ON_PHOTOS in (arguments.tasks or ()):
            parser.error(f"{_ON_PHOTOS} needs --photos.")
        if not arguments.tasks:
            print(f"{_ON_PHOTOS} is left out, since it needs --photos.", file=sys.stderr)
    arguments.tasks = arguments.tasks or [n for n in TASKS if arguments.photos or n != _ON_PHOTOS]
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
