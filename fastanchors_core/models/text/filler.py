"""A masked language model that fills blanks with whole words."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from fastanchors_core.errors import FastAnchorsError
from fastanchors_core.models.hub import load_hub_model

DEFAULT_FILLER = "distilbert/distilbert-base-uncased"
_BATCH_TOKENS = 512
_CANDIDATES = 100


class HubFiller:
    """Samples each blank from the model's likeliest whole words, by their probabilities."""

    def __init__(self, name: str) -> None:
        model = self._model = load_hub_model(name, "AutoModelForMaskedLM")
        tokenizer = model.tokenizer
        if model.untrained or tokenizer.mask_token_id is None:
            raise FastAnchorsError(f"{name} is no trained masked language model.")
        spelt = tokenizer.batch_decode([[token] for token in range(len(tokenizer))])
        words = {token: text.strip() for token, text in enumerate(spelt) if text.strip().isalpha()}
        # A whole word is a token that comes back when its text follows a space.
        again = self._plain([f" {word}" for word in words.values()])
        self._tokens = [token for token, row in zip(words, again, strict=True) if row == [token]]
        self._words = [words[token] for token in self._tokens]
        framed = model.tokenize([tokenizer.mask_token])["input_ids"][0]
        middle = framed.index(tokenizer.mask_token_id)
        self._opening, self._closing = framed[:middle], framed[middle + 1 :]

    def _plain(self, texts: Sequence[str]) -> Any:
        options = {"add_special_tokens": False, "split_special_tokens": True}
        return self._model.tokenize(texts, **options)["input_ids"]

    def __call__(self, pieces: Sequence[list[str]], seeds: Sequence[int]) -> list[list[str]]:
        """For each sample, a word for the blank between each two pieces of text."""
        import torch

        model, mask = self._model, self._model.tokenizer.mask_token_id
        rows, owners = self._windows(pieces)
        guesses: dict[int, tuple[Any, Any]] = {}
        with torch.inference_mode():
            for positions, tokens in model.groups(rows, _BATCH_TOKENS):
                for position, row, logits in zip(
                    positions, tokens, model.network(input_ids=tokens).logits, strict=True
                ):
                    best = logits[row == mask][:, self._tokens].topk(_CANDIDATES)
                    guesses[position] = best.values.cpu().numpy(), best.indices.cpu().numpy()
        generators = [np.random.default_rng(seed) for seed in seeds]
        fills: list[list[str]] = [[] for _ in pieces]
        for position, owner in enumerate(owners):
            logits, candidates = guesses[position]
            # The largest of logits plus Gumbel noise is a draw from their softmax.
            drawn = (logits + generators[owner].gumbel(size=logits.shape)).argmax(axis=1)
            fills[owner] += [self._words[c] for c in candidates[np.arange(len(drawn)), drawn]]
        return fills

    def _windows(self, pieces: Sequence[list[str]]) -> tuple[list[list[int]], list[int]]:
        """Each sample's tokens, cut to fit the window, and the sample of each cut."""
        distinct = list({piece: None for sample in pieces for piece in sample})
        tokens_of = dict(zip(distinct, self._plain([p.rstrip() for p in distinct]), strict=True))
        mask = self._model.tokenizer.mask_token_id
        room = self._model.window - len(self._opening) - len(self._closing)
        rows, owners = [], []
        for owner, sample in enumerate(pieces):
            tokens = [token for piece in sample for token in (mask, *tokens_of[piece])][1:]
            for start in range(0, len(tokens), room):
                if mask in tokens[start : start + room]:
                    rows.append(self._opening + tokens[start : start + room] + self._closing)
                    owners.append(owner)
        return rows, owners
