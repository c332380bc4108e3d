"""`fastanchors prepare`."""

import argparse
import tempfile
from collections.abc import Callable, Iterator
from functools import partial

from fastanchors_core.demo import load_pictures
from fastanchors_core.errors import FastAnchorsError
from fastanchors_core.support.extras import MissingExtraError
from fastanchors_core.support.files import cache_folder
from fastanchors_core.types import DOMAINS
from fastanchors_core.workspace.demos import (
    DEMOS,
    Listing,
    pictures_workspace,
    reviews_workspace,
    usable_bank,
)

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


def chores(domain: str) -> Iterator[tuple[str, Callable[[], object]]]:
    """Each loads its part as the dashboard does, so what passes here also works there."""
    yield from ((demo.title, partial(_open, demo)) for demo in DEMOS if demo.domain == domain)
    if domain == "text":
        yield "The encoder of text banks", lambda: usable_bank(reviews_workspace("rf"))
        guessing = partial(reviews_workspace, "rf", language_model=True)
        yield "The model that guesses hidden words", guessing
    if domain == "image":
        yield (
            "The encoder of image banks",
            lambda: usable_bank(pictures_workspace(load_pictures(), {})),
        )


def _open(demo: Listing) -> None:
    workspace = demo.open()
    if demo.domain == "tabular":
        workspace.default_bank(True)  # it may need a refresh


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
