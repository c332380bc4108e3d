"""What every image library's classifier comes down to."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

from PIL import Image

from fastanchors_core.errors import FastAnchorsError

IMAGENET_MEAN, IMAGENET_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
IMAGENET_CLASSES = 1000


@dataclass(eq=False)
class Network:
    """A torch module, and how pictures are made fit for it."""

    module: Any
    crop: Callable[[Image.Image], Any]  # resizes and crops
    mean: Sequence[float]
    std: Sequence[float]
    labels: Sequence[str] | None
    version: str | None  # differs whenever the weights do
    logits: Callable[[Any], Any] = lambda output: output
    multi_label: bool = False


def cropping_steps(transform: Any) -> Any:
    """The part of a torchvision pipeline that comes before pixels are made numbers."""
    from torchvision.transforms import Compose

    return Compose([*takewhile(lambda t: "Tensor" not in type(t).__name__, transform.transforms)])


def distinct_labels(labels: Sequence[str] | None, count: int) -> list[str]:
    """A name per class. ImageNet has two called "crane", which would pass for one answer."""
    if labels is None and count == IMAGENET_CLASSES:
        from timm.data.imagenet_info import ImageNetInfo

        info = ImageNetInfo()
        labels = [info.index_to_description(n).partition(",")[0] for n in range(count)]
    names = [f"class {n}" for n in range(count)] if labels is None else list(map(str, labels))
    if len(names) != count:
        raise FastAnchorsError(
            f"There are {len(names)} labels, but the network has {count} classes."
        )
    repeats = Counter(names)
    return [f"{name} ({n})" if repeats[name] > 1 else name for n, name in enumerate(names)]
