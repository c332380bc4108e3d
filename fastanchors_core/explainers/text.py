"""Anchors for texts."""

import os
from copy import copy
from dataclasses import replace
from typing import Any

from fastanchors_core.domains.text.documents import parts_of
from fastanchors_core.domains.text.domain import TextDomain
from fastanchors_core.domains.text.fills import LanguageModelFills, MaskToken, Replacer
from fastanchors_core.domains.text.words import UNITS, Text, Units, WordCondition, special_pattern
from fastanchors_core.errors import FastAnchorsError, brief
from fastanchors_core.explainers.inspecting import ModelInspector
from fastanchors_core.explainers.rule_bank import RuleBank
from fastanchors_core.inspection.glance import text_glance
from fastanchors_core.inspection.inputs import TextInputs
from fastanchors_core.inspection.reports import Glance
from fastanchors_core.models.predictor import ClassNames, Predictor
from fastanchors_core.models.text.classifier import HubClassifier
from fastanchors_core.models.text.encoder import DEFAULT_ENCODER, HubEncoder
from fastanchors_core.models.text.filler import DEFAULT_FILLER, HubFiller
from fastanchors_core.models.text.pipeline import is_text_pipeline
from fastanchors_core.models.thresholded import without_cut_off
from fastanchors_core.pipeline.measure import flipping_parts
from fastanchors_core.settings import check_choice
from fastanchors_core.types import ProgressCallback

DEFAULT_MASK = "UNK"


class TextExplainer(ModelInspector):
    """Explains a classifier of texts.

    `model` is a fitted estimator, or a function from a list of texts to labels or class scores.
    `units` says what a condition keeps: "words" one by one, in a "document" a word wherever it
    occurs, or "sentences". "auto" takes a text of over 64 words as a document.
    A hidden word becomes `mask`, or with `language_model` (True, a hub name or a folder) a word
    sampled from a masked language model. `encoder` names the BERT that a bank's retrieval and HT
    use; it loads only when a bank is built or used.
    """

    def __init__(
        self,
        model: Any,
        mask: str = DEFAULT_MASK,
        *,
        units: Units = "auto",
        language_model: bool | str | os.PathLike[str] = False,
        encoder: str | os.PathLike[str] = DEFAULT_ENCODER,
        class_names: ClassNames | None = None,
        model_id: str | None = None,
    ) -> None:
        if not isinstance(mask, str):
            raise FastAnchorsError(f"mask is {brief(mask)}, but must be text, such as 'UNK'.")
        replacer: Replacer = MaskToken(mask)
        if language_model:
            name = DEFAULT_FILLER if language_model is True else str(language_model)
            replacer = LanguageModelFills(name, HubFiller(name))
        model = HubClassifier(model) if is_text_pipeline(model) else model
        predict, network = Predictor(model, class_names), without_cut_off(model)
        check_choice("units", units, UNITS)
        self._domain = TextDomain(
            replacer,
            HubEncoder(str(encoder)),
            special_pattern(_special_tokens(network)),
            getattr(network, "seen_span", None),
            bool(predict.batch_size or language_model),
            units,
        )
        model_id = model_id or getattr(network, "model_id", None)
        super().__init__(model, predict, self._domain, model_id)

    def words(self, text: str) -> tuple[WordCondition, ...]:
        """The text's words, or its larger parts. Any of them make a rule for `measure`."""
        return parts_of(self._domain.read(text))

    def flips(self, text: str, *, progress: ProgressCallback | None = None) -> list[WordCondition]:
        """The words that flip the prediction when hidden alone. `progress` is as in `measure`."""
        item = self._domain.read(text)
        return [parts_of(item)[place] for place in flipping_parts(self._subject, item, progress)]

    def _inputs(self, rows: Any) -> TextInputs:
        return TextInputs(self._subject, self._domain.special, rows)

    def _usual_inputs(self, bank: RuleBank) -> list[str]:
        self._open(bank)  # refuses a bank of another domain
        return [prototype.record for prototype in bank.prototypes]

    def _glance(
        self, bank: RuleBank | None, rows: Any, most: int, report: ProgressCallback
    ) -> Glance:
        if bank is not None:
            raise FastAnchorsError(
                "A text bank's rules hold for their own texts alone. Leave the bank out."
            )
        inputs = self._inputs(rows)
        return text_glance(inputs.population()[0], inputs.labels(report), most)


def with_units(explainer: TextExplainer, units: Units) -> TextExplainer:
    """The same explainer, but for what a condition keeps."""
    other = copy(explainer)
    other._domain = replace(explainer._domain, units=units)
    other._watched = replace(explainer._watched, domain=other._domain)
    return other


def item_of(explainer: TextExplainer, text: str) -> Text:
    """A text as the explainer reads it, for our own pages."""
    return explainer._domain.read(text)


def _special_tokens(model: Any) -> list[str]:
    """Those of its transformers tokenizer, which a `HubClassifier` and a pipeline both have."""
    tokenizer = getattr(getattr(model, "__self__", model), "tokenizer", None)
    added = getattr(tokenizer, "added_tokens_decoder", {})
    return [token.content for token in added.values() if token.special]
