"""Draws pictures and their rules. Each is the model's own input, without loss."""

import base64
import html
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache

import numpy as np
import plotly.graph_objects as go
from markupsafe import Markup
from scipy import ndimage

from fastanchors_core.domains.image import picture as superpixels
from fastanchors_core.domains.image.picture import Picture, on_segments
from fastanchors_core.events import Borrowed
from fastanchors_core.plots.markup import badge, quiet, tag
from fastanchors_core.plots.player import frames
from fastanchors_core.plots.views.base import joined_pairs
from fastanchors_core.support.pixels import encode_png
from fastanchors_core.types import Condition, Conditions, IntArray, Pixels

_OUTLINES = np.array(  # the colours c0 to c5 in style.css
    [(31, 111, 208), (196, 87, 10), (11, 130, 97), (154, 76, 196), (194, 58, 107), (133, 112, 0)]
)
_VEIL, _VEIL_OPACITY = 60, 0.66
_LIGHT = 150
_MOST_NUMBERED = 30  # with more superpixels, numbers on all of them would cover the picture
_CLICK_GRID = 40
_THUMBNAIL_SIDE = 56


class PictureView:
    """One picture. See `View` for each method.

    `hidden` says what a hidden superpixel becomes, and `segmenter` what cut them.
    """

    noun = "picture"
    feature = "superpixel"
    lead = "the picture keeps"
    population = "samples"

    def __init__(self, picture: Picture, hidden: str, segmenter: str) -> None:
        self._picture = picture
        self._drawn: dict[Conditions, Markup] = {}  # a live search draws every step again
        self.segments = [part.segment for part in picture.parts]
        self.sampling = (
            f"In a sample, each superpixel outside the rule becomes {hidden} half the time. "
            f"This picture has {len(self.segments)}, cut by {segmenter}."
        )

    def phrases(self, conditions: Conditions) -> list[str]:
        return superpixels.phrases(conditions)

    def draw(self, conditions: Conditions) -> Markup:
        if conditions not in self._drawn:
            self._drawn[conditions] = _figure(self._picture, enumerate(conditions))
        return self._drawn[conditions]

    def draw_borrowing(
        self, borrowed: Borrowed, fates: Mapping[int, str], rules: Sequence[Conditions] = ()
    ) -> Markup:
        prototype, matches = borrowed.prototype_input, borrowed.matches
        targets = [(number, m.target) for number, m in enumerate(matches) if m.target]
        drawings = (
            _figure(prototype, enumerate(match.source for match in matches)),
            frames(rules, self.draw) if rules else _figure(self._picture, targets),
        )
        ends = [
            (
                _cut_out(prototype, m.source),
                _cut_out(self._picture, m.target) if m.target else "none",
            )
            for m in matches
        ]
        return joined_pairs(self.noun, borrowed, drawings, ends, fates)

    def draw_samples(self, batch: Sequence[Pixels], conditions: Conditions) -> Markup:
        return tag("div", "fa-samples", *(_image(one, "A sample") for one in batch))

    def segment_at(self, row: int, column: int) -> int:
        """The id of the superpixel at a point of `clickable`."""
        return int(self._picture.segmentation[row, column])

    def clickable(self, conditions: Conditions) -> go.Figure:
        """The drawing under a grid of unseen markers, since an image itself reports no clicks."""
        picture, ids = self._picture, self._picture.segmentation
        height, width = ids.shape
        centres = _centres(picture)
        step = -(-max(height, width) // _CLICK_GRID)
        rows, columns = np.mgrid[0:height:step, 0:width:step]
        rows = np.append(rows, [row for row, _ in centres.values()])
        columns = np.append(columns, [column for _, column in centres.values()])
        markers = go.Scatter(
            x=columns.tolist(),
            y=rows.tolist(),
            customdata=ids[rows, columns].tolist(),
            mode="markers",
            marker={"size": 10, "color": "rgba(0,0,0,0)"},
            hovertemplate="superpixel #%{customdata}<extra></extra>",
        )
        figure = go.Figure(markers)
        source = _address(_lit(picture, _numbers(enumerate(conditions)), veil=True))
        figure.add_layout_image(
            source=source, xref="x", yref="y", x=0, y=0, sizex=width, sizey=height, layer="below"
        )
        for segment, (row, column) in centres.items() if len(centres) <= _MOST_NUMBERED else ():
            figure.add_annotation(
                x=column,
                y=row,
                text=f"#{segment}",
                showarrow=False,
                font_color="#fff",
                bgcolor="#333",
            )
        axis = {"visible": False, "fixedrange": True, "constrain": "domain"}
        figure.update_xaxes(range=[0, width], constraintoward="left", **axis)
        figure.update_yaxes(range=[height, 0], scaleanchor="x", **axis)
        return figure.update_layout(
            height=340, margin=dict.fromkeys("lrtb", 0), dragmode=False, hovermode="closest"
        )


def _numbers(numbered: Iterable[tuple[int, Condition]]) -> dict[int, list[int]]:
    """For each superpixel id in the rule, the numbers of its conditions."""
    numbers: dict[int, list[int]] = {}
    for number, condition in numbered:
        numbers.setdefault(on_segments([condition])[0].segment, []).append(number)
    return numbers


def _figure(picture: Picture, numbered: Iterable[tuple[int, Condition]]) -> Markup:
    numbers, (height, width) = _numbers(numbered), picture.segmentation.shape
    labels = []
    for segment, (row, column) in _centres(picture).items():
        if segment in numbers or len(picture.parts) <= _MOST_NUMBERED:
            place = f"left: {100 * column / width:.1f}%; top: {100 * row / height:.1f}%"
            style = "fa-lit" if segment in numbers else ""
            label = tag("span", style, *map(badge, numbers.get(segment, ())), f"#{segment}")
            labels.append(Markup(f'<span class="fa-spot" style="{place}">{label}</span>'))
    described = ", ".join(f"#{segment}" for segment in numbers) or "none"
    image = _image(
        _lit(picture, numbers, bool(numbers)), f"The picture. Superpixels lit: {described}"
    )
    return tag("div", "fa-picture", image, *labels)


def _lit(picture: Picture, numbers: Mapping[int, Sequence[int]], veil: bool) -> Pixels:
    """The rule's superpixels untouched inside their outlines, and any others under a veil."""
    ids, drawn = picture.segmentation, picture.pixels.astype(float)
    if veil:
        veiled = ~np.isin(ids, list(numbers))
        drawn[veiled] += _VEIL_OPACITY * (_VEIL - drawn[veiled])
    borders = ndimage.maximum_filter(ids, 2) != ndimage.minimum_filter(ids, 2)
    # Light lines on dark ground and dark ones on light, so that they always show.
    is_dark = drawn[borders].mean(axis=1, keepdims=True) < _LIGHT
    drawn[borders] += 0.55 * (255 * is_dark - drawn[borders])
    for segment, own in numbers.items():
        inside = ids == segment
        drawn[inside & ~ndimage.binary_erosion(inside, iterations=2)] = _OUTLINES[
            own[0] % len(_OUTLINES)
        ]
    return np.asarray(drawn.round(), dtype=np.uint8)


def _centres(picture: Picture) -> dict[int, tuple[int, int]]:
    return dict(_deepest(picture.segmentation.tobytes(), picture.segmentation.shape))


@lru_cache(maxsize=8)
def _deepest(content: bytes, shape: tuple[int, int]) -> dict[int, tuple[int, int]]:
    """The point furthest inside each superpixel. A centroid can lie outside a bent one."""
    ids: IntArray = np.frombuffer(content, dtype=np.int64).reshape(shape)
    inside = ndimage.maximum_filter(ids, 3) == ndimage.minimum_filter(ids, 3)
    depth = ndimage.distance_transform_edt(np.pad(inside, 1))[1:-1, 1:-1]
    segments = np.unique(ids).tolist()
    return dict(zip(segments, ndimage.maximum_position(depth, ids, segments), strict=True))


def _cut_out(picture: Picture, condition: Condition) -> Markup:
    (segment,) = (part.segment for part in on_segments([condition]))
    inside = picture.segmentation == segment
    (box,) = ndimage.find_objects(inside.astype(np.uint8))
    shape = np.dstack([picture.pixels, 255 * inside.astype(np.uint8)])[box]
    return tag("span", "fa-cut-out", _image(shape, f"Superpixel #{segment}"), quiet(f"#{segment}"))


def thumbnail(pixels: Pixels) -> str:
    """A small copy, as an address."""
    step = max(1, min(pixels.shape[:2]) // _THUMBNAIL_SIDE)
    return _address(np.ascontiguousarray(pixels[::step, ::step]))


def _address(pixels: Pixels) -> str:
    return f"data:image/png;base64,{base64.b64encode(encode_png(pixels)).decode()}"


def _image(pixels: Pixels, description: str) -> Markup:
    return Markup(f'<img src="{_address(pixels)}" alt="{html.escape(description)}">')
