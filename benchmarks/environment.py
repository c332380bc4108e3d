"""What a recorded run was measured on."""

import os
import platform
from contextlib import suppress
from datetime import date
from importlib import metadata
from pathlib import Path

from fastanchors_core.types import Json

_LIBRARIES = (
    "numpy",
    "pandas",
    "scikit-learn",
    "xgboost",
    "xgboost-cpu",
    "alibi",
    "anchor_exp",
    "dice_ml",
    "sliceline",
    "lightgbm",
    "lime",
    "lime_stability",
    "torch",
    "transformers",
    "timm",
    "scikit-image",
    "ultralytics-opencv-headless",
)


def environment() -> Json:
    """The date, the hardware and the library versions."""
    versions = {"python": platform.python_version()}
    for name in _LIBRARIES:
        with suppress(metadata.PackageNotFoundError):
            versions[name] = metadata.version(name)
    return {
        "date": date.today().isoformat(),
        "processor": _processor(),
        "cores": os.cpu_count(),
        "system": f"{platform.system()} {platform.machine()}",
        "versions": versions,
    }


def described(where: Json) -> str:
    """An environment as a sentence."""
    versions = ", ".join(f"{name} {version}" for name, version in where["versions"].items())
    hardware = f"{where['cores']} cores ({where['processor']}, {where['system']})"
    return f"Measured on {where['date']}, on {hardware}, with {versions}."


def _processor() -> str:
    with suppress(OSError):
        for line in Path("/proc/cpuinfo").read_text().splitlines():
            if line.startswith("model name"):
                return line.partition(":")[2].strip()
    return platform.processor()
