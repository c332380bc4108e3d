"""The optional libraries: whether they are installed, and the command that installs them."""

import importlib.util

from fastanchors_core.errors import FastAnchorsError

# Each module, and its name for pip. Naming these works however FastAnchors itself was installed.
_TEXT = {"torch": "torch", "transformers": "transformers"}
_IMAGE = _TEXT | {"timm": "timm", "torchvision": "torchvision"}
EXTRAS = {
    "text": _TEXT,
    "image": _IMAGE,
    "yolo": _IMAGE | {"ultralytics": "ultralytics-opencv-headless"},
    "lightgbm": {"lightgbm": "lightgbm"},
    "catboost": {"catboost": "catboost"},
    "onnx": {"onnx": "onnx", "onnxruntime": "onnxruntime"},
    "mlflow": {"mlflow": "mlflow-skinny"},
    "cluster": {"distributed": '"dask[distributed]"'},
}


class MissingExtraError(FastAnchorsError):
    """Something needs libraries that a plain install leaves out."""


def install_command(extra: str) -> str | None:
    """What installs the rest of an extra, or None if it is complete."""
    missing = [name for module, name in EXTRAS[extra].items() if not _is_there(module)]
    return f"pip install {' '.join(missing)}" if missing else None


def require_extra(extra: str, user: str) -> None:
    """Refuse to go on without the extra that `user`, a sentence's subject, needs."""
    if command := install_command(extra):
        raise MissingExtraError(f"{user} needs the extra [{extra}]. Install it with: {command}")


def _is_there(module: str) -> bool:
    return importlib.util.find_spec(module) is not None
