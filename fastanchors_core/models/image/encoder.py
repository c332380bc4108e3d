"""Embeddings of a picture and its superpixels from one pass of a ResNet, for retrieval and HT."""

import threading
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from fastanchors_core.errors import FastAnchorsError
from fastanchors_core.models.hub import best_device, lasting_name, model_version
from fastanchors_core.models.image.loading import load_network
from fastanchors_core.models.image.network import Network
from fastanchors_core.support.vectors import unit
from fastanchors_core.types import FloatArray, IntArray, Pixels

DEFAULT_ENCODER = "timm/resnet50.a1_in1k"
_SIDE = 224
_loading = threading.Lock()


class ImageEncoder:
    """Loads on first use, so that explaining without a bank needs no torch.

    A superpixel's vector is the sum of the last feature map over its pixels.
    """

    def __init__(self, name: str) -> None:
        self.name, self._place = name, lasting_name(name)
        self._version = model_version(name) if Path(name).is_dir() else None

    def encode(self, pixels: Pixels, regions: IntArray) -> tuple[FloatArray, FloatArray]:
        """See the image domain's `Encoder`."""
        features = self.feature_maps([pixels])[0]
        (height, width), (rows, columns, depth) = regions.shape, features.shape
        cells = (np.arange(height) * rows // height)[:, None] * columns
        cells = cells + np.arange(width) * columns // width
        overlap = np.bincount(
            (regions.astype(np.intp) * rows * columns + cells).ravel(),
            minlength=(int(regions.max()) + 1) * rows * columns,
        ).reshape(-1, rows * columns)
        flat = features.reshape(-1, depth)
        sums = overlap.astype(np.float32) @ flat
        return unit(flat.mean(axis=0)), sums / (np.linalg.norm(sums, axis=1).max() + 1e-9)

    def feature_maps(self, pictures: Sequence[Pixels]) -> FloatArray:
        """Per picture: rows, columns and features."""
        with _loading:
            network, device = _loaded(self._place, self._version)
        import torch

        squares = np.stack([np.array(Image.fromarray(p).resize((_SIDE, _SIDE))) for p in pictures])
        batch = ((squares / 255 - network.mean) / network.std).astype(np.float32)
        with torch.inference_mode():
            tensor = torch.from_numpy(batch).to(device).permute(0, 3, 1, 2)
            maps: Any = network.module.forward_features(tensor)
        if maps.ndim != 4:
            raise _no_encoder(self.name)
        return np.asarray(maps.permute(0, 2, 3, 1).cpu().numpy())


def _no_encoder(name: str) -> FastAnchorsError:
    return FastAnchorsError(
        f"The encoder {name} is no convolutional network of timm's, such as {DEFAULT_ENCODER}."
    )


@lru_cache(maxsize=2)
def _loaded(name: str, version: str | None) -> tuple[Network, str]:
    """`version` keeps a folder's earlier weights from standing in for its new ones."""
    network, device = load_network(name), best_device()
    import torch

    if not hasattr(network.module, "forward_features"):
        raise _no_encoder(name)
    network.module.to(device, memory_format=torch.channels_last).eval()
    return network, device
