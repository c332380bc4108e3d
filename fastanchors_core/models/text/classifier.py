"""A fine-tuned sequence classifier, such as a BERT."""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import special

from fastanchors_core.errors import FastAnchorsError
from fastanchors_core.models.heads import choose_head, is_multi_label
from fastanchors_core.models.hub import load_hub_model
from fastanchors_core.models.text.pipeline import held_by, is_text_pipeline
from fastanchors_core.types import FloatArray

_BATCH_TOKENS = 1024
_ROUNDING = 1e-5  # how far float32 logits differ between batches, as a share of the largest


class HubClassifier:
    """Any transformers sequence classifier, by hub name, folder or pipeline. It needs `text`.

    `output` picks the label to explain of a multi-label model, whose classes are then "not LABEL"
    and "LABEL". `device` defaults to CUDA or MPS where present.
    """

    inputs_per_call = 256
    is_repeatable = True  # it runs transformers' own code in eval mode

    def __init__(
        self, name: str | os.PathLike[str], *, output: str | None = None, device: str | None = None
    ) -> None:
        self._model = (
            held_by(name)
            if is_text_pipeline(name)
            else load_hub_model(name, "AutoModelForSequenceClassification", device)
        )
        name = self._model.name if is_text_pipeline(name) else name
        config = self._model.network.config
        if self._model.untrained:
            raise FastAnchorsError(
                f"{name} is no trained classifier. Name one that is fine-tuned, or prompt a "
                "language model with PromptedClassifier."
            )
        labels = [config.id2label[number] for number in range(config.num_labels)]
        self._head = choose_head(str(name), labels, is_multi_label(str(name), config), output)
        self.classes_ = self._head.classes
        self.model_id = self._model.version + ("" if output is None else f":{output}")
        pad: int | None = getattr(config, "pad_token_id", None)
        self._pad = pad if pad is not None and self._ignores_padding(pad) else None
        # A causal model finds a row's end by its pad token, and without one refuses batches.
        self._batch_tokens = 0 if pad is None else _BATCH_TOKENS

    @property
    def tokenizer(self) -> Any:
        """Its special tokens are never hidden."""
        return self._model.tokenizer

    def _ignores_padding(self, pad: int) -> bool:
        """XLNet, FNet and ConvBERT do not, so a text's answer would depend on its batch."""
        import torch

        encoded = self._model.tokenize(["one short and plain text"])
        row = encoded["input_ids"][0]
        plain, padded = (
            self._logits(encoded, [0], torch.tensor([tokens], device=self._model.device))
            for tokens in (row, [*row, pad, pad])
        )
        return bool(np.abs(plain - padded).max() <= _ROUNDING * np.abs(plain).max())

    def _logits(self, encoded: Any, positions: list[int], tokens: Any) -> FloatArray:
        """For some of the encoded texts, whose padded rows are `tokens`."""
        import torch

        width, rows = tokens.shape[1], encoded["input_ids"]

        def filled_up(values: list[list[int]]) -> Any:
            return tokens.new_tensor([row + [0] * (width - len(row)) for row in values])

        inputs = {"attention_mask": filled_up([[1] * len(rows[p]) for p in positions])}
        types = encoded.get("token_type_ids")
        if types and any(types[positions[0]]):  # XLNet and Funnel mark their class token
            inputs["token_type_ids"] = filled_up([types[p] for p in positions])
        with torch.inference_mode():
            logits = self._model.network(input_ids=tokens, **inputs).logits
        return np.asarray(logits.float().cpu().numpy())

    def predict_proba(self, texts: Sequence[str]) -> FloatArray:
        """Each class's probability, in the order of `classes_`."""
        model = self._model
        logits = np.zeros((len(texts), model.network.config.num_labels))
        encoded = model.tokenize(texts, truncation=True, max_length=model.window)
        for positions, tokens in model.groups(encoded["input_ids"], self._batch_tokens, self._pad):
            logits[positions] = self._logits(encoded, positions, tokens)
        return np.asarray(special.softmax(self._head.class_logits(logits), axis=1))

    def predict(self, texts: Sequence[str]) -> np.ndarray[Any, Any]:
        """Each text's class."""
        return np.asarray(np.array(self.classes_)[self.predict_proba(texts).argmax(axis=1)])

    def seen_span(self, text: str) -> tuple[int, int]:
        """The characters that fit the model's window."""
        room = self._model.window - self._model.tokenizer.num_special_tokens_to_add()
        tokens = self._model.tokenize([text], add_special_tokens=False, return_offsets_mapping=True)
        spans = tokens["offset_mapping"][0]
        if len(spans) <= room:
            return 0, len(text)
        if self._model.tokenizer.truncation_side == "left":
            return int(spans[-room][0]), len(text)
        return 0, int(spans[room - 1][1])
