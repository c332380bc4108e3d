"""Photographs of animals, food and objects, with ImageNet networks."""

import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fastanchors_core.demo.common import check_demo_model
from fastanchors_core.explainers.image import ImageExplainer
from fastanchors_core.explainers.rule_bank import RuleBank
from fastanchors_core.models.image.classifier import ImageClassifier
from fastanchors_core.models.image.encoder import DEFAULT_ENCODER
from fastanchors_core.support.files import ASSETS
from fastanchors_core.support.threads import Shared

DEFAULT_IMAGE_MODEL = "resnet18"
IMAGE_MODEL_TITLES = {"resnet18": "ResNet-18", "resnet50": "ResNet-50", "yolo": "YOLOv8n-cls"}
IMAGE_MODEL_NAMES = {
    "resnet18": "timm/resnet18.a1_in1k",
    "resnet50": DEFAULT_ENCODER,
    "yolo": "yolov8n-cls",
}
_FOLDER = ASSETS / "pictures"
_networks = Shared[ImageClassifier]()


@dataclass(frozen=True)
class PicturesDemo:
    """One model and its explainer."""

    kind: str
    model: ImageClassifier
    explainer: ImageExplainer

    @property
    def gallery(self) -> dict[str, Path]:
        """Pictures to explain, by name. None is among the training pictures."""
        return gallery()

    @property
    def shipped_bank_path(self) -> Path:
        """ResNet-18's bank. Its rules are starting points for any model."""
        return _FOLDER / f"{DEFAULT_IMAGE_MODEL}.bank"

    def bank(self) -> RuleBank:
        """The shipped bank."""
        return RuleBank.load(self.shipped_bank_path)

    def training_pictures(self) -> list[bytes]:
        """Pictures to build a bank from, as JPEG files."""
        pictures: list[bytes] = []
        for name in ("photographs.zip", "cut-outs.zip"):
            with zipfile.ZipFile(_FOLDER / name) as archive:
                pictures += map(archive.read, archive.namelist())
        return pictures


def gallery() -> dict[str, Path]:
    """The gallery's files by name."""
    return {path.stem: path for path in sorted((_FOLDER / "gallery").glob("*.jpg"))}


def load_pictures(model: str = DEFAULT_IMAGE_MODEL, **options: Any) -> PicturesDemo:
    """The demo for "resnet18", "resnet50" or "yolo". `options` go to `ImageExplainer`."""
    check_demo_model(model, IMAGE_MODEL_NAMES, "image model")
    name = IMAGE_MODEL_NAMES[model]
    classifier = _networks.get(name, lambda: ImageClassifier(name))
    return PicturesDemo(model, classifier, ImageExplainer(classifier, **options))
