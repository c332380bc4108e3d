"""YOLO classifiers. ultralytics is AGPL-3.0, so it is imported only when one is asked for."""

import hashlib
import os
import re
import threading
from contextlib import suppress
from operator import itemgetter
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from PIL import Image

from fastanchors_core.errors import FastAnchorsError
from fastanchors_core.models.image.network import Network, cropping_steps
from fastanchors_core.support.extras import require_extra
from fastanchors_core.support.files import cache_folder, caching

_PUBLISHED = re.compile(r"yolo(v8|11|26)[nsmlx]-cls(\.pt)?")
# Without these it probes the network, sends analytics, unpickles anything, and installs the
# packages that a checkpoint names.
_GUARDS = {"YOLO_OFFLINE": "true", "YOLO_AUTOINSTALL": "false", "ULTRALYTICS_SAFE_LOAD": "true"}
# Before these, a checkpoint's code runs, or the restricted loader refuses the published weights.
_LOWEST_ULTRALYTICS, _LOWEST_TORCH = "8.4.83", "2.6"
_importing = threading.Lock()


def is_yolo(name: str) -> bool:
    """Whether the name is a .pt file's, or that of published weights."""
    return name.lower().endswith(".pt") or bool(_PUBLISHED.fullmatch(name))


def published_path(name: str) -> Path:
    """Where published weights are kept."""
    return cache_folder() / "yolo" / f"{name.removesuffix('.pt')}.pt"


def import_ultralytics() -> Any:
    """The library, with its side effects on the process prevented or undone."""
    require_extra("yolo", "A YOLO model, whose library is under the AGPL-3.0,")
    import torch

    with suppress(OSError):
        (cache_folder() / "yolo").mkdir(parents=True, exist_ok=True)
    os.environ.update(_GUARDS)
    os.environ.setdefault("YOLO_CONFIG_DIR", str(cache_folder() / "yolo"))
    os.environ.setdefault("YOLO_VERBOSE", "false")  # it logs to stdout, where our JSON goes
    with _importing, np.printoptions():
        open_image, save, threads = Image.open, torch.save, torch.get_num_threads()
        had_limit = "OMP_NUM_THREADS" in os.environ
        import ultralytics.nn.tasks
        import ultralytics.utils.checks

        Image.open, torch.save = open_image, save
        torch.set_num_threads(threads)
        if not had_limit:
            os.environ.pop("OMP_NUM_THREADS", None)
    library: Any = ultralytics
    release = library.utils.checks.parse_version
    for module, lowest in ((library, _LOWEST_ULTRALYTICS), (torch, _LOWEST_TORCH)):
        if release(module.__version__) < release(lowest):
            raise FastAnchorsError(
                f"With {module.__name__} {module.__version__}, a YOLO checkpoint cannot be loaded "
                f"without running its code. Upgrade {module.__name__} to {lowest} or newer."
            )
    # The variables come too late if the user's program has imported it already.
    library.nn.tasks.SAFE_LOAD, library.utils.checks.AUTOINSTALL = True, False
    return library


def load_yolo(name: str) -> Network:
    """From a local file, or by a published name, which is downloaded once."""
    if Path(name).is_file():
        return _load(Path(name).resolve())
    if not _PUBLISHED.fullmatch(name):
        raise FastAnchorsError(
            f"There is no file {name}. Give a .pt file's path, or a published name such as "
            "yolov8n-cls."
        )
    path = published_path(name)
    try:
        if path.is_file():
            return _load(path)
    except (FastAnchorsError, OSError) as fault:
        return _fetched(path, f"{fault} ")  # a damaged copy is fetched again
    return _fetched(path)


def _load(path: Path) -> Network:
    ultralytics = import_ultralytics()
    try:
        model = ultralytics.YOLO(path)
    except Exception as error:
        cause = (str(error).strip().splitlines() or [type(error).__name__])[0]
        raise FastAnchorsError(
            f"{path.name} cannot be loaded as an ultralytics checkpoint ({cause}). For another "
            "kind of PyTorch file, load the module yourself and give that."
        ) from error
    if model.task != "classify":
        raise FastAnchorsError(
            f"{path.name} is a YOLO model for the task {model.task!r}, but anchors explain a "
            "classifier, such as yolov8n-cls."
        )
    module, steps = model.model.float().fuse(verbose=False), _preprocessing(model)
    normalise = [step for step in steps.transforms if hasattr(step, "mean")]
    mean, std = (normalise[0].mean, normalise[0].std) if normalise else ((0, 0, 0), (1, 1, 1))
    return Network(
        module,
        cropping_steps(steps),
        [float(value) for value in mean],
        [float(value) for value in std],
        [model.names[number] for number in range(len(model.names))],
        f"yolo@{hashlib.sha256(path.read_bytes()).hexdigest()[:16]}",
        itemgetter(1),
    )


def _preprocessing(model: Any) -> Any:
    """That of ultralytics' own `predict`: the checkpoint's, unless it is for another size."""
    from ultralytics.data.augment import classify_transforms

    check_imgsz = import_ultralytics().utils.checks.check_imgsz
    size = tuple(check_imgsz(model.overrides.get("imgsz", 224), min_dim=2))
    stored = getattr(model.model, "transforms", None)
    fits = stored and np.all(np.equal(getattr(stored.transforms[0], "size", size), size))
    return stored if fits else classify_transforms(size)


def _fetched(path: Path, fault: str = "") -> Network:
    """Downloaded elsewhere and then copied to the cache, so that a failing cache stops nothing."""
    import_ultralytics()
    with TemporaryDirectory(prefix="fastanchors-") as folder:
        fresh = Path(folder) / path.name
        with suppress(Exception):  # whatever went wrong, the advice is the same
            _download(fresh)
        if not fresh.is_file():
            raise FastAnchorsError(
                f"{fault}{path.name} could not be downloaded from the Ultralytics releases on "
                f"GitHub. Check your network, or fetch it elsewhere and save it as {path}."
            )
        network = _load(fresh)
        caching(path, lambda file: file.write(fresh.read_bytes()))
    return network


def _download(path: Path) -> None:
    from ultralytics.utils.downloads import attempt_download_asset

    attempt_download_asset(path)
