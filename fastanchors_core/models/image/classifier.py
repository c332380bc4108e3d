"""An image network as "pictures to labels", tuned for many masked copies of one picture."""

import hashlib
import os
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from PIL import Image
from scipy import special

from fastanchors_core.errors import FastAnchorsError, brief
from fastanchors_core.models.heads import choose_head
from fastanchors_core.models.hub import best_device, device_on_worker, lasting_name, require_version
from fastanchors_core.models.image.loading import Transform, from_module, load_network
from fastanchors_core.models.image.network import distinct_labels
from fastanchors_core.support.extras import require_extra
from fastanchors_core.support.pixels import is_one_picture, read_pixels
from fastanchors_core.types import FloatArray, Pixels

# Per pass through the network, in pictures of 224 × 224. A CPU is fastest while they fit its cache.
_PASS_SIZES = {"cpu": 8, "mps": 32, "cuda": 128}
_PASSES_PER_CALL = 4
_MOST_ELONGATED = 50  # scaling the short side up must not make the long one enormous


class ImageClassifier:
    """A timm, torchvision, transformers or YOLO classifier. It needs the `image` or `yolo` extra.

    `model` is a hub name, a folder, "torchvision:NAME", a YOLO name or .pt file, or a torch module.
    `labels` names the classes. `output` picks the label to explain of a multi-label model.
    `transform` makes a module's input of a Pillow image. `device` defaults to CUDA or MPS.
    """

    def __init__(
        self,
        model: Any,
        *,
        labels: Sequence[str] | None = None,
        output: str | None = None,
        transform: Transform | None = None,
        device: str | None = None,
    ) -> None:
        is_named = isinstance(model, str | os.PathLike)
        if is_named and transform is not None:
            raise FastAnchorsError(f"{model} has its own transform. Leave out transform=.")
        network = load_network(str(model)) if is_named else from_module(model, transform)
        import torch

        self._network = network
        source = lasting_name(model) if is_named else network.module
        names = None if labels is None else tuple(labels)
        self._settings = source, names, output, transform, device
        self._device = device or best_device()
        self._size = np.asarray(network.crop(Image.new("RGB", (400, 300)))).shape[:2]
        usual = _PASS_SIZES.get(self._device.partition(":")[0], _PASS_SIZES["cpu"])
        self._pass_size = max(1, usual * 224**2 // max(self._size[0] * self._size[1], 112**2))
        self.inputs_per_call = _PASSES_PER_CALL * self._pass_size
        try:
            network.module.to(self._device, memory_format=torch.channels_last).eval()
            self._mean, self._std = torch.tensor([network.mean, network.std], device=self._device)
            trial = self._logits(np.zeros((1, *self._size, 3), dtype=np.uint8))
        except Exception as error:
            raise FastAnchorsError(
                f"{brief(model)} fails on a picture of {self._size[1]} × {self._size[0]} pixels on "
                f"the device {self._device!r} ({type(error).__name__}: {error})."
            ) from error
        if trial.ndim != 2 or (trial.shape[1] < 2 and not network.multi_label):
            raise FastAnchorsError(f"{brief(model)} is no classifier of two or more classes.")
        distinct = distinct_labels(network.labels if names is None else names, trial.shape[1])
        title = str(model) if is_named else type(model).__name__
        self._head = choose_head(title, distinct, network.multi_label, output)
        self.classes_ = self._head.classes
        self.model_id = network.version
        if network.version and (names or output):
            setting = hashlib.sha256(repr((distinct, output)).encode()).hexdigest()[:12]
            self.model_id = f"{network.version}:{setting}"

    @property
    def is_repeatable(self) -> bool:
        """A library's network is, in eval mode. A user's module may draw random numbers even so."""
        return isinstance(self._settings[0], str)

    def __reduce__(self) -> tuple[Any, ...]:
        """A worker is sent the name where there is one, and not the weights."""
        load = _load_once if isinstance(self._settings[0], str) else _load
        return load, (*self._settings, self.model_id)

    def prepare(self, image: Any) -> Pixels:
        """The pixels that the network sees. An array of just that size is taken to be them."""
        pixels = read_pixels(image)
        height, width = pixels.shape[:2]
        if isinstance(image, np.ndarray) and (height, width) == self._size:
            return pixels
        if max(height, width) > _MOST_ELONGATED * min(height, width):
            raise FastAnchorsError(
                f"The picture is a strip of {width:,} × {height:,} pixels. Crop it, so that no "
                f"side is over {_MOST_ELONGATED} times the other."
            )
        return np.array(self._network.crop(Image.fromarray(pixels)))

    def predict_proba(self, images: Any) -> FloatArray:
        """Each class's probability, in the order of `classes_`."""
        return np.asarray(special.softmax(self._head.class_logits(self._logits(images)), axis=1))

    def predict(self, images: Any) -> np.ndarray[Any, Any]:
        """Each picture's class."""
        return np.asarray(np.array(self.classes_)[self.predict_proba(images).argmax(axis=1)])

    def _logits(self, images: Any) -> FloatArray:
        import torch

        if is_one_picture(images) or not hasattr(images, "__len__") or not len(images):
            raise FastAnchorsError(f"Expected a list of pictures, but got {brief(images)}.")
        parts = []
        with torch.inference_mode():
            batch_of = self._composer(images)
            for start in range(0, len(images), self._pass_size):
                # The channels stay last in memory, which is the quick layout.
                batch = batch_of(slice(start, start + self._pass_size)).permute(0, 3, 1, 2)
                parts.append(self._network.logits(self._network.module(batch)).cpu().numpy())
        return np.concatenate(parts)

    def _composer(self, images: Any) -> Callable[[slice], Any]:
        """Gives some of the images as a normalised tensor on the device."""
        import torch

        if not hasattr(images, "kept"):
            return lambda some: self._normalised(np.stack([*map(self.prepare, images[some])]))
        # Masked samples: two pictures are normalised and sent, however many samples there are.
        shown, hidden = self._normalised(np.stack([images.shown, images.hidden]))
        regions = torch.tensor(images.regions, dtype=torch.long, device=self._device)[..., None]
        kept = torch.tensor(images.kept, device=self._device)
        return lambda some: torch.where(kept[some][:, regions], shown, hidden)

    def _normalised(self, pixels: Pixels) -> Any:
        import torch

        return (torch.from_numpy(pixels).to(self._device) / 255 - self._mean) / self._std


def _load(
    model: Any,
    labels: Sequence[str] | None,
    output: str | None,
    transform: Transform | None,
    device: str | None,
    model_id: str | None,
) -> ImageClassifier:
    require_extra("image", "An image model")
    device = device and device_on_worker(device)
    loaded = ImageClassifier(
        model, labels=labels, output=output, transform=transform, device=device
    )
    require_version(model, loaded.model_id, model_id)
    return loaded


@lru_cache(maxsize=2)
def _load_once(*settings: Any) -> ImageClassifier:
    return _load(*settings)
