"""Running a command, with errors as an exit status."""

import io
import os
import signal
import sys
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from fastanchors_core.cli.parser import new_parser
from fastanchors_core.errors import FastAnchorsError


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command. A user's error goes to stderr, with exit status 2."""
    words = list(sys.argv[1:] if argv is None else argv)
    if not words or (words[0].startswith("-") and words[0] not in ("-h", "--help")):
        words.insert(0, "app")
    arguments = new_parser().parse_args(words)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a console may lack a user's letters
    try:
        with warnings.catch_warnings(), _tidying_up_when_terminated():
            warnings.showwarning = lambda text, *_, **__: print(f"Note: {text}", file=sys.stderr)
            arguments.run(arguments)
    except BrokenPipeError:  # as when piped into `head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except FastAnchorsError as error:
        print(f"fastanchors: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    return 0


@contextmanager
def _tidying_up_when_terminated() -> Iterator[None]:
    """By default, SIGTERM would leave worker processes and their copy of the data behind."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    previous = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, previous)
