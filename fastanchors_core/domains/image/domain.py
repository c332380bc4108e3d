"""Pictures, behind the `Domain` protocol."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any, Protocol

import numpy as np

from fastanchors_core.domains.image import prior, stored
from fastanchors_core.domains.image.fills import FALLBACKS, FILLS, Fill, Masked
from fastanchors_core.domains.image.picture import Picture, SegmentCondition, on_segments, phrases
from fastanchors_core.domains.image.segmenters import Segmenter
from fastanchors_core.domains.masked import Encoding, MaskedDomain, MaskNeighbourhood
from fastanchors_core.domains.protocol import (
    Drawn,
    LearnsFromSamples,
    Observations,
    listed_conditions,
)
from fastanchors_core.errors import FastAnchorsError, brief, brief_list
from fastanchors_core.search.guided.tuning import SLOW_LABELS
from fastanchors_core.support.pixels import is_one_picture
from fastanchors_core.support.vectors import unit
from fastanchors_core.types import (
    Arrays,
    BoolArray,
    Conditions,
    FloatArray,
    IntArray,
    Json,
    Label,
    Pixels,
)

_CALL_SIZE = 64
_CALL_BYTES = 64 << 20  # so that memory grows neither with the samples nor with the picture


class Encoder(Protocol):
    """Embeds pictures and their superpixels."""

    @property
    def name(self) -> str:
        """What banks record."""

    def encode(self, pixels: Pixels, regions: IntArray) -> Encoding:
        """The picture's vector, of length 1, and one per region number, the longest of length 1."""


