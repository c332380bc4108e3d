"""Running a command, with errors as an exit status."""

import argparse
import errno
import io
import logging
import os
import signal
import sys
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from fastanchors_core.cli.parser import new_parser
from fastanchors_core.errors import FastAnchorsError, brief
from fastanchors_core.readers.models.opening import takes_timeout
from fastanchors_core.support.files import check_writable, locked
from fastanchors_core.workers.scratch import remove_abandoned_folders


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command. A user's error goes to stderr, with exit status 2."""
    words = list(sys.argv[1:] if argv is None else argv)
    if not words or (words[0].startswith("-") and words[0] not in ("-h", "--help")):
        words.insert(0, "app")
    arguments = new_parser().parse_args(words)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a console may lack a user's letters
    remove_abandoned_folders()
    try:
        with _telling(), _tidying_up_when_terminated(), _alone_on(getattr(arguments, "out", None)):
            _refuse_idle_timeout(arguments)
            return arguments.run(arguments) or 0
    except BrokenPipeError:  # as when piped into `head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except FastAnchorsError as error:
        print(f"fastanchors: {error}", file=sys.stderr)
        return 2
    except OSError as error:
        if error.errno != errno.ENAMETOOLONG:
            raise
        print(f"fastanchors: {brief(str(error.filename))} is too long a name.", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130


def _refuse_idle_timeout(arguments: argparse.Namespace) -> None:
    """Of two models, one that takes it is enough."""
    models = (getattr(arguments, name, None) for name in ("model", "other_model", "old_model"))
    is_given = getattr(arguments, "timeout", None) is not None
    if is_given and not any(map(takes_timeout, filter(None, models))):
        raise FastAnchorsError(
            "--timeout is for a service or a function of your own, and would not limit this model."
        )


@contextmanager
def _telling() -> Iterator[None]:
    """Send warnings, news of resumed work, and what a stopped run has kept to stderr."""
    log, handler = logging.getLogger("fastanchors_core"), logging.StreamHandler()
    level = log.level
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda text, *_, **__: print(f"Note: {text}", file=sys.stderr)
            yield
    except BaseException as error:
        with suppress(OSError):  # after a hang-up there is no terminal
            for note in getattr(error, "__notes__", ()):
                print(note, file=sys.stderr)
        raise
    finally:
        log.removeHandler(handler)
        log.setLevel(level)


@contextmanager
def _alone_on(out: Path | None) -> Iterator[None]:
    """A second run on one `--out` is refused before it reads or trains anything."""
    with ExitStack() as stack:
        if out is not None:
            check_writable(out)
            stack.enter_context(locked(out))
        yield


@contextmanager
def _tidying_up_when_terminated() -> Iterator[None]:
    """By default, these signals would leave worker processes and their copy of the data behind."""
    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            for name in ("SIGTERM", "SIGHUP"):
                number = getattr(signal, name, None)  # Windows has no hang-up
                if number and signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
                    previous = signal.signal(number, lambda number, _: sys.exit(128 + number))
                    stack.callback(signal.signal, number, previous)
        yield
