"""Everything that the demos would otherwise train or download on first use."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import TypeAlias

from fastanchors_core.demo.adult import load_adult
from fastanchors_core.demo.catalogue import DEMOS, Demo
from fastanchors_core.demo.pictures import PicturesDemo, load_pictures
from fastanchors_core.demo.reviews import ReviewsDemo, load_reviews

Chore: TypeAlias = tuple[str, Callable[[], object]]  # its title, and the work
_SHARED: dict[str, list[Chore]] = {
    "text": [
        ("The encoder of text banks", lambda: _open_bank(load_reviews("rf"))),
        ("The model that guesses hidden words", lambda: load_reviews("rf", language_model=True)),
    ],
    "image": [("The encoder of image banks", lambda: _open_bank(load_pictures()))],
}


def chores(domain: str) -> Iterator[Chore]:
    """Each loads its part as the dashboard does, so what passes here also works there."""
    for demo in DEMOS:
        if demo.domain == domain:
            yield demo.title, partial(_open, demo)
    yield from _SHARED.get(domain, [])


def _open(demo: Demo) -> object:
    has_certificates = demo.domain == "tabular" and demo.bank_path.exists()
    return load_adult(demo.kind).bank() if has_certificates else demo.open()


def _open_bank(demo: ReviewsDemo | PicturesDemo) -> None:
    demo.explainer.bank_mismatch(demo.bank())
