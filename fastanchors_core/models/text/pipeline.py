"""A transformers pipeline for texts, as the classifier that its network and tokenizer make."""

from dataclasses import dataclass, fields
from typing import Any

from fastanchors_core.errors import FastAnchorsError
from fastanchors_core.models.hub import HubModel
from fastanchors_core.models.identity import fingerprint

_PLAIN_OPTIONS = {"truncation", "padding", "max_length"}


@dataclass(eq=False)
class _HeldModel(HubModel):
    """It may exist in memory alone, so a worker is sent its weights."""

    most_tokens: int | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        kept = {f.name: getattr(self, f.name) for f in fields(self) if f.name != "_tokenizing"}
        return _held, (kept,)

    @property
    def window(self) -> int:
        return min(super().window, self.most_tokens or super().window)


def _held(state: dict[str, Any]) -> _HeldModel:
    return _HeldModel(**state)


def is_text_pipeline(model: Any) -> bool:
    """Whether it is the plain one for classes. A subclass may prepare its texts in its own way."""
    kind = type(model)
    if not kind.__module__.startswith("transformers.pipelines"):
        return False
    if kind.__name__ != "TextClassificationPipeline":
        raise FastAnchorsError(
            f"The model is a {kind.__name__}, which gives no class for a text by itself. Give a "
            "function that calls it and returns one label per text."
        )
    return not model.model.training and model._preprocess_params.keys() <= _PLAIN_OPTIONS


def held_by(pipeline: Any) -> HubModel:
    """Its network and tokenizer, with the length that it cuts texts to."""
    network, options = pipeline.model, pipeline._preprocess_params
    name = network.name_or_path.replace("\\", "/").rpartition("/")[2] or type(network).__name__
    most = options.get("max_length") if options.get("truncation") else None
    return _HeldModel(
        name,
        f"{name}@{(fingerprint(pipeline) or '')[:16]}",
        "",
        str(pipeline.device),
        network,
        pipeline.tokenizer,
        [],
        most_tokens=most,
    )
