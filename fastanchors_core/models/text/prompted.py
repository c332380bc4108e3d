"""A causal language model, such as a Llama, prompted as a classifier."""

import copy
import hashlib
import inspect
import os
from collections.abc import Sequence
from itertools import takewhile
from typing import Any

import numpy as np
from scipy import special

from fastanchors_core.errors import FastAnchorsError, brief, brief_list
from fastanchors_core.models.hub import load_hub_model
from fastanchors_core.types import FloatArray

SENTIMENT_PROMPT = (
    "Each film review is either positive or negative.\n\n"
    "Review: a warm , clever story that i would gladly watch again .\nSentiment: positive\n\n"
    "Review: two dull hours without a single idea .\nSentiment: negative\n\n"
    "Review: {text}\nSentiment:"
)
_BATCH_TOKENS = 768
_MAX_TEXT_TOKENS = 2048


class PromptedClassifier:
    """Scores each label by the logit of its first own token. It needs the `text` extra.

    `prompt` holds `{text}` once. Small models lean towards one label: `calibrate` corrects that,
    by setting `offsets`, which are added to the logits.
    """

    inputs_per_call = 64
    is_repeatable = True  # it runs transformers' own code in eval mode, and samples nothing

    def __init__(
        self,
        name: str | os.PathLike[str],
        *,
        labels: Sequence[str] = ("negative", "positive"),
        prompt: str = SENTIMENT_PROMPT,
        device: str | None = None,
    ) -> None:
        if not isinstance(prompt, str) or prompt.count("{text}") != 1:
            raise FastAnchorsError(f"prompt is {brief(prompt)}, but must hold {{text}} once.")
        if isinstance(labels, str) or len(labels) < 2:
            raise FastAnchorsError(f"labels is {brief(labels)}, but must list two or more.")
        model = self._model = load_hub_model(name, "AutoModelForCausalLM", device)
        if model.untrained or not model.network.can_generate():
            raise FastAnchorsError(f"{name} is no trained causal language model.")
        self.classes_ = [str(label) for label in labels]
        self.offsets: FloatArray = np.zeros(len(labels))
        self._prompt = prompt
        before, after = prompt.split("{text}")
        # A space belongs to the token after it, so it goes with the text.
        self._space = " " if before.endswith(" ") else ""
        self._prefix = model.tokenize([before.removesuffix(" ")])["input_ids"][0]
        shared, self._label_tokens = self._first_tokens(" " if after[-1:].strip() != "" else "")
        self._suffix = self._continuing([after], special=True)[0] + shared
        self._room = min(model.window - len(self._prefix) - len(self._suffix), _MAX_TEXT_TOKENS)
        if self._room < 1:
            raise FastAnchorsError(f"The prompt alone fills {name}'s window. Shorten it.")
        self._prefix_cache: Any = None  # False if it cannot be shared

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_prefix_cache": None}

    @property
    def model_id(self) -> str:
        """Differs with the weights, the prompt, the labels and the calibration."""
        setting = repr((self._prompt, self.classes_, np.round(self.offsets, 2).tolist()))
        return f"{self._model.version}:{hashlib.sha256(setting.encode()).hexdigest()[:12]}"

    def _continuing(self, texts: Sequence[str], special: bool) -> list[list[int]]:
        """The tokens of each text when it follows something, as some tokenizers mark a start."""
        options = {"add_special_tokens": False, "split_special_tokens": not special}
        lead, *rows = self._model.tokenize([".", *(f".{t}" for t in texts)], **options)["input_ids"]
        alone = self._model.tokenize(texts, **options)["input_ids"]
        return [
            row[len(lead) :] if row[: len(lead)] == lead else own
            for row, own in zip(rows, alone, strict=True)
        ]

    def _first_tokens(self, space: str) -> tuple[list[int], list[int]]:
        """What all labels start with, such as the space before a digit, and each one's next."""
        rows = self._continuing([space + label for label in self.classes_], special=False)
        shared = [
            same[0] for same in takewhile(lambda ts: len({*ts}) == 1, zip(*rows, strict=False))
        ]
        firsts = [row[len(shared)] for row in rows if len(row) > len(shared)]
        if len(set(firsts)) < len(self.classes_):
            raise FastAnchorsError(
                f"The labels {brief_list(self.classes_)} must each start with a token of their "
                "own. Choose words that differ from their first letters."
            )
        return shared, firsts

    def _logits(self, texts: Sequence[str]) -> FloatArray:
        import torch

        model, network = self._model, self._model.network
        # `special=False` spells out whatever in a user's text looks like a control token.
        spelt = self._continuing([self._space + text for text in texts], special=False)
        logits = np.zeros((len(spelt), len(self.classes_)))
        accepted = inspect.signature(network.forward).parameters
        # transformers is renaming this argument.
        cache_name = "cache" if "cache" in accepted else "past_key_values"

        def forward(tokens: Any, last: int, **options: Any) -> Any:
            """The whole pass, since some models scale or cap logits after their last layer."""
            if "logits_to_keep" in accepted:
                options["logits_to_keep"] = last
            return network(input_ids=tokens, **options)

        with torch.inference_mode():
            if self._prefix_cache is None and self._prefix:
                prefix = torch.tensor([self._prefix], device=model.device)
                cache = forward(prefix, 1, use_cache=True).get(cache_name)
                self._prefix_cache = _holds_only_attention(cache) and cache
            is_cached = self._prefix_cache not in (None, False)
            start = [] if is_cached else self._prefix
            rows = [start + row[: self._room] + self._suffix for row in spelt]
            # A causal model never looks ahead, so any token will do as padding.
            for positions, tokens in model.groups(rows, _BATCH_TOKENS, pad=0):
                cache = copy.deepcopy(self._prefix_cache) if is_cached else None
                if cache is not None:
                    cache.batch_repeat_interleave(len(positions))
                ends = [len(rows[p]) - 1 - tokens.shape[1] for p in positions]  # from the right
                scores = forward(tokens, -min(ends), **{cache_name: cache}).logits
                last = scores[range(len(positions)), ends]
                logits[positions] = last[:, self._label_tokens].float().cpu().numpy()
        return logits

    def calibrate(self, texts: Sequence[str]) -> "PromptedClassifier":
        """Move the threshold to the median score of texts with evenly mixed classes."""
        if isinstance(texts, str) or len(texts) < 2:
            raise FastAnchorsError("calibrate needs a list of texts, ideally a hundred or more.")
        logits = self._logits(list(texts))
        self.offsets = -np.median(logits - logits.mean(axis=1, keepdims=True), axis=0)
        return self

    def predict_proba(self, texts: Sequence[str]) -> FloatArray:
        """Each label's probability among the labels, in the order of `classes_`."""
        return np.asarray(special.softmax(self._logits(texts) + self.offsets, axis=1))

    def predict(self, texts: Sequence[str]) -> np.ndarray[Any, Any]:
        """Each text's label."""
        return np.asarray(np.array(self.classes_)[self.predict_proba(texts).argmax(axis=1)])

    def seen_span(self, text: str) -> tuple[int, int]:
        """The characters that fit the model's window."""
        options = {"add_special_tokens": False, "split_special_tokens": True}
        tokens = self._model.tokenize([self._space + text], return_offsets_mapping=True, **options)
        spans = tokens["offset_mapping"][0]
        if len(spans) <= self._room:
            return 0, len(text)
        return 0, int(spans[self._room - 1][1]) - len(self._space)


def _holds_only_attention(cache: Any) -> bool:
    """The state of other layers, as in Qwen3.5, LFM2 or Mamba, cannot be repeated for a batch."""
    from transformers.cache_utils import DynamicCache, DynamicLayer, DynamicSlidingWindowLayer

    plain = DynamicLayer, DynamicSlidingWindowLayer
    return type(cache) is DynamicCache and all(type(layer) in plain for layer in cache.layers)
