"""Pictures, their conditions and their arrays as a bank stores them."""

import base64
from collections.abc import Hashable, Sequence
from typing import Any, ClassVar

import numpy as np
from pydantic import StrictStr, TypeAdapter

from fastanchors_core.domains.image.picture import Picture, phrases
from fastanchors_core.domains.image.prior import TRAITS
from fastanchors_core.errors import FastAnchorsError, brief
from fastanchors_core.support.pixels import decode, encode_png
from fastanchors_core.types import Arrays, Conditions, FloatArray, Json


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

    noun: ClassVar[str] = "picture"
    feature: ClassVar[str] = "superpixel"

    def __init__(self, signature: Json) -> None:
        TypeAdapter(StrictStr).validate_python(signature["encoder"])

    def conditions(self, record: Any, stored: Sequence[Any]) -> Conditions:
        try:
            parts = from_record(record).parts
        except (FastAnchorsError, IndexError, OverflowError) as error:
            raise ValueError("one of its pictures cannot be read") from error
        known = [part.to_dict() for part in parts]
        if strays := [data for data in stored if data not in known]:
            raise ValueError(f"{brief(strays[0])} is no superpixel of its picture")
        return tuple(parts[known.index(data)] for data in stored)

    def input_key(self, record: Any) -> Any:
        return record["pixels"]  # however it was cut into superpixels

    def rule_key(self, conditions: Conditions, embedding: FloatArray) -> Hashable:
        # A superpixel's id means nothing in another picture, so pictures must look the same too.
        return frozenset(phrases(conditions)), embedding.round(2).tobytes()

    def check_arrays(self, arrays: Arrays, rules: Sequence[Conditions], width: int) -> None:
        expected = {"salience": (TRAITS + 1,), "rule_segments": (sum(map(len, rules)), width)}
        for name, shape in expected.items():
            if (arrays[name].dtype.kind, arrays[name].shape) != ("f", shape):
                raise ValueError(f"its array {name} does not fit its prototypes")
        lends = arrays.get("rule_lends")
        if lends is not None and (lends.dtype, lends.shape) != (bool, (len(rules),)):
            raise ValueError("its array rule_lends does not fit its prototypes")

    def describe(self, record: Any) -> str:
        return f"a picture of {len(record['ids'])} superpixels"

    def real_data(self, inputs: int, conditions: Conditions, arrays: Arrays) -> str:
        return f"{inputs:,} of your pictures"

    def phrases(self, conditions: Conditions) -> list[str]:
        return phrases(conditions)
