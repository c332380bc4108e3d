"""alibi on a text, with our words and our samples."""

import logging
from collections.abc import Callable
from typing import Any

import numpy as np

from benchmarks.masked_lanes import Peer
from fastanchors_core import TextExplainer
from fastanchors_core.explainers.text import item_of
from fastanchors_core.settings import Settings


def alibi_peer(explainer: TextExplainer, scores: Callable[[list[str]], Any]) -> Peer:
    """It gets one token for each of our words, so it never searches among punctuation."""
    # Here, so that they add nothing to the memory of our own process.
    import spacy
    from alibi.explainers import AnchorText

    logging.getLogger("alibi").setLevel(logging.ERROR)
    tokenizer = spacy.blank("en")

    def explain(text: str) -> tuple[list[int], int]:
        around = explainer._subject.domain.neighbourhood(item_of(explainer, text), "", False, ())
        count, calls = len(around.conditions), list[int]()

        def predict(samples: list[str]) -> Any:
            calls.append(len(samples))
            kept = [[token != "UNK" for token in sample.split()] for sample in samples]
            is_trial = not samples[0].startswith(
                ("w", "UNK")
            )  # it first tries the model on a text of its own
            return scores([text] if is_trial else around.inputs(np.array(kept, dtype=np.uint8)))

        peer = AnchorText(predict, sampling_strategy="unknown", nlp=tokenizer)
        calls.clear()
        # It allows a sample as many characters per word as the longest has, spaces included.
        tokens = " ".join(["wlongest", *(f"w{number}" for number in range(1, count))])
        found = peer.explain(tokens, threshold=Settings.precision, delta=Settings.delta)
        return calls, len(found.anchor)

    return explain
