"""torch modules, and transformers' pipelines around them."""

import threading
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image

from fastanchors_core.errors import FastAnchorsError
from fastanchors_core.models.libraries.adapter import Adapter
from fastanchors_core.support.frames import as_pandas, without_tensors

_PICTURES_AT_ONCE = 16
_taking_turns = threading.RLock()  # a module's mode is shared by all threads


class TorchAdapter(Adapter):
    """A bare module gets a table as one tensor, and is left as it was found."""

    def call(self, method: Callable[[Any], Any]) -> Callable[[Any], Any]:
        """In eval mode, or else dropout would answer at random and batch norms would learn."""
        return partial(_in_eval_mode, self.model, method)


def _in_eval_mode(module: Any, method: Callable[[Any], Any], batch: Any) -> Any:
    import torch

    if method is module and not isinstance(batch, list | torch.Tensor):
        batch = _tensor(module, batch)
    with _taking_turns, torch.no_grad():
        training = [part for part in module.modules() if part.training]
        try:
            for part in training:
                part.training = False
            output = method(batch)
        finally:
            for part in training:
                part.training = True
    return without_tensors(getattr(output, "logits", output))


def _tensor(module: Any, batch: Any) -> Any:
    import torch

    rows = as_pandas(batch)
    array = rows.to_numpy() if isinstance(rows, pd.DataFrame) else np.asarray(rows)
    if array.dtype.kind not in "biuf":
        try:
            array = rows.to_numpy(float, na_value=np.nan)
        except (AttributeError, TypeError, ValueError) as error:
            raise FastAnchorsError(
                "A torch module takes numbers, but the rows hold text or dates. Give a function "
                "that encodes them and calls it."
            ) from error
    weights = next(module.parameters(), torch.empty(0))
    looks_up = array.dtype.kind in "iu" and any(
        isinstance(part, torch.nn.Embedding) for part in module.modules()
    )
    dtype = torch.long if looks_up else weights.dtype
    return torch.tensor(np.ascontiguousarray(array), dtype=dtype, device=weights.device)


class PipelineAdapter(Adapter):
    """A pipeline for pictures takes them one by one. One for texts becomes a `HubClassifier`."""

    def call(self, method: Callable[[Any], Any]) -> Callable[[Any], Any]:
        """Its labels and scores."""
        takes_pictures = getattr(self.model, "task", "") == "image-classification"
        return partial(_on_pictures, self.model) if takes_pictures else super().call(method)


def _on_pictures(pipeline: Any, batch: Any) -> Any:
    return pipeline(list(map(Image.fromarray, batch)), batch_size=_PICTURES_AT_ONCE, top_k=2)
