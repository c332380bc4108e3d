"""A fine-tuned sequence classifier, such as a BERT."""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import special

from fastanchors_core.errors import FastAnchorsError
from fastanchors_core.models.hub import load_hub_model
from fastanchors_core.types import FloatArray

_BATCH_TOKENS = 1024


class HubClassifier:
    """Any transformers sequence classifier, by hub name or folder. It needs the `text` extra.

    `device` defaults to CUDA or MPS where present.
    """

    inputs_per_call = 256

    def __init__(self, name: str | os.PathLike[str], *, device: str | None = None) -> None:
        self._model = load_hub_model(name, "AutoModelForSequenceClassification", device)
        config = self._model.network.config
        if self._model.untrained or config.num_labels < 2:
            raise FastAnchorsError(
                f"{name} is no trained classifier of two or more classes. Name one that is "
                "fine-tuned, or prompt a language model with PromptedClassifier."
            )
        self.classes_ = [config.id2label[number] for number in range(config.num_labels)]
        self.model_id = self._model.version
        # A model that reads its last token, as XLNet does, cannot be padded on the right.
        can_pad = self._model.tokenizer.padding_side == "right"
        self._pad: int | None = getattr(config, "pad_token_id", None) if can_pad else None
        # A causal model finds a row's end by its pad token, and without one refuses batches.
        is_single = getattr(config, "pad_token_id", None) is None
        self._batch_tokens = 0 if is_single else _BATCH_TOKENS

    def predict_proba(self, texts: Sequence[str]) -> FloatArray:
        """Each class's probability, in the order of `classes_`."""
        import torch

        model = self._model
        logits = np.zeros((len(texts), len(self.classes_)))
        rows = model.tokenize(texts, truncation=True, max_length=model.window)["input_ids"]
        with torch.inference_mode():
            for positions, tokens in model.groups(rows, self._batch_tokens, self._pad):
                lengths = tokens.new_tensor([len(rows[position]) for position in positions])
                is_real = torch.arange(tokens.shape[1], device=model.device) < lengths[:, None]
                output = model.network(input_ids=tokens, attention_mask=is_real.long())
                logits[positions] = output.logits.cpu().numpy()
        return np.asarray(special.softmax(logits, axis=1))

    def predict(self, texts: Sequence[str]) -> np.ndarray[Any, Any]:
        """Each text's class."""
        return np.asarray(np.array(self.classes_)[self.predict_proba(texts).argmax(axis=1)])

    def window_end(self, text: str) -> int | None:
        """The character at which the model stops reading, if it does."""
        room = self._model.window - self._model.tokenizer.num_special_tokens_to_add()
        tokens = self._model.tokenize([text], add_special_tokens=False, return_offsets_mapping=True)
        spans = tokens["offset_mapping"][0]
        return int(spans[room - 1][1]) if len(spans) > room else None
