"""Embeddings in two dimensions, for a map."""

from dataclasses import dataclass

import numpy as np

from fastanchors_core.threads import one_thread
from fastanchors_core.types import FloatArray


@dataclass(frozen=True)
class Layout:
    """The prototypes' two principal directions. Being linear, they place any other input too."""

    centre: FloatArray
    directions: FloatArray
    share_shown: float  # of the prototypes' variance

    @classmethod
    def of(cls, embeddings: FloatArray) -> "Layout":
        """The layout for these prototypes."""
        from sklearn.utils.extmath import randomized_svd  # slow to import

        centre = embeddings.mean(axis=0, dtype=float)
        centred, directions = embeddings - centre, np.zeros((2, len(centre)))
        with one_thread():
            _, spreads, found = randomized_svd(centred, min(2, *centred.shape), random_state=0)
        directions[: len(found)] = found
        total = float((centred**2).sum())
        return cls(centre, directions, float((spreads**2).sum()) / total if total else 1.0)

    def place(self, vectors: FloatArray) -> dict[str, FloatArray]:
        """The columns `x` and `y`."""
        x, y = self.directions @ (vectors - self.centre).T
        return {"x": x, "y": y}
