"""Ways to embed superpixels for HT: pooling one feature map, or a pass per cut-out."""

import time
from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import ndimage

from benchmarks.records import kept, rounded
from fastanchors_core import Borrowed
from fastanchors_core.demo import PicturesDemo
from fastanchors_core.domains.image.picture import Picture
from fastanchors_core.models.image.encoder import DEFAULT_ENCODER, ImageEncoder
from fastanchors_core.support.vectors import unit
from fastanchors_core.types import FloatArray, Json

_SAMPLES = 32
_GREY = 128
_ENCODER = ImageEncoder(DEFAULT_ENCODER)


def _pooled(picture: Picture, places: Sequence[int]) -> FloatArray:
    return _ENCODER.encode(picture.pixels, picture.regions)[1][list(places)]


def _directions(picture: Picture, places: Sequence[int]) -> FloatArray:
    return unit(_pooled(picture, places))


def _cut_outs(picture: Picture, places: Sequence[int]) -> FloatArray:
    """Each on grey, cropped to its bounds, which the encoder scales up."""
    boxes = ndimage.find_objects(picture.regions + 1)
    alone = [
        np.where(picture.regions[..., None] == p, picture.pixels, _GREY)[boxes[p]] for p in places
    ]
    return unit(_ENCODER.feature_maps(alone).mean(axis=(1, 2)))


_WAYS = {"pooled": _pooled, "directions": _directions, "cut-outs": _cut_outs}


def compare_matching(demo: PicturesDemo, inputs: Sequence[Any], folder: Path) -> Json:
    """The mean precision of the rules that each way borrows, its time, and its gain on chance."""
    bank = demo.bank()
    folder.mkdir(parents=True, exist_ok=True)

    def run(number: int) -> Json:
        events = demo.explainer.stream(inputs[number], bank)
        borrowed = next(event for event in events if isinstance(event, Borrowed))
        events.close()
        return _one_input(demo, inputs[number], borrowed, number) if borrowed.matches else {}

    done = [kept(folder / f"{n}.json", partial(run, n)) for n in range(len(inputs))]
    rows = pd.DataFrame([one for one in done if one])
    errors = {f"{n} error": rows[f"{n} gain"].sem() for n in _WAYS}
    return rounded({"inputs": len(rows), **{n: rows[n].mean() for n in rows.columns}, **errors})


def _one_input(demo: PicturesDemo, x: Any, borrowed: Borrowed, seed: int) -> Json:
    picture, prototype = Picture(*demo.explainer.view(x)), borrowed.prototype_input
    lent = [prototype.parts.index(match.source) for match in borrowed.matches]
    count, rules, figures = len(picture.parts), {}, {}
    for name, embed in _WAYS.items():
        started = time.perf_counter()
        own = embed(picture, range(count))
        figures[f"{name} seconds"] = time.perf_counter() - started
        rules[name] = {*(embed(prototype, lent) @ own.T).argmax(axis=1).tolist()}

    @cache
    def precision(places: frozenset[int]) -> float:
        rule = [picture.parts[place] for place in places]
        return demo.explainer.measure(x, rule, samples=_SAMPLES, seed=seed).precision

    shuffled = np.random.default_rng(seed).permutation(count).tolist()
    for name, places in rules.items():
        figures[name] = precision(frozenset(places))
        figures[f"{name} gain"] = figures[name] - precision(frozenset(shuffled[: len(places)]))
        figures[f"{name} length"] = len(places)
    return figures
