"""alibi on a picture, with our superpixels and our model wrapper."""

import logging
from collections.abc import Callable
from typing import Any

import numpy as np

from fastanchors_core import ImageExplainer
from fastanchors_core.settings import Settings
from fastanchors_core.types import Pixels


def alibi_rule(
    explainer: ImageExplainer, scores: Callable[[Pixels], Any], image: Any
) -> tuple[list[int], list[int]]:
    """The sizes of its model calls, and its rule's superpixels, numbered from 0."""
    from alibi.explainers import AnchorImage  # here, so that it adds nothing to our own memory

    logging.getLogger("alibi").setLevel(logging.ERROR)
    pixels, ids = explainer.view(image)
    regions = np.unique(ids, return_inverse=True)[1]
    calls: list[int] = []

    def predict(batch: Any) -> Any:
        calls.append(len(batch))
        return scores(batch.astype(np.uint8, copy=False))

    peer = AnchorImage(predict, pixels.shape, np.uint8, segmentation_fn=lambda _: regions)
    calls.clear()
    found = peer.explain(pixels, threshold=Settings.precision, delta=Settings.delta)
    return calls, [int(feature) for feature in found.raw["feature"]]
