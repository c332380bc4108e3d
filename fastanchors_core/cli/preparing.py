"""`fastanchors prepare`."""

import argparse
import tempfile

from fastanchors_core.demo.preparing import chores
from fastanchors_core.errors import FastAnchorsError
from fastanchors_core.extras import MissingExtraError
from fastanchors_core.locations import cache_folder
from fastanchors_core.types import DOMAINS

_ROOM_NEEDED = 60 * 10**6  # bytes; all that the demos keep in the cache fits


def prepare(arguments: argparse.Namespace) -> None:
    """Do every chore that can be done, with a line on each."""
    _check_cache()
    failed = []
    for domain in arguments.only or DOMAINS:
        for title, work in chores(domain):
            print(f"{title}…", flush=True)
            try:
                work()
                print("  ready")
            except MissingExtraError as error:
                print(f"  skipped. {error}")
            except FastAnchorsError as error:
                print(f"  NOT READY. {error}")
                failed.append(title)
    if failed:
        raise FastAnchorsError(
            f"Not ready: {'; '.join(failed)}. The rest works without a network, and the same "
            "command tries these again."
        )
    print("All that is ready works without a network.")


def _check_cache() -> None:
    folder = cache_folder()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=folder) as file:
            file.write(bytes(_ROOM_NEEDED))
    except OSError as error:
        raise FastAnchorsError(
            f"The demos cannot be kept in the cache {folder} ({error.strerror}). Set "
            "FASTANCHORS_CACHE to a folder that can be written and has room."
        ) from error
