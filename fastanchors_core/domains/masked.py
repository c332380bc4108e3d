"""Inputs made of parts, be they words or superpixels: a coin hides each part outside the rule."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np

from fastanchors_core.domains.protocol import Drawn, Reach
from fastanchors_core.errors import FastAnchorsError, brief
from fastanchors_core.search.neighbourhood import UNKNOWN, Orders, Samples
from fastanchors_core.search.screening import ScreenedSearch
from fastanchors_core.search.space import Rule, Space
from fastanchors_core.search.state import SearchState
from fastanchors_core.support.vectors import standardised
from fastanchors_core.types import (
    BoolArray,
    Condition,
    Conditions,
    EffortLevel,
    FloatArray,
    IntArray,
    Json,
    Label,
)

_SEED_BYTES = 8

# Which parts each sample keeps, and a seed per sample for what replaces the others.
Render = Callable[[BoolArray, IntArray], Any]
Guess = tuple[FloatArray, float]  # log-odds that the prediction holds: per kept part, and constant
Encoding = tuple[FloatArray, FloatArray]  # the whole input's vector, and one per part


class MaskNeighbourhood:
    """One condition per part: "it is kept". See `Neighbourhood` for each method.

    A sample keeps each part outside the rule with this `chance`.
    With `random_fills`, hidden parts are replaced at random, so a sample's codes end in a seed.
    """

    base_rate = None

    def __init__(
        self,
        conditions: Sequence[Condition],
        render: Render,
        guess: Guess | None = None,
        random_fills: bool = False,
        chance: float = 0.5,
    ) -> None:
        self.conditions, self._chance = conditions, chance
        self._render, self._guess = render, guess
        count = self._count = len(conditions)
        self._seed_bytes = _SEED_BYTES if random_fills else 0
        runs = [(2 * part + 1, 2 * part + 1) for part in range(count)]
        self.space = Space(
            np.arange(0, 2 * count + 1, 2), np.tile([1 - chance, chance], count), runs
        )
        self.own = np.repeat(np.array([1, 0], dtype=np.uint8), [count, self._seed_bytes])

    def draw(self, orders: Orders, rng: np.random.Generator) -> Samples:
        return _unanswered(np.concatenate([self._drawn(*order, rng) for order in orders]))

    def _drawn(self, rule: Rule, count: int, rng: np.random.Generator) -> IntArray:
        if self._chance == 0.5:
            kept = rng.integers(2, size=(count, self._count), dtype=np.uint8)
        else:
            kept = (rng.random((count, self._count), np.float32) < self._chance).astype(np.uint8)
        kept[:, list(rule)] = 1
        seeds = rng.integers(256, size=(count, self._seed_bytes), dtype=np.uint8)
        seeds[kept.all(axis=1)] = 0  # with nothing to fill, it is the input itself
        return np.hstack([kept, seeds])

    def enumerate(self, rule: Rule, limit: int) -> tuple[Samples, FloatArray] | None:
        free = np.setdiff1d(np.arange(self._count), rule)
        if 2 ** len(free) > limit or (self._seed_bytes and len(free)):
            return None
        codes = np.tile(self.own, (2 ** len(free), 1))
        codes[:, free] = np.arange(len(codes))[:, None] >> np.arange(len(free)) & 1
        return _unanswered(codes), np.where(codes[:, free], self._chance, 1 - self._chance).prod(
            axis=1
        )

    def levels(self, codes: IntArray) -> IntArray:
        return np.asarray(codes[:, : self._count] + self.space.starts[:-1], dtype=np.int32)

    def inputs(self, codes: IntArray) -> Any:
        seeds = codes[:, self._count :] @ (256 ** np.arange(self._seed_bytes, dtype=np.uint64))
        return self._render(codes[:, : self._count] == 1, seeds)

    def reach(self, rule: Rule) -> tuple[float, float]:
        return self._chance ** len(rule), 0.0

    def reach_of_extensions(self, rule: Rule) -> tuple[FloatArray, FloatArray]:
        coverages = np.full(self._count + 1, self._chance ** (len(rule) + 1))
        coverages[[*rule, -1]] /= self._chance
        return coverages, np.zeros(self._count + 1)

    def prior(self) -> tuple[FloatArray, float] | None:
        if self._guess is None:
            return None
        weights = np.zeros(2 * self._count)
        weights[1::2] = self._guess[0]
        return weights, self._guess[1]


def _unanswered(codes: IntArray) -> Samples:
    return Samples(codes, np.full(len(codes), UNKNOWN, dtype=np.int8))


@dataclass(frozen=True, eq=False, kw_only=True)
class MaskedDomain(ABC):
    """Most of a `Domain`, which see. An item has a dict `encoding`, for this class to fill."""

    # The embedding of each part in each prototype's rule.
    rule_vectors: Mapping[tuple[Any, Condition], FloatArray] = field(default_factory=dict)

    embedded_at_once: ClassVar[int] = 256  # per task of a build
    role_weight: ClassVar[float] = 1.0  # in HT, beside likeness
    alike_within: ClassVar[float] = (
        math.inf
    )  # the distance up to which a prototype is like an input

    @property
    @abstractmethod
    def encoder_name(self) -> str:
        """What embeds inputs and their parts."""

    @abstractmethod
    def read(self, x: Any) -> Any:
        """See `Domain`."""

    @abstractmethod
    def blank(self, item: Any) -> Any | None:
        """The item with every part hidden, unless they are replaced at random."""

    @abstractmethod
    def call_size(self, item: Any, asked: int | None) -> int | None:
        """The most samples of this item per model call, given what the model asks for."""

    @abstractmethod
    def parts(self, item: Any) -> Sequence[Condition]:
        """One condition per part: that it is kept."""

    @abstractmethod
    def neighbourhood(
        self, item: Any, label: Label, fine: bool, borrowed: Conditions
    ) -> MaskNeighbourhood:
        """See `Domain`."""

    @abstractmethod
    def _encodings(self, items: Sequence[Any]) -> Iterator[Encoding]:
        """Each item's vectors, in order."""

    @abstractmethod
    def _not_a_part(self, condition: Any, item: Any) -> FastAnchorsError:
        """The error for a condition on a part that the item lacks."""

    @abstractmethod
    def neighbourhood_of(self, item: Any) -> str:
        """The name of the distribution around this item."""

    def chance(self, item: Any) -> float:
        """That a sample keeps a part outside the rule."""
        return 0.5

    def hidden_otherwise(self, item: Any) -> Sequence[Any]:
        """The item with other ways to hide its parts, for when the usual one hides nothing."""
        return ()

    def kept_denser(self, item: Any) -> Sequence[Any]:
        """The item with more parts per sample, for when a few leave the model at its default."""
        return ()

    def why_no_condition(self, item: Any, blank_agrees: bool) -> list[str]:
        """Notes on a rule without conditions."""
        return []

    def screened_search(
        self, item: Any, state: SearchState, effort: EffortLevel
    ) -> ScreenedSearch | None:
        """The search of `fast`, if the item has too many parts for the guided one."""
        return None

    def affordable(self, items: Sequence[Any], prototypes: int, seed: int) -> Sequence[Any]:
        """Those of the inputs that the build of a bank can afford to embed."""
        return items

    def own_part(self, condition: Condition, item: Any) -> Condition:
        """The part that a user's or a bank's condition stands for."""
        return condition

    @property
    def signature(self) -> Json:
        return {"encoder": self.encoder_name}

    def _read_each(self, xs: Iterable[Any], name: Callable[[int, Any], str]) -> list[Any]:
        """`name` says, from its number and itself, which input an error is about."""
        items = []
        for number, x in enumerate(xs):
            try:
                items.append(self.read(x))
            except FastAnchorsError as error:
                raise FastAnchorsError(f"{name(number, x)}: {error}") from None
        return items

    def _check_encoder(self, signature: Json) -> None:
        if signature["encoder"] != self.encoder_name:
            raise FastAnchorsError(
                f"This bank was built with the encoder {brief(signature['encoder'])}, but the "
                f"explainer has {brief(self.encoder_name)}. Give the explainer the bank's encoder, "
                "or build a new bank."
            )

    def embed(self, items: Sequence[Any]) -> FloatArray:
        if len(items) == 1:
            return self._encoding(items[0])[0][None]
        # Half precision halves a bank's size, and is plenty for finding the nearest.
        return np.array([whole for whole, _ in self._encodings(items)], dtype=np.float16)

    def _encoding(self, item: Any) -> Encoding:
        """Kept on the item, so that one explanation encodes once and the next starts cold."""
        if item.encoding.get("by") != self.encoder_name:
            item.encoding.update(by=self.encoder_name, vectors=next(self._encodings([item])))
        vectors: Encoding = item.encoding["vectors"]
        return vectors

    def _of_rule(self, item: Any, conditions: Conditions, vectors: FloatArray) -> FloatArray:
        """The vectors of the rule's parts, as a bank stores them."""
        return vectors[[self.parts(item).index(part) for part in conditions]].astype(np.float16)

    @staticmethod
    def _by_part(
        stored: FloatArray, items: Sequence[Any], rules: Sequence[Conditions]
    ) -> dict[tuple[Any, Condition], FloatArray]:
        keys = [(item, part) for item, rule in zip(items, rules, strict=True) for part in rule]
        return dict(zip(keys, stored.astype(np.float32), strict=True))

    def nearest_condition(
        self, source: Condition, prototype: Any, item: Any, offered: Sequence[Condition]
    ) -> tuple[int, float] | None:
        if self._is_cut_alike(prototype, item):
            own = self.own_part(source, item)
            return (offered.index(own), 0.0) if own in offered else None
        distances = self._distances(self._encoding(item)[1], self._lent(prototype, source))
        return int(distances.argmin()), float(distances.min())

    def matched_by_role(
        self, lent: Conditions, prototype: Any, item: Any, neighbourhood: MaskNeighbourhood
    ) -> list[tuple[int, float] | None]:
        """HT in `fast`. A lent part spoke for its class, so it goes to a like one that does too.

        No two go to the same part.
        """
        prior, offered = neighbourhood.prior(), neighbourhood.conditions
        if prior is None or self._is_cut_alike(prototype, item):
            return [self.nearest_condition(source, prototype, item, offered) for source in lent]
        roles, matches = standardised(prior[0][1::2]), list[tuple[int, float] | None]()
        for source in lent:
            distances = self._distances(self._encoding(item)[1], self._lent(prototype, source))
            merits = self.role_weight * roles - standardised(distances)
            merits[[match[0] for match in matches if match]] = -np.inf
            best = int(merits.argmax())
            matches.append((best, float(distances[best])) if merits[best] > -np.inf else None)
        return matches

    def _lent(self, prototype: Any, source: Condition) -> FloatArray:
        if (lent := self.rule_vectors.get((prototype, source))) is None:
            lent = self._encoding(prototype)[1][self.parts(prototype).index(source)]
        return lent

    def _distances(self, parts: FloatArray, lent: FloatArray) -> FloatArray:
        """How far each of an input's parts is from a prototype's."""
        return np.asarray(np.linalg.norm(parts - lent, axis=1))

    def _is_cut_alike(self, prototype: Any, item: Any) -> bool:
        """Whether both are one input with the same parts."""
        return bool(prototype == item)

    def holds(self, conditions: Sequence[Condition], item: Any) -> BoolArray:
        return np.array(
            [self.own_part(c, item) in self.parts(item) for c in conditions], dtype=bool
        )

    def reach(self, conditions: Conditions, label: Label) -> Reach:
        return Reach(0.5 ** len(conditions))

    def sample(
        self, item: Any, conditions: Conditions, count: int, rng: np.random.Generator
    ) -> Drawn:
        neighbourhood, parts = self.neighbourhood(item, "", False, ()), self.parts(item)
        conditions = tuple(self.own_part(condition, item) for condition in conditions)
        if missing := [condition for condition in conditions if condition not in parts]:
            raise self._not_a_part(missing[0], item)
        return Drawn(
            neighbourhood.draw([(tuple(map(parts.index, conditions)), count)], rng).codes,
            neighbourhood.inputs,
        )
