"""Training a YOLOv8n-cls from nothing, with no network."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from fastanchors_core.models.image.yolo import import_ultralytics


def trained_yolo(
    training: Sequence[Path], test: Sequence[Path], folder: Path, *, side: int, epochs: int
) -> Path:
    """Its weights, trained if the folder lacks them. A picture's folder names its class."""
    weights = folder / "yolov8n-cls-trained.pt"
    if weights.exists():
        return weights
    for split, files in (("train", training), ("val", test)):
        for file in files:
            (place := folder / "data" / split / file.parent.name).mkdir(parents=True, exist_ok=True)
            shutil.copy(file, place)
    import torch

    threads, model = torch.get_num_threads(), import_ultralytics().YOLO("yolov8n-cls.yaml")
    offline = {"plots": False, "amp": False, "pretrained": False}
    # Small steps and mild augmentation, since there are few pictures and few epochs.
    schedule = {"batch": 16, "nbs": 16, "optimizer": "AdamW", "lr0": 0.002, "warmup_epochs": 0}
    mild = {"auto_augment": None, "erasing": 0.0, "scale": 0.3}
    where = {"data": str(folder / "data"), "project": str(folder), "exist_ok": True}
    model.train(
        imgsz=side, epochs=epochs, val=False, workers=0, **offline, **schedule, **mild, **where
    )
    torch.set_num_threads(threads)  # training changes it
    shutil.copy(model.trainer.last, weights)
    return weights
