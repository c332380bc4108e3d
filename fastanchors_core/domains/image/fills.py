"""What takes a hidden superpixel's place."""

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageFilter, ImageOps

from fastanchors_core.domains.image.picture import Picture
from fastanchors_core.errors import FastAnchorsError, brief
from fastanchors_core.support.pixels import read_pixels
from fastanchors_core.types import BoolArray, IntArray, Pixels

FILLS = {"mean": "its mean colour", "blur": "a blur", "grey": "grey"}
AUTO = "auto"
FALLBACKS = ("grey", "blur")  # tried in turn where the mean colour hides nothing
_BLUR_RADIUS = 0.06  # of the shorter side
_GREY = 128


@dataclass(frozen=True, eq=False)
class Fill:
    """One of `FILLS`, or the same place in another picture."""

    name: str
    backdrop: Pixels | None = None
    may_give_way: bool = False

    @classmethod
    def read(cls, fill: Any) -> "Fill":
        """Check a user's choice."""
        if isinstance(fill, str) and fill == AUTO:
            return cls("mean", may_give_way=True)
        if isinstance(fill, str) and fill.replace("gray", "grey") in FILLS:
            return cls(fill.replace("gray", "grey"))
        if fill is None or (isinstance(fill, str | os.PathLike) and not Path(fill).is_file()):
            raise FastAnchorsError(
                f"fill is {brief(fill)}, but must be {AUTO}, {', '.join(FILLS)} or a picture."
            )
        backdrop = read_pixels(fill)
        return cls(f"picture-{hashlib.sha256(backdrop.data).hexdigest()[:12]}", backdrop)

    @property
    def wording(self) -> str:
        """What a hidden superpixel becomes."""
        return FILLS.get(self.name, "part of another picture")

    def all_hidden(self, picture: Picture) -> Pixels:
        """The picture with nothing kept."""
        pixels = picture.pixels
        height, width = pixels.shape[:2]
        if self.backdrop is not None:
            return np.array(ImageOps.fit(Image.fromarray(self.backdrop), (width, height)))
        if self.name == "grey":
            return np.full_like(pixels, _GREY)
        if self.name == "blur":
            blur = ImageFilter.GaussianBlur(_BLUR_RADIUS * min(height, width))
            return np.array(Image.fromarray(pixels).filter(blur))
        flat = picture.regions.ravel()
        sums = np.stack([np.bincount(flat, pixels[..., c].ravel()) for c in range(3)], axis=1)
        means = np.rint(sums / np.bincount(flat)[:, None]).astype(np.uint8)
        return np.asarray(means[picture.regions])


@dataclass(frozen=True)
class Masked:
    """Samples of one picture, not yet composed, so that a network can do that on its device."""

    shown: Pixels
    hidden: Pixels
    regions: IntArray
    kept: BoolArray  # per sample and region

    def __len__(self) -> int:
        return len(self.kept)

    def __getitem__(self, samples: slice) -> "Masked":
        return Masked(self.shown, self.hidden, self.regions, self.kept[samples])

    def pixels(self) -> Pixels:
        """The samples as one array."""
        # Whole pixels as single items, which copies several times faster than by channel.
        shown, hidden = (np.ascontiguousarray(p).view("V3") for p in (self.shown, self.hidden))
        composed = np.where(self.kept.take(self.regions, axis=1)[..., None], shown, hidden)
        return composed.view(np.uint8)
