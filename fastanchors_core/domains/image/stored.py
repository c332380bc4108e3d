"""Pictures, their conditions and their arrays as a bank stores them."""

import base64
from collections.abc import Sequence
from typing import Any

import numpy as np

from fastanchors_core.domains.image.picture import Picture, SegmentCondition, phrases
from fastanchors_core.domains.image.salience import TRAITS
from fastanchors_core.errors import FastAnchorsError, brief
from fastanchors_core.pixels import decode, encode_png
from fastanchors_core.types import Arrays, Conditions, Json


def to_record(picture: Picture) -> Json:
    """Two PNGs in base64: the pixels, and each one's place in `ids` as 256 × red + green."""
    places = np.stack([*np.divmod(picture.regions, 256), np.zeros_like(picture.regions)], axis=-1)
    return {
        "pixels": base64.b64encode(encode_png(picture.pixels)).decode(),
        "regions": base64.b64encode(encode_png(places.astype(np.uint8))).decode(),
        "ids": [part.segment for part in picture.parts],
    }


def from_record(record: Json) -> Picture:
    """The inverse of `to_record`."""
    pixels, places = (decode(base64.b64decode(record[k]), k) for k in ("pixels", "regions"))
    if pixels.shape != places.shape:
        raise ValueError("a picture and its superpixels differ in size")
    ids = np.array(record["ids"], dtype=np.int64)
    return Picture(pixels, ids[256 * places[..., 0].astype(np.intp) + places[..., 1]])


class StoredPictures:
    """Checks an image bank's entries. See `StoredForm`."""

    def __init__(self, signature: Json) -> None:
        if not isinstance(signature["encoder"], str):
            raise ValueError(f"its encoder is {brief(signature['encoder'])}")
        self._parts: Sequence[SegmentCondition] = ()

    def check_record(self, record: Any) -> None:
        try:
            self._parts = from_record(record).parts
        except (FastAnchorsError, IndexError, OverflowError) as error:
            raise ValueError("one of its pictures cannot be read") from error

    def condition(self, data: Any) -> SegmentCondition:
        for part in self._parts:
            if part.to_dict() == data:
                return part
        raise ValueError(f"{brief(data)} is no superpixel of its picture")

    def check_arrays(self, arrays: Arrays, rules: Sequence[Conditions], width: int) -> None:
        expected = {"salience": (TRAITS + 1,), "rule_segments": (sum(map(len, rules)), width)}
        for name, shape in expected.items():
            if (arrays[name].dtype.kind, arrays[name].shape) != ("f", shape):
                raise ValueError(f"its array {name} does not fit its prototypes")

    def describe(self, record: Any) -> str:
        return f"a picture of {len(record['ids'])} superpixels"

    def real_data(self, inputs: int, conditions: Conditions, arrays: Arrays) -> str:
        return f"{inputs:,} of your pictures"

    def phrases(self, conditions: Conditions) -> list[str]:
        return phrases(conditions)