@dataclass(frozen=True, eq=False)
class ImageDomain(MaskedDomain, LearnsFromSamples):
    """One way to cut pictures and to hide their parts. See `Domain` for each method."""

    segmenter: Segmenter
    fill: Fill
    encoder: Encoder
    prepare: Callable[[Any], Pixels]  # reads a picture, with any resizing and cropping by the model
    model_composes: bool  # whether the model takes `Masked` samples
    salience: FloatArray | None = None

    name = "image"
    tuning = SLOW_LABELS
    embedded_at_once = 16
    picks_lenders = True
    alike_within = 0.93  # beyond it, a fox passes for a dog and a ferret for a tiger

    @property
    def neighbourhood_name(self) -> str:
        return f"superpixels:{self.fill.name}"

    @property
    def encoder_name(self) -> str:
        return self.encoder.name

    @property
    def signature(self) -> Json:
        return {"encoder": self.encoder_name, "fill_may_give_way": self.fill.may_give_way}

    def fill_of(self, item: Picture) -> Fill:
        """What hides this picture's superpixels."""
        return item.fill or self.fill

    def neighbourhood_of(self, item: Picture) -> str:
        return f"superpixels:{self.fill_of(item).name}"

    def hidden_otherwise(self, item: Picture) -> list[Picture]:
        may_change = self.fill.may_give_way and item.fill is None
        return [item.with_fill(Fill(name)) for name in FALLBACKS] if may_change else []

    def parts(self, item: Picture) -> Sequence[SegmentCondition]:
        return item.parts

    def read(self, x: Any) -> Picture:
        return Picture(self.prepare(x.pixels if isinstance(x, Picture) else x), self.segmenter)

    def read_many(self, xs: Any) -> list[Picture]:
        if is_one_picture(xs) or isinstance(xs, Mapping) or not isinstance(xs, Iterable):
            raise FastAnchorsError(f"Expected a list of pictures, but got {brief(xs)}.")

        def name(number: int, x: Any) -> str:
            return f"Picture {x if isinstance(x, str | os.PathLike) else f'number {number}'}"

        return self._read_each(xs, name)

    def read_conditions(self, conditions: Any) -> Conditions:
        return tuple(dict.fromkeys(on_segments(listed_conditions(conditions))))

    def batches(self, items: Sequence[Picture]) -> Iterator[tuple[list[int], Any]]:
        for _, run in groupby(range(len(items)), lambda number: items[number].pixels.shape):
            numbers = list(run)
            size = self.call_size(items[numbers[0]], None)
            for start in range(0, len(numbers), size):
                part = numbers[start : start + size]
                yield part, np.stack([items[number].pixels for number in part])

    def call_size(self, item: Picture, asked: int | None) -> int:
        return max(1, min(asked or _CALL_SIZE, _CALL_BYTES // item.pixels.nbytes))

    def blank(self, item: Picture) -> Picture:
        return Picture(self.fill_of(item).all_hidden(item), self.segmenter)

    def identity(self, item: Picture) -> str:
        return repr(item.key)

    def to_record(self, item: Picture) -> Json:
        return stored.to_record(item)

    def from_records(self, records: Sequence[Any], signature: Json) -> list[Picture]:
        self._check_encoder(signature)
        return [stored.from_record(record) for record in records]

    def notes(self, item: Picture, needs_nothing: bool) -> list[str]:
        if item.fill is None:
            return []
        return [
            f"With every superpixel in {self.fill.wording}, the prediction stayed. So a hidden "
            f"superpixel becomes {item.fill.wording} here."
        ]

    def why_no_condition(self, item: Picture, blank_agrees: bool) -> list[str]:
        fill = self.fill_of(item)
        if not blank_agrees:
            return [
                "No region needed: hiding half of the superpixels, whichever they are, hardly ever "
                "changes the prediction. Fewer superpixels or another fill may show a region."
            ]
        others = " or ".join(name for name in FILLS if name != fill.name)
        advice = (
            "So are grey and a blur. It may rest on something that the picture lacks. If not, try "
            "a picture as the fill, such as a black one."
            if fill.may_give_way
            else f"Try another fill, such as {others}."
        )
        return [
            f"No region needed: a hidden superpixel becomes {fill.wording}, and that is enough "
            f"for this prediction. {advice}"
        ]

    def neighbourhood(
        self, item: Picture, label: Label, fine: bool, borrowed: Conditions
    ) -> MaskNeighbourhood:
        hidden, guess = self.fill_of(item).all_hidden(item), None
        if fine and self.salience is not None and self.salience.any():
            traits = prior.traits(item, hidden, self._encoding(item))
            guess = prior.guess(self.salience, traits)

        def render(kept: BoolArray, seeds: IntArray) -> Masked | Pixels:
            masked = Masked(item.pixels, hidden, item.regions, kept)
            return masked if self.model_composes else masked.pixels()

        return MaskNeighbourhood(item.parts, render, guess)

    def sample(
        self, item: Picture, conditions: Conditions, count: int, rng: np.random.Generator
    ) -> Drawn:
        in_pixels = replace(self, model_composes=False)  # users see these samples
        return MaskedDomain.sample(in_pixels, item, conditions, count, rng)

    def _encodings(self, items: Sequence[Picture]) -> Iterator[Encoding]:
        return (self.encoder.encode(item.pixels, item.regions) for item in items)

    def fit_prior(self, observed: Sequence[Observations], heartbeat: Callable[[], None]) -> Arrays:
        lent, described, lends = [], [], []
        for seen in observed:
            heartbeat()
            item, encoding = seen.item, next(self._encodings([seen.item]))
            lent.append(self._of_rule(item, seen.conditions, unit(encoding[1])))
            described.append(prior.traits(item, self.fill_of(item).all_hidden(item), encoding))
            places = list(map(item.parts.index, seen.conditions))
            if seen.is_sure is not None:
                lends.append(seen.is_sure and not prior.is_background(item, encoding, places))
        return {
            "rule_lends": np.array(lends),
            "rule_segments": np.concatenate(lent),
            "salience": prior.fit_salience(observed, described),
        }

    def with_prior(
        self, arrays: Arrays, items: Sequence[Picture], rules: Sequence[Conditions]
    ) -> "ImageDomain":
        vectors = self._by_part(arrays["rule_segments"], items, rules)
        return replace(self, salience=arrays["salience"], rule_vectors=vectors)

    def _distances(self, parts: FloatArray, lent: FloatArray) -> FloatArray:
        """The superpixel that holds most of the lent one's features is nearest.

        By direction alone, a blank background is often more like an object than another object is.
        """
        return np.sqrt(np.maximum(2 - 2 * parts @ lent, 0))

    def _is_cut_alike(self, prototype: Picture, item: Picture) -> bool:
        return prototype == item and np.array_equal(prototype.segmentation, item.segmentation)

    def phrases(self, conditions: Conditions) -> list[str]:
        return [
            ("the picture keeps " if not n else "") + p for n, p in enumerate(phrases(conditions))
        ]

    def _not_a_part(self, condition: SegmentCondition, item: Picture) -> FastAnchorsError:
        ids = brief_list([part.segment for part in item.parts], 20)
        return FastAnchorsError(
            f"The picture has no superpixel {condition.segment}. Its superpixels are {ids}."
        )
