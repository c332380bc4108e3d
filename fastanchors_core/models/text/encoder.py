"""Sentence and word embeddings from a BERT, for retrieval and HT."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from fastanchors_core.models.hub import HubModel, lasting_name, load_hub_model
from fastanchors_core.support.vectors import unit
from fastanchors_core.types import FloatArray

DEFAULT_ENCODER = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
_BATCH_TOKENS = 1024


class HubEncoder:
    """Loads on first use, so that explaining without a bank needs no torch.

    A token's vector is the mean over all layers: a fine-tuned last layer alone says little but the
    class of the whole sentence. A word's or a text's vector is the mean of its tokens'.
    """

    def __init__(self, name: str) -> None:
        self.name, self._place = name, lasting_name(name)

    @cached_property
    def _model(self) -> HubModel:
        # The classifier's class, so that the weights are shared when it is also the model.
        is_default = self.name == DEFAULT_ENCODER
        return load_hub_model(
            self._place, "AutoModelForSequenceClassification" if is_default else "AutoModel"
        )

    def __getstate__(self) -> dict[str, str]:
        return {"name": self.name, "_place": self._place}

    def encode(
        self, texts: Sequence[str], spans: Sequence[Sequence[tuple[int, int]]]
    ) -> list[tuple[FloatArray, FloatArray]]:
        """For each text: its vector, and one per span. A long text is read window by window."""
        import torch

        model = self._model
        windows = model.tokenize(
            texts,
            truncation=True,
            max_length=model.window,
            return_overflowing_tokens=True,
            return_offsets_mapping=True,
        )
        states: dict[int, FloatArray] = {}
        with torch.inference_mode():
            for positions, tokens in model.groups(windows["input_ids"], _BATCH_TOKENS):
                layers = model.network.base_model(tokens, output_hidden_states=True).hidden_states
                states |= zip(positions, torch.stack(layers).mean(0).cpu().numpy(), strict=True)
        owners = np.array(windows["overflow_to_sample_mapping"])
        encoded = []
        for number, words in enumerate(spans):
            own = np.flatnonzero(owners == number).tolist()
            vectors = np.concatenate([states[window] for window in own])
            places = np.concatenate([windows["offset_mapping"][window] for window in own])
            is_text = places[:, 1] > places[:, 0]  # a special token has no characters
            pieces, (starts, ends) = vectors[is_text], np.array(words).reshape(-1, 2).T
            firsts: Any = np.searchsorted(places[is_text, 1], starts, side="right")
            lasts: Any = np.searchsorted(places[is_text, 0], ends)
            sums = np.array([pieces[a:b].sum(axis=0) for a, b in zip(firsts, lasts, strict=True)])
            encoded.append((unit(vectors.mean(axis=0)), unit(sums)))
        return encoded
