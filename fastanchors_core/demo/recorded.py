"""The benchmark results that ship in assets/benchmarks/.

A run has a `title`, its `environment`, how many `inputs`, and figures for each of its `lanes`.
"""

import json

from fastanchors_core.support.files import ASSETS
from fastanchors_core.types import Json

_ADULT = {
    "rf": "Adult, forest",
    "nn": "Adult, network",
    "gbt": "Adult, XGBoost",
    "hist": "Adult, histogram boosting",
}
_TEXTS = {
    "rf": "RT-Polarity, forest",
    "smooth": "RT-Polarity, smoother forest",
    "bert": "RT-Polarity, DistilBERT",
}
_PICTURES = {
    "resnet18": "Photographs, ResNet-18",
    "held-out": "ResNet-18's truth tables",
    "yolo": "Photographs, YOLOv8n-cls",
}


def recorded(name: str) -> Json:
    """What one benchmark wrote with --record."""
    record: Json = json.loads((ASSETS / "benchmarks" / f"{name}.json").read_text("utf-8"))
    return record


def peer_runs() -> list[Json]:
    """Our methods beside alibi, on every model that was measured."""
    tables, texts, pictures = map(recorded, ("tabular", "text", "image"))
    adult = {kind: run | {"lanes": run["classes"]["all"]} for kind, run in tables.items()}
    return [
        runs[kind] | {"title": title}
        for runs, titles in ((adult, _ADULT), (texts, _TEXTS), (pictures, _PICTURES))
        for kind, title in titles.items()
    ]


def paper_runs(part: str) -> list[Json]:
    """The paper's Table 2 ("table"), or what each idea contributes ("ideas")."""
    return list(recorded("paper")[part].values())
