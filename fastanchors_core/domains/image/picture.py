"""A picture as superpixels, and conditions on them."""

import hashlib
from collections.abc import Iterable
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from fastanchors_core.domains.image.segmenters import Segmenter, segment_ids
from fastanchors_core.errors import FastAnchorsError, brief
from fastanchors_core.types import IntArray, Json, Pixels

if TYPE_CHECKING:
    from fastanchors_core.domains.image.fills import Fill


@dataclass(frozen=True)
class SegmentCondition:
    """The superpixel with this id is kept."""

    segment: int

    def to_dict(self) -> Json:
        """The condition as plain JSON."""
        return {"segment": self.segment}

    @classmethod
    def from_dict(cls, data: Any) -> "SegmentCondition":
        """The inverse of `to_dict`."""
        segment = data.get("segment") if isinstance(data, dict) else None
        if not isinstance(segment, int | np.integer) or isinstance(segment, bool):
            raise FastAnchorsError(
                f"The condition {brief(data)} should look like {{'segment': 3}}."
            )
        return cls(int(segment))


class Picture:
    """One input, exactly as the model sees it. It is cut into superpixels only if need be."""

    def __init__(self, pixels: Pixels, segments: Segmenter | IntArray) -> None:
        self.pixels, self._segments = pixels, segments
        self.encoding: dict[str, Any] = {}
        self.key = pixels.shape, hashlib.sha256(np.ascontiguousarray(pixels).data).digest()

    fill: "Fill | None" = None  # if it is hidden in another way than its domain's

    def with_fill(self, fill: "Fill") -> "Picture":
        """The same picture and superpixels."""
        other = copy(self)
        other.fill = fill
        return other

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Picture) and self.key == other.key

    def __hash__(self) -> int:
        return hash(self.key)

    @cached_property
    def _cut(self) -> tuple[IntArray, IntArray]:
        """Kept small, since a build holds thousands of pictures."""
        given = self._segments
        ids = segment_ids(given, self.pixels) if callable(given) else given
        distinct = np.unique(ids).astype(np.int64)
        return distinct, np.searchsorted(distinct, ids).astype(np.int16)

    @cached_property
    def parts(self) -> tuple[SegmentCondition, ...]:
        """Its superpixels, by rising id."""
        return tuple(map(SegmentCondition, self._cut[0].tolist()))

    @property
    def regions(self) -> IntArray:
        """Each pixel's place in `parts`."""
        return self._cut[1]

    @property
    def segmentation(self) -> IntArray:
        """Each pixel's superpixel, by the segmenter's own id."""
        return np.asarray(self._cut[0][self.regions])


def on_segments(conditions: Iterable[Any]) -> list[SegmentCondition]:
    """An image rule's conditions, given as such or as dicts."""
    return [
        c if isinstance(c, SegmentCondition) else SegmentCondition.from_dict(c) for c in conditions
    ]


def phrases(conditions: Iterable[Any]) -> list[str]:
    """Each superpixel by its id."""
    return [f"superpixel #{condition.segment}" for condition in on_segments(conditions)]
