"""Which part of an uploaded picture the model sees, and moving that part."""

from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageDraw
from streamlit.delta_generator import DeltaGenerator

from fastanchors_core.models.image.classifier import ImageClassifier
from fastanchors_core.models.thresholded import without_cut_off
from fastanchors_core.types import Pixels

Box = tuple[int, int, int, int]  # left, top, right and bottom, as Pillow has it
_CENTRE = 50
_PREVIEW = 180, 68
_RAMP_SIDE = 512
_WHOLE = 0.98  # of a side


@dataclass(frozen=True)
class Crop:
    """An upload in small, and the share of its width and height that the model sees."""

    size: tuple[int, int]
    preview: Image.Image
    seen: tuple[float, float]

    @classmethod
    def of(cls, pixels: Pixels, model: object) -> "Crop":
        """A network's transform is any function, so it is tried on a ramp of the same shape."""
        picture, seen = Image.fromarray(pixels), (1.0, 1.0)
        size = picture.size
        picture.thumbnail((_RAMP_SIDE, _RAMP_SIDE))
        if isinstance(network := without_cut_off(model), ImageClassifier):
            across, down = np.meshgrid(*(np.linspace(0, 255, side) for side in picture.size))
            ramp = Image.fromarray(np.dstack([across, down, down]).round().astype(np.uint8))
            wide, high, _ = np.ptp(network.prepare(ramp), axis=(0, 1)) / 255
            seen = float(wide), float(high)
        picture.thumbnail((2 * _PREVIEW[0], 2 * _PREVIEW[1]))
        return cls(size, picture, seen)

    def box(self, place: int) -> Box:
        """The part to give the model: as long as the short side, so many per cent along."""
        (width, height), (wide, high) = self.size, self.seen
        kept_width = min(width, round(width * wide / max(wide, high)))
        kept_height = min(height, round(height * high / max(wide, high)))
        left, top = ((n * place) // 100 for n in (width - kept_width, height - kept_height))
        return left, top, left + kept_width, top + kept_height

    def drawn(self, place: int) -> Image.Image:
        """The upload, dimmed outside what the model sees."""
        left, top, right, bottom = np.multiply(self.box(place), self.preview.width / self.size[0])
        half_width, half_height = np.multiply(self.preview.size, self.seen) / 2
        x, y = (left + right) / 2, (top + bottom) / 2
        frame = (
            round(x - half_width),
            round(y - half_height),
            round(x + half_width),
            round(y + half_height),
        )
        drawn = self.preview.point(lambda level: level // 3)
        drawn.paste(self.preview.crop(frame), frame[:2])
        ImageDraw.Draw(drawn).rectangle(frame, outline="#ffd21f", width=3)
        return drawn


def choose_crop(bar: DeltaGenerator, crop: Crop, key: str) -> Box | None:
    """Draw what the model sees. Returns the part to give it, unless that is the whole upload."""
    wide, high = crop.seen
    if min(wide, high) >= _WHOLE:
        return None
    preview, label = bar.empty(), f"The model sees {wide * high:.0%} of the picture"
    place = _CENTRE
    if min(wide, high) / max(wide, high) < _WHOLE:
        place = bar.slider(
            f"{label}. Move its crop:",
            0,
            100,
            _CENTRE,
            step=5,
            format="%d%%",
            key=key,
            persist_state="session",
            width=380,
        )
    else:
        bar.caption(f"{label}.", width="content")
    preview.image(crop.drawn(place), width=max(crop.preview.width // 2, 8))
    return None if place == _CENTRE else crop.box(place)
