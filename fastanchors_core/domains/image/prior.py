"""Which superpixels tend to matter, learnt from all the samples of a bank's build.

A bank sees too few pictures to know a thousand classes, so a superpixel's weight is a linear
function of a few traits that mean the same in every picture. It only guides the search.
"""

from collections.abc import Sequence

import numpy as np

from fastanchors_core.domains.image.picture import Picture
from fastanchors_core.domains.masked import Encoding, Guess
from fastanchors_core.domains.protocol import Observations
from fastanchors_core.support.threads import one_thread
from fastanchors_core.support.vectors import unit
from fastanchors_core.types import FloatArray, Pixels

TRAITS = 4
_WEIGHT_PER_PICTURE = 30.0  # one picture's samples are alike, so together they count as this many


def traits(picture: Picture, hidden: Pixels, encoding: Encoding) -> FloatArray:
    """Each superpixel's share of: the area, what hiding changes, the gist, and all three."""
    flat, (whole, parts) = picture.regions.ravel(), encoding
    area = np.bincount(flat)
    change = np.bincount(flat, np.abs(picture.pixels.astype(np.int16) - hidden).sum(axis=2).ravel())
    likeness = unit(parts) @ whole
    gist = area * (likeness - likeness.min()) ** 2
    columns = np.stack([area, change, gist, change * gist], axis=1) + 1e-9
    return np.asarray(columns / columns.sum(axis=0))


def is_background(picture: Picture, encoding: Encoding, places: Sequence[int]) -> bool:
    """Whether these superpixels hold less of the picture's gist than of its area."""
    whole, parts = encoding
    gist, area = parts @ whole, np.bincount(picture.regions.ravel())
    return bool(gist[[*places]].sum() * area.sum() < area[[*places]].sum() * gist.sum())


def fit_salience(lessons: Sequence[Observations], described: Sequence[FloatArray]) -> FloatArray:
    """A weight per trait, and last a constant."""
    from sklearn.linear_model import LogisticRegression  # slow to import

    kept = np.vstack([(one.levels % 2) @ own for one, own in zip(lessons, described, strict=True)])
    agrees = np.concatenate([lesson.agrees for lesson in lessons])
    if agrees.all() or not agrees.any():
        return np.zeros(TRAITS + 1)
    counts = np.array([len(lesson.agrees) for lesson in lessons])
    importance = np.repeat(np.minimum(_WEIGHT_PER_PICTURE / np.maximum(counts, 1), 1), counts)
    with one_thread():
        fit = LogisticRegression().fit(kept, agrees, importance)
    return np.append(fit.coef_[0], fit.intercept_)


def guess(salience: FloatArray, described: FloatArray) -> Guess:
    """Log-odds that the prediction holds."""
    return described @ salience[:-1], float(salience[-1])
