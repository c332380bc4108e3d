"""What every benchmark's command shares: its folder, its record, and resuming."""

import argparse
import hashlib
import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import fastanchors_core
from benchmarks.environment import described, environment
from benchmarks.records import kept
from fastanchors_core.support.files import ASSETS, cache_folder
from fastanchors_core.types import Json

_STAMP = "started.json"
_INTERRUPTED = 130


def new_parser(description: str | None, name: str) -> argparse.ArgumentParser:
    """A parser with --folder and --record."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument(
        "--folder",
        type=Path,
        default=cache_folder() / "benchmarks" / name,
        help="keeps each finished piece, for resuming (default: %(default)s)",
    )
    parser.add_argument("--record", type=Path, help="write what was run to this JSON summary")
    return parser


def existing(text: str) -> Path:
    """An argument that names a file or folder to read."""
    if not Path(text).exists():
        raise argparse.ArgumentTypeError(f"{text} does not exist")
    return Path(text)


@contextmanager
def resumable(parser: argparse.ArgumentParser, arguments: argparse.Namespace) -> Iterator[Json]:
    """Check the paths before any work is done, and give the environment that the run began in."""
    folder, record = arguments.folder, arguments.record
    if record and (record.is_dir() or not record.parent.is_dir()):
        parser.error(f"--record {record} must name a file in a folder that exists.")
    now, is_resumed = environment() | {"code": _code_digest()}, (folder / _STAMP).exists()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        began = kept(folder / _STAMP, lambda: now)
        other_inputs = _other_inputs(arguments)
    except (OSError, json.JSONDecodeError) as error:
        parser.error(f"--folder {folder} cannot be used: {error}")
    changed = [key for key in now if key != "date" and now[key] != began.get(key)] + other_inputs
    if changed:
        parser.error(
            f"{folder} holds a run from {began.get('date')}, and these have changed since: "
            f"{', '.join(changed)}. Delete that folder, or give another --folder."
        )
    if is_resumed:
        print(f"Resuming the run in {folder}. Finished pieces are not run again.", file=sys.stderr)
    try:
        yield began
    except KeyboardInterrupt:
        parser.exit(_INTERRUPTED, "\nStopped. The same command resumes.\n")
    print(f"\n{described(began)}")


def _other_inputs(arguments: argparse.Namespace) -> list[str]:
    """The flags that name other files than when this folder first met them."""
    changed = []
    for flag, path in vars(arguments).items():
        if isinstance(path, Path) and flag not in ("folder", "record"):
            now = {"path": str(path.resolve())}
            if kept(arguments.folder / f"given-{flag}.json", now.copy) != now:
                changed.append(f"--{flag}")
    return changed


def _code_digest() -> str:
    """Of all that decides a figure: the library, the benchmarks and the shipped banks."""
    package, digest = Path(fastanchors_core.__file__).parent, hashlib.sha256()
    for group in (
        package.rglob("*.py"),
        Path(__file__).parent.rglob("*.py"),
        ASSETS.rglob("*.bank"),
    ):
        for path in sorted(group):
            digest.update(path.read_bytes())
    return digest.hexdigest()[:12]
