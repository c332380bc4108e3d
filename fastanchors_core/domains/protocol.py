"""What the pipeline and the banks need from a kind of input.

Every kind implements `Domain`. A bank then lends its rules as starting points. It does more for
one that is also `ReusableRules`, as tables are, or `LearnsFromSamples`, as texts and pictures are.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
import pandas as pd

from fastanchors_core.errors import FastAnchorsError, brief
from fastanchors_core.results import Reversal
from fastanchors_core.search.guided.tuning import Tuning
from fastanchors_core.search.neighbourhood import Neighbourhood
from fastanchors_core.types import (
    Arrays,
    BoolArray,
    Condition,
    Conditions,
    FloatArray,
    IntArray,
    Json,
    Label,
)


@dataclass(frozen=True)
class Reach:
    """How widely a rule applies. Only a domain with real inputs to count has `rows`."""

    coverage: float
    rows: int | None = None
    rows_agree: float | None = None


@dataclass(frozen=True)
class Observations:
    """An input and some answered samples. Prototypes come first, and only they have a rule."""

    item: Any
    label: Label
    conditions: Conditions
    levels: IntArray
    agrees: BoolArray
    is_sure: bool | None = None  # for a prototype: that it has a rule, and a sure prediction


@dataclass(frozen=True)
class RealRule:
    """A rule, with its hits among the `rows` of `among` real inputs that meet it and chose it."""

    conditions: Conditions
    rows: int
    hits: int
    among: int
    is_likely: bool  # to pass its test
    is_sure: bool
    passes: bool


@dataclass(frozen=True)
class FirstAnswer:
    """The model's answer on an input, and on the same with every part hidden if it has parts."""

    label: Label
    masked_label: Label | None
    evaluations: int  # with the probes that went along
    sensitive: tuple[Reversal, ...] | None = ()
    calls: int = 1
    item: Any = None  # the input, if it is to be hidden in another way than the usual one


class Probes(Protocol):
    """Inputs whose answers are remembered from when the explainer was made."""

    digest: str  # of the model's answers on inputs that no training set has

    def first_answers(
        self, items: Sequence[Any], pairs: int, budget: int | None
    ) -> list[FirstAnswer]:
        """Each item's answer, from calls that also carry so many pairs of probes for it."""

    def check(self) -> None:
        """Ask every probe again."""

    def control(self) -> Any:
        """A batch of one input that the model is known to accept."""


@dataclass(frozen=True)
class Drawn:
    """Samples that are made into inputs only when picked, which can be slow and take memory."""

    codes: IntArray
    decode: Callable[[IntArray], Any]

    def pick(self, positions: Sequence[int]) -> Any:
        """Some of the samples, as a batch for the model."""
        return self.decode(self.codes[list(positions)])

    def repeats(self) -> BoolArray:
        """Which samples equal an earlier one."""
        return pd.DataFrame(self.codes).duplicated().to_numpy()


class Domain(Protocol):
    """One kind of input. An `item` is one checked input, hashable, in the domain's own form."""

    @property
    def name(self) -> str:
        """The domain's name in banks."""

    @property
    def neighbourhood_name(self) -> str:
        """The distribution that precision refers to."""

    @property
    def signature(self) -> Json:
        """What a bank must share with this domain to be used at all."""

    @property
    def tuning(self) -> Tuning:
        """How `fast` trades evaluations for coverage."""

    # Inputs

    def read(self, x: Any) -> Any:
        """Check a user's input and make it an item."""

    def read_many(self, xs: Any) -> list[Any]:
        """The same for many inputs. None means the domain's own data."""

    def batches(self, items: Sequence[Any]) -> Iterator[tuple[list[int], Any]]:
        """Items as batches for the model, each with its items' positions."""

    def neighbourhood(
        self, item: Any, label: Label, fine: bool, borrowed: Conditions
    ) -> Neighbourhood:
        """What a search samples from, with the published conditions or, if `fine`, more."""

    def notes(self, item: Any, needs_nothing: bool) -> list[str]:
        """What the user should know about this input, and about an empty rule for it."""

    # Rules

    def read_conditions(self, conditions: Any) -> Conditions:
        """Check a user's rule."""

    def holds(self, conditions: Sequence[Condition], item: Any) -> BoolArray:
        """Which conditions the item meets."""

    def reach(self, conditions: Conditions, label: Label) -> Reach:
        """How widely the rule applies."""

    def sample(
        self, item: Any, conditions: Conditions, count: int, rng: np.random.Generator
    ) -> Drawn:
        """Samples under any rule."""

    def phrases(self, conditions: Conditions) -> list[str]:
        """The rule in words, one phrase per feature."""

    # Banks

    def embed(self, items: Sequence[Any]) -> FloatArray:
        """Vectors for k-means and retrieval."""

    def nearest_condition(
        self, source: Condition, prototype: Any, item: Any, offered: Sequence[Condition]
    ) -> tuple[int, float] | None:
        """HT: which offered condition stands for the prototype's, and how far apart they are."""

    def identity(self, item: Any) -> str:
        """Equal for items that a bank cannot tell apart, in every process."""

    def to_record(self, item: Any) -> Any:
        """An item as plain JSON."""

    def from_records(self, records: Sequence[Any], signature: Json) -> list[Any]:
        """A bank's records as items. Raises if the bank is for other inputs."""


