"""Anchors for pictures."""

from typing import Any

from fastanchors_core.domains.image.domain import ImageDomain
from fastanchors_core.domains.image.fills import AUTO, Fill
from fastanchors_core.domains.image.picture import SegmentCondition
from fastanchors_core.domains.image.segmenters import Segmenter, choose_segmenter
from fastanchors_core.errors import FastAnchorsError
from fastanchors_core.explainers.base import Explainer
from fastanchors_core.models.image.classifier import ImageClassifier
from fastanchors_core.models.image.encoder import DEFAULT_ENCODER, ImageEncoder
from fastanchors_core.models.predictor import ClassNames, Predictor
from fastanchors_core.models.thresholded import without_cut_off
from fastanchors_core.pipeline.measure import flipping_parts
from fastanchors_core.support.pixels import read_for_function
from fastanchors_core.types import IntArray, Pixels, ProgressCallback


class ImageExplainer(Explainer):
    """Explains a classifier of pictures.

    `model` is an `ImageClassifier`, or a function from a uint8 array (n, height, width, 3) to
    labels or class scores. `segmenter` is "slic", "quickshift" or "felzenszwalb", which make about
    `segments` superpixels, or a function from a picture to an id per pixel. `fill` hides one:
    "mean", "blur", "grey" or another picture. "auto" is "mean", unless that leaves a picture's
    prediction as it is and another does not. `encoder` names the timm network that a bank's
    retrieval and HT use; it loads only when a bank is built or used.
    """

    def __init__(
        self,
        model: Any,
        segmenter: str | Segmenter | None = None,
        fill: Any = AUTO,
        *,
        segments: int | None = None,
        encoder: str = DEFAULT_ENCODER,
        class_names: ClassNames | None = None,
        model_id: str | None = None,
    ) -> None:
        _refuse_bare_network(network := without_cut_off(model))
        # A subclass may have a `predict` of its own, which is promised an array.
        composes = type(model) is ImageClassifier
        self._domain = ImageDomain(
            choose_segmenter(segmenter, segments),
            Fill.read(fill),
            ImageEncoder(str(encoder)),
            network.prepare if isinstance(network, ImageClassifier) else read_for_function,
            composes,
        )
        predict = Predictor(model, class_names)
        model_id = model_id or getattr(network, "model_id", None)
        super().__init__(model, predict, self._domain, model_id)

    def view(self, image: Any) -> tuple[Pixels, IntArray]:
        """The pixels that the model sees, and each one's superpixel id."""
        picture = self._domain.read(image)
        return picture.pixels, picture.segmentation

    def fill_for(self, image: Any) -> str:
        """The name of the fill that hides this picture's superpixels."""
        picture, subject = self._domain.read(image), self._subject
        return self._domain.fill_of(subject.as_searched(picture, *subject.labels([picture]))).name

    def flips(
        self, image: Any, *, progress: ProgressCallback | None = None
    ) -> list[SegmentCondition]:
        """The superpixels that flip the prediction when hidden alone."""
        picture = self._domain.read(image)
        return [picture.parts[n] for n in flipping_parts(self._subject, picture, progress)]


def _refuse_bare_network(model: Any) -> None:
    """A torch module or a YOLO object would be handed pixels that it misreads."""
    libraries = {kind.__module__.partition(".")[0] for kind in type(model).__mro__}
    if "ultralytics" in libraries or ("torch" in libraries and not hasattr(model, "predict")):
        raise FastAnchorsError(
            "The model is a bare network, which needs its pictures resized and normalised. Give "
            "ImageClassifier(network), or for YOLO, ImageClassifier('weights.pt')."
        )
