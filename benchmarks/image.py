"""Pictures beside alibi: `python -m benchmarks.image --photos FOLDER --tables FILE`."""

import argparse
from functools import partial
from importlib import import_module
from itertools import groupby, zip_longest
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.command import existing, new_parser, resumable
from benchmarks.image_peer import alibi_rule
from benchmarks.image_tables import run_tables
from benchmarks.image_yolo import trained_yolo
from benchmarks.masked_lanes import MaskedLanes
from benchmarks.masked_report import ALL_LANES, FAST_LANES, Plan, markdown, run_plan
from benchmarks.peak_memory import in_new_process, megabytes
from benchmarks.records import kept, record_parts, rounded
from fastanchors_core import ImageClassifier, ImageExplainer, RuleBank
from fastanchors_core.demo import load_pictures
from fastanchors_core.readers.files import picture_files
from fastanchors_core.types import Json

_PARTS = ("tables", "held-out", "resnet18", "yolo", "fifty", "memory")
_TITLES = {
    "tables": "Truth tables",
    "held-out": "Truth tables not used for tuning",
    "resnet18": "ResNet-18",
    "yolo": "YOLOv8n-cls",
}
_PLANS = {"resnet18": Plan(10, FAST_LANES, 200), "yolo": Plan(24, ALL_LANES, 400)}
_TEST_PHOTOS = 96
YOLO_SIDE, YOLO_EPOCHS, _YOLO_PROTOTYPES = 96, 60, 24
_MEMORY_SAMPLES = (100, 400)


def main() -> None:
    """Run what is not yet done, and print the report."""
    parser = new_parser(__doc__, "image")
    parser.add_argument("--photos", type=existing, required=True, help="a folder per class")
    parser.add_argument("--tables", type=existing, required=True, help="truth tables, as .npz")
    parser.add_argument("--parts", nargs="+", choices=_PARTS, default=_PARTS)
    arguments = parser.parse_args()
    with resumable(parser, arguments) as where:
        summary = {part: _run(part, arguments) for part in arguments.parts}
        if arguments.record:
            record_parts(arguments.record, summary, where)
        for part, figures in summary.items():
            print(
                markdown(_TITLES[part], figures) if part in _TITLES else f"{part}: {figures}", "\n"
            )


def _run(part: str, arguments: argparse.Namespace) -> Json:
    folder = arguments.folder / ("tables" if part == "held-out" else part)
    folder.mkdir(parents=True, exist_ok=True)
    training, test = split_photos(arguments.photos)
    if part in ("tables", "held-out"):
        return run_tables(arguments.tables, folder, held_out=part == "held-out")
    if part == "memory":
        return kept(folder / "peaks.json", partial(_memory, test[0]))
    if part == "yolo":
        return _yolo(training, test, folder)
    demo = load_pictures()
    if part == "fifty":
        return _fifty_superpixels(demo.model, demo.bank(), test, folder)
    return _race(demo.model, demo.bank(), test, _PLANS[part], folder)


def split_photos(folder: Path) -> tuple[list[Path], list[Path]]:
    """Training and test photographs. The test ones are each class's first, taking turns."""
    classes = [list(files) for _, files in groupby(picture_files(folder), lambda f: f.parent)]
    in_turn = [file for files in zip_longest(*classes) for file in files if file]
    return in_turn[_TEST_PHOTOS:], in_turn[:_TEST_PHOTOS]


def prepare_yolo(training: list[Path], test: list[Path], folder: Path) -> Path:
    """Train the model and build its bank beside it, unless that is done."""
    weights = trained_yolo(training, test, folder, side=YOLO_SIDE, epochs=YOLO_EPOCHS)
    if not (path := weights.with_suffix(".bank")).exists():
        ImageExplainer(ImageClassifier(weights)).pretrain(training, _YOLO_PROTOTYPES).save(path)
    return weights


def _yolo(training: list[Path], test: list[Path], folder: Path) -> Json:
    weights = prepare_yolo(training, test, folder)
    model, bank = ImageClassifier(weights), RuleBank.load(weights.with_suffix(".bank"))
    accuracy = np.mean(model.predict(test) == [file.parent.name for file in test])
    return _race(model, bank, test, _PLANS["yolo"], folder) | rounded({"accuracy": accuracy})


def _race(
    model: ImageClassifier, bank: RuleBank, test: list[Path], plan: Plan, folder: Path
) -> Json:
    import_module("alibi.explainers")  # off the clock
    return run_plan(
        _lanes(ImageExplainer(model, fill="mean"), model, bank, test, plan), plan, folder
    )


def _fifty_superpixels(
    model: ImageClassifier, bank: RuleBank, test: list[Path], folder: Path
) -> Json:
    plan = _PLANS["resnet18"]
    lane = _lanes(ImageExplainer(model, fill="mean", segments=50), model, bank, test, plan).lanes[
        "fast, no bank"
    ]
    runs = pd.DataFrame(kept(folder / f"{n}.json", partial(lane, n)) for n in range(plan.inputs))
    means = {name: runs[name].mean() for name in ("evaluations", "length")}
    lowest = runs["true_precision"].min()
    return rounded(
        means | {"certified": runs["status"].eq("certified").mean(), "lowest_precision": lowest}
    )


def _lanes(
    explainer: ImageExplainer, model: ImageClassifier, bank: RuleBank, test: list[Path], plan: Plan
) -> MaskedLanes:
    def peer(x: Any) -> tuple[list[int], int]:
        calls, rule = alibi_rule(explainer, model.predict_proba, x)
        return calls, len(rule)

    return MaskedLanes(explainer, bank, test, peer, plan.truth_samples)


def _memory(photo: Path) -> Json:
    return rounded(
        in_new_process(_our_peaks, photo) | {"alibi": in_new_process(_alibi_peak, photo)}
    )


def _our_peaks(photo: Path) -> Json:
    demo = load_pictures()
    peaks = {
        "explaining": megabytes(partial(demo.explainer.explain, photo, demo.bank(), reuse=False))[1]
    }
    for count in _MEMORY_SAMPLES:
        measure = partial(demo.explainer.measure, photo, [], samples=count)
        peaks[f"then measuring {count} samples"] = megabytes(measure)[1]
    return peaks


def _alibi_peak(photo: Path) -> float:
    demo = load_pictures()
    return megabytes(partial(alibi_rule, demo.explainer, demo.model.predict_proba, photo))[1]


if __name__ == "__main__":
    main()