class ReusableRules(ABC):
    """A domain with reference inputs, where one input's certified rule can be another's."""

    fingerprint: str  # what a bank must share with the domain for its certificates to hold
    answers_digest: str  # of the model's answers on the reference inputs
    split_digest: str  # of which reference inputs only test rules
    probes: Probes
    width: int  # the cells of one input
    wording: str  # the settings that change a result's words, although its search stays the same

    @abstractmethod
    def base_rate(self, label: Label) -> float:
        """The empty rule's exact precision."""

    @abstractmethod
    def matcher(self, rules: Sequence[Conditions]) -> Callable[[Any], int]:
        """A function from an item to a number, whose bit n is set if the item meets rule n."""

    @abstractmethod
    def is_portable(self, conditions: Conditions) -> bool:
        """Whether the rule's precision is the same for every input that meets it."""

    @abstractmethod
    def only_test(self, items: Sequence[Any]) -> list[bool]:
        """Which items are kept for testing rules on real inputs, and so may not choose any."""

    @abstractmethod
    def real_rules(self, item: Any, label: Label, goal: tuple[float, float]) -> list[RealRule]:
        """Rules on real inputs for a bank to keep, the safest first. `goal` is τ and δ."""

    @abstractmethod
    def real_rule(
        self, conditions: Conditions, label: Label, goal: tuple[float, float]
    ) -> RealRule:
        """The same figures for a rule that a bank has."""

    @abstractmethod
    def storable(self, conditions: Conditions) -> Conditions:
        """Those of the conditions that give away no value which a bank withholds."""

    @abstractmethod
    def stand_ins(
        self, record: Any, conditions: Conditions, label: Label, signature: Json
    ) -> list[Any]:
        """Items for a bank's entry whose input is withheld in part, the most faithful first."""


class LearnsFromSamples(ABC):
    """A domain whose banks learn which parts of an input matter."""

    picks_lenders = False  # whether `fit_prior` needs to know if the model is sure of a prototype

    @abstractmethod
    def fit_prior(self, observed: Sequence[Observations], heartbeat: Callable[[], None]) -> Arrays:
        """What a bank keeps. Arrays named "rule_…" are about its rules, and the rest the model."""

    @abstractmethod
    def with_prior(
        self, arrays: Arrays, items: Sequence[Any], rules: Sequence[Conditions]
    ) -> Domain:
        """This domain, knowing what `fit_prior` found for these prototypes and their rules."""


def segmentation_of(item: Any) -> IntArray | None:
    """For a picture, each pixel's superpixel, without which its rule cannot be read."""
    return getattr(item, "segmentation", None)


def listed_conditions(given: Any) -> Iterable[Any]:
    """A user's rule, if it is a collection of conditions."""
    if isinstance(given, str | dict) or not isinstance(given, Iterable):
        raise FastAnchorsError(
            f"A rule is a list of conditions, such as result.conditions, not {brief(given)}."
        )
    return given
