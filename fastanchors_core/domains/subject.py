"""The model being explained, with its domain."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from typing import Any

import numpy as np

from fastanchors_core.domains.masked import MaskedDomain
from fastanchors_core.domains.protocol import Domain, FirstAnswer, Reach, ReusableRules
from fastanchors_core.errors import FastAnchorsError, UnreliableModelError
from fastanchors_core.models.predictor import Predictor
from fastanchors_core.search.driver import ANSWERS_AT_RANDOM, LARGEST_BATCH
from fastanchors_core.search.scheduler import Retrier
from fastanchors_core.types import Conditions, Json, Label

UNHASHED = "unhashed:"  # starts a fingerprint that only one explainer knows

# Probes per explanation. A model that can be hashed needs few: it is a library's own code, and
# fitting it again is noticed without asking it.
_PAIRS, _PAIRS_IF_HASHED = 6, 2
_COPIES, _COPIES_IF_SLOW, _COPIES_IF_HASHED = 64, 30, 8
_FEWEST_COPIES = 14  # even where they do not fit in one call, as a coin must not pass for a model
_TRIAL, _SLOW_TRIAL, _OFTEN = 40, 16, 1 / 8  # samples of a document per density, and misses
_SHARE_OF_BUDGET = 4  # probes take at most one evaluation in so many

_MOST_AT_ONCE, _COLUMNS_AT_ONCE = 64, 6400


@dataclass(frozen=True)
class Subject:
    """All that a search needs besides its input. It is what parallel workers are sent."""

    domain: Domain
    predict: Predictor
    model_fingerprint: str
    model_name: str
    model_hash: str | None = None  # of its fitted state, whatever name the user gave it
    is_repeatable: bool = False  # by its construction, so that it needs no probes
    _faults: list[str] = field(default_factory=list)

    @property
    def is_recognisable(self) -> bool:
        """Whether another process can tell that it has the same model."""
        return not self.model_fingerprint.startswith(UNHASHED)

    @property
    def reusable(self) -> ReusableRules | None:
        """The domain, if one input's certified rule can be another's."""
        return self.domain if isinstance(self.domain, ReusableRules) else None

    @property
    def masked(self) -> MaskedDomain | None:
        """The domain, if its inputs are made of parts that can be hidden."""
        return self.domain if isinstance(self.domain, MaskedDomain) else None

    @property
    def searches_at_once(self) -> int:
        """How many may share calls. Each holds its samples, so fewer do on a wide table."""
        width = self.reusable.width if self.reusable else 1
        return max(1, min(_MOST_AT_ONCE, _COLUMNS_AT_ONCE // width))

    def call_size(self, item: Any) -> int | None:
        """The most samples of this item per model call, if calls are slow."""
        asked = self.predict.batch_size
        return self.masked.call_size(item, asked) if self.masked else asked

    def data_identity(self) -> Json:
        """What a bank records of the reference inputs and of the model's answers on them."""
        domain = self.reusable
        return {
            "data_fingerprint": domain.fingerprint if domain else "",
            "answers_digest": domain.answers_digest if domain else "",
            "split_digest": domain.split_digest if domain else None,
            "probes_digest": domain.probes.digest if domain else None,
        }

    def labels(self, items: Sequence[Any]) -> list[Label]:
        """The model's answer for each item."""
        labels: dict[int, Label] = {}
        for start in range(0, len(items), LARGEST_BATCH):
            for positions, batch in self.domain.batches(items[start : start + LARGEST_BATCH]):
                answers = self.predict(batch).tolist()
                labels.update(zip((start + p for p in positions), answers, strict=True))
        return [labels[position] for position in range(len(items))]

    def neighbourhood_of(self, item: Any) -> str:
        """What the precision of a rule on drawn samples refers to."""
        return self.masked.neighbourhood_of(item) if self.masked else self.domain.neighbourhood_name

    def reach(self, item: Any, conditions: Conditions, label: Label) -> Reach:
        """How widely a rule for this item applies."""
        if self.masked:
            parts = {self.masked.own_part(condition, item) for condition in conditions}
            return Reach(self.masked.chance(item) ** len(parts))
        return self.domain.reach(conditions, label)

    def well_hidden(self, item: Any, first: FirstAnswer, room: int = LARGEST_BATCH) -> FirstAnswer:
        """Where the label survives with everything hidden, go on to samples that can change it."""
        masked, first = self.masked, replace(first, item=item)
        if masked is None or first.masked_label not in (None, first.label):
            return first
        for other in masked.hidden_otherwise(item)[:room]:
            (masked_label,) = self.labels([masked.blank(other)])
            first = replace(first, evaluations=first.evaluations + 1, calls=first.calls + 1)
            if masked_label != first.label:
                return replace(first, item=other, masked_label=masked_label)
        denser = masked.kept_denser(item)
        return self._dense_enough([item, *denser], first, room) if denser else first

    def _dense_enough(self, choices: Sequence[Any], first: FirstAnswer, room: int) -> FirstAnswer:
        """The first whose samples often lose the label, or else the one whose do most often.

        The seed is fixed, so that every explanation and measurement of a text chooses alike.
        """
        count = _SLOW_TRIAL if self.predict.batch_size else _TRIAL
        rng, most = np.random.default_rng(0), 0
        for choice in choices[: room // count]:
            drawn = self.domain.sample(choice, (), count, rng)
            misses = np.count_nonzero(self.predict(drawn.pick(range(count))) != first.label)
            first = replace(first, evaluations=first.evaluations + count, calls=first.calls + 1)
            if misses > most:
                first, most = replace(first, item=choice), int(misses)
            if most >= _OFTEN * count:
                break
        return first

    def as_searched(self, item: Any, label: Label) -> Any:
        """The item, hidden in the way that an explanation of it would use."""
        return self.hidden_for(item, label).item

    def hidden_for(self, item: Any, label: Label) -> FirstAnswer:
        """The same, with what it cost."""
        masked, first = self.masked, FirstAnswer(label, None, 0, item=item)
        if masked is None or not (masked.hidden_otherwise(item) or masked.kept_denser(item)):
            return first
        if (blank := masked.blank(item)) is not None:
            first = FirstAnswer(label, self.labels([blank])[0], 1)
        return self.well_hidden(item, first)

    def labels_where_accepted(self, items: Sequence[Any]) -> list[Label | None]:
        """The same, with None for each item on which the model keeps failing."""
        labels = self.retrier().each(self.labels, items)
        return [None if isinstance(label, FastAnchorsError) else label for label in labels]

    def retrier(self) -> Retrier:
        """For one job's failed calls. A table's probes show whether the model is up."""
        if self.reusable is None:
            return Retrier()
        probes = self.reusable.probes
        return Retrier(lambda: self.predict(probes.control()))

    def first_answers(
        self, items: Sequence[Any], budget: int | None, certifies: bool
    ) -> list[FirstAnswer]:
        """What each explanation starts from. Probes ride along, and a failed one raises."""
        room = LARGEST_BATCH if budget is None else budget // _SHARE_OF_BUDGET
        with self.on_trial():
            if self.reusable:
                return self.reusable.probes.first_answers(items, self._pairs(room), budget)
            answers = self._with_copies(items, room if certifies else 0, with_blank=budget != 1)
        return [self.well_hidden(*one, room) for one in zip(items, answers, strict=True)]

    def check_unchanged(self) -> None:
        """Before long work on a table: ask every probe again."""
        with self.on_trial():
            if self.reusable:
                self.reusable.probes.check()

    @contextmanager
    def on_trial(self) -> Iterator[None]:
        """A model that has failed a probe stays refused, or luck would let it pass the next."""
        if self._faults:
            raise UnreliableModelError(self._faults[0])
        try:
            yield
        except UnreliableModelError as error:
            self._faults.append(str(error))
            raise

    def _pairs(self, room: int) -> int:
        pairs, size = _PAIRS_IF_HASHED if self.model_hash else _PAIRS, self.predict.batch_size
        return min(pairs, room // 2, max((size - 1) // 2, 1) if size else pairs)

    def _with_copies(self, items: Sequence[Any], room: int, with_blank: bool) -> list[FirstAnswer]:
        """Nothing is kept from one explanation to the next, so only chance has to be ruled out."""
        distinct, asked = [], []
        for item in items:
            blank = self.masked.blank(item) if self.masked and with_blank else None
            distinct.append([item] if blank is None else [item, blank])
            count = len(distinct[-1]) + min(room, self._copies(item))
            asked.append((distinct[-1] * count)[:count])
        labels, answers = iter(self.labels(list(chain(*asked)))), []
        for own, all_own in zip(distinct, asked, strict=True):
            said = list(islice(labels, len(all_own)))
            if said[len(own) :] != said[: -len(own)]:
                raise UnreliableModelError(ANSWERS_AT_RANDOM)
            answers.append(FirstAnswer(said[0], said[1] if len(own) > 1 else None, len(said)))
        return answers

    def _copies(self, item: Any) -> int:
        if self.is_repeatable:
            return 0
        if self.model_hash:
            return _COPIES_IF_HASHED
        size = self.call_size(item)
        return max(min(_COPIES_IF_SLOW, size - 2), _FEWEST_COPIES) if size else _COPIES
