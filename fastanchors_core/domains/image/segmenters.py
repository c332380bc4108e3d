"""Cutting a picture into superpixels."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from PIL import Image

from fastanchors_core.errors import FastAnchorsError, brief
from fastanchors_core.settings import checked_count
from fastanchors_core.types import IntArray, Pixels

SEGMENTERS = ("slic", "quickshift", "felzenszwalb")
DEFAULT_SEGMENTS = 15
MAX_SEGMENTS = 500
_WORKING_PIXELS = 256 * 256  # a larger picture is cut at this size, which is far quicker

Segmenter = Callable[[Pixels], Any]


def choose_segmenter(segmenter: str | Segmenter | None, count: int | None) -> Segmenter:
    """The user's own function, or one of scikit-image's."""
    if callable(segmenter):
        if count is not None:
            raise FastAnchorsError("segments is for the named segmenters, not for a function.")
        return segmenter
    if segmenter is not None and segmenter not in SEGMENTERS:
        raise FastAnchorsError(
            f"segmenter is {brief(segmenter)}, but must be {', '.join(SEGMENTERS)} or a function."
        )
    count = checked_count("segments", DEFAULT_SEGMENTS if count is None else count, 1)
    if count > MAX_SEGMENTS // 2:
        raise FastAnchorsError(f"segments is {count}, but the limit is {MAX_SEGMENTS // 2}.")
    return _Named(segmenter or SEGMENTERS[0], count)


def segment_ids(segmenter: Segmenter, pixels: Pixels) -> IntArray:
    """The segmenter's answer, checked."""
    try:
        ids = np.array(segmenter(pixels.copy()))
    except Exception as error:
        raise FastAnchorsError(f"The segmenter raised {type(error).__name__}: {error}") from error
    if ids.shape != pixels.shape[:2] or ids.dtype.kind not in "biu":
        raise FastAnchorsError(
            f"The segmenter returned {ids.dtype} values of shape {ids.shape}, but must return "
            f"one whole number per pixel, of shape {pixels.shape[:2]}."
        )
    if (count := len(np.unique(ids))) > MAX_SEGMENTS:
        raise FastAnchorsError(
            f"The segmenter made {count:,} segments, but the limit is {MAX_SEGMENTS}."
        )
    return ids.astype(np.int64)


@dataclass(frozen=True)
class _Named:
    """About `count` superpixels, numbered from 1 in reading order."""

    name: str
    count: int

    def __call__(self, pixels: Pixels) -> IntArray:
        height, width = pixels.shape[:2]
        scale = math.sqrt(_WORKING_PIXELS / (height * width))
        if scale >= 1:
            return self._cut(pixels)
        size = math.ceil(width * scale), math.ceil(height * scale)
        small = self._cut(np.array(Image.fromarray(pixels).resize(size, Image.Resampling.BOX)))
        rows, columns = np.arange(height) * size[1] // height, np.arange(width) * size[0] // width
        return np.asarray(small[rows[:, None], columns])

    def _cut(self, pixels: Pixels) -> IntArray:
        from skimage import segmentation  # slow to import

        cutters: Any = segmentation
        if self.name == "slic":
            ids = cutters.slic(pixels, self.count, compactness=20, sigma=0.5)
        elif self.name == "quickshift":
            ids = cutters.quickshift(pixels, ratio=0.3, kernel_size=2, max_dist=10, rng=0)
        else:
            smallest = max(1, pixels[..., 0].size // (20 * self.count))
            ids = cutters.felzenszwalb(pixels, scale=50, sigma=0.6, min_size=smallest)
        if self.name != "slic":
            ids = _merged(np.unique(ids, return_inverse=True)[1], pixels, self.count)
        _, firsts, places = np.unique(ids, return_index=True, return_inverse=True)
        return np.asarray(firsts.argsort().argsort()[places] + 1)


def _merged(ids: IntArray, pixels: Pixels, count: int) -> IntArray:
    """The smallest region joins the neighbour nearest in colour, until `count` are left."""
    areas = np.bincount(ids.ravel()).astype(float)
    sums = np.stack([np.bincount(ids.ravel(), pixels[..., c].ravel()) for c in range(3)], axis=1)
    touches = np.eye(len(areas), dtype=bool)
    touches[ids[1:], ids[:-1]] = touches[ids[:, 1:], ids[:, :-1]] = True
    touches |= touches.T
    owners = np.arange(len(areas))
    for _ in range(len(areas) - count):
        small = int(areas.argmin())
        others = np.setdiff1d(owners[touches[small]], small)
        offsets = sums[others] / areas[others, None] - sums[small] / areas[small]
        host = others[np.linalg.norm(offsets, axis=1).argmin()]
        owners[owners == small] = host
        touches[host] |= touches[small]
        sums[host] += sums[small]
        areas[host], areas[small] = areas[host] + areas[small], np.inf
    return np.asarray(owners[ids])
