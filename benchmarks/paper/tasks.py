"""The models and inputs of the paper's evaluation, with its published Table 2."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.image import YOLO_EPOCHS, YOLO_SIDE, split_photos
from benchmarks.image_yolo import trained_yolo
from fastanchors_core import ImageClassifier, ImageExplainer, RuleBank
from fastanchors_core.demo import load_adult, load_reviews
from fastanchors_core.domains.text.words import words_of
from fastanchors_core.explainers.base import Explainer

_FEW_WORDS = 8


@dataclass(frozen=True)
class Setting:
    """Where a run keeps its files, and finds the photographs."""

    folder: Path
    photos: Path | None
    is_quick: bool


@dataclass(frozen=True)
class Loaded:
    """A model, the training inputs that prototypes come from, and the test inputs."""

    explainer: Explainer
    training: Any
    test: Sequence[Any]
    full_bank: Callable[[], RuleBank]  # as `pretrain` makes it


@dataclass(frozen=True)
class Task:
    """One line of Table 2. `published` has the time acceleration and sampling reduction per N."""

    title: str
    load: Callable[[Setting], Loaded]
    published: dict[int, tuple[float, float]]
    sizes: tuple[int, ...]
    inputs: int
    idea_inputs: int
    truth_samples: int  # for a rule's true precision
    n_jobs: int = 1  # for building; a network already uses every core
    is_slow: bool = False  # banks would take hours to build, so the shipped one stands in

    def quick(self) -> "Task":
        """Just enough to show that it runs."""
        return replace(
            self,
            sizes=tuple(max(1, size // 10) for size in self.sizes[:2]),
            inputs=max(1, self.inputs // 30),
            idea_inputs=self.idea_inputs // 30,
        )


def _adult(kind: str, setting: Setting) -> Loaded:
    demo = load_adult(kind, columns=None)
    return Loaded(demo.explainer, None, demo.test.rows.to_dict("records"), demo.bank)


def _reviews(kind: str, setting: Setting) -> Loaded:
    demo = load_reviews(kind)
    return Loaded(demo.explainer, demo.train.texts, demo.test.texts, demo.bank)


def _short_reviews(kind: str, setting: Setting) -> Loaded:
    """On a CPU, `vanilla` can ask a language model about one usual sentence for many minutes."""
    loaded = _reviews(kind, setting)
    return replace(loaded, test=[text for text in loaded.test if len(words_of(text)) <= _FEW_WORDS])


def _photos(setting: Setting) -> Loaded:
    assert setting.photos is not None
    training, test = split_photos(setting.photos)
    epochs, size = (2, 2) if setting.is_quick else (YOLO_EPOCHS, _IMAGE_N[-1])
    weights = trained_yolo(training, test, setting.folder, side=YOLO_SIDE, epochs=epochs)
    explainer = ImageExplainer(ImageClassifier(weights), fill="mean")  # as published Anchors hides

    def full_bank() -> RuleBank:
        if not (path := setting.folder / "full.bank").exists():
            explainer.pretrain(training, size, checkpoint=path.with_name("checkpoint")).save(path)
        return RuleBank.load(path)

    return Loaded(explainer, training, test, full_bank)


def _row(sizes: Sequence[int], faster: Sequence[int], fewer: Sequence[int]) -> Any:
    return {n: (a / 100, b / 100) for n, a, b in zip(sizes, faster, fewer, strict=True)}


_N, _IMAGE_N = (100, 200, 500, 1000, 2000), (10, 20, 50, 100, 200)
_ADULT = {
    "rf": ("forest", _row(_N, (158, 172, 175, 221, 271), (41, 45, 47, 55, 64))),
    "nn": ("network", _row(_N, (154, 181, 183, 189, 198), (34, 40, 42, 51, 53))),
    "gbt": ("XGBoost", _row(_N, (153, 156, 149, 167, 185), (34, 36, 31, 42, 46))),
}
TASKS = {
    **{
        f"adult-{kind}": Task(
            f"Adult, {name}",
            partial(_adult, kind),
            published,
            _N,
            inputs=150,
            idea_inputs=200,
            truth_samples=2500,
            n_jobs=-1,
        )
        for kind, (name, published) in _ADULT.items()
    },
    "reviews-rf": Task(
        "RT-Polarity, forest",
        partial(_reviews, "rf"),
        _row(_N, (105, 113, 123, 158, 221), (6, 14, 20, 40, 57)),
        _N,
        inputs=200,
        idea_inputs=200,
        truth_samples=2000,
    ),
    "reviews-llama": Task(
        "Short sentences, SmolLM2 (illustrative)",
        partial(_short_reviews, "llama"),
        _row(_N, (117, 136, 144, 158, 169), (13, 29, 34, 39, 42)),
        sizes=(12,),
        inputs=16,
        idea_inputs=0,
        truth_samples=100,
        is_slow=True,
    ),
    "photos-yolo": Task(
        "Photographs, YOLOv8n-cls",
        _photos,
        _row(_IMAGE_N, (115, 138, 156, 163, 181), (12, 29, 34, 42, 47)),
        _IMAGE_N,
        inputs=60,
        idea_inputs=60,
        truth_samples=400,
    ),
}
