"""What the bank and the explainers need from a kind of input."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from fastanchors_core.search.effort import Effort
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
class Lesson:
    """An input and some answered samples. Prototypes come first, and only they have a rule."""

    item: Any
    label: Label
    conditions: Conditions
    levels: IntArray
    agrees: BoolArray


class Probes(Protocol):
    """Inputs whose answers are remembered from when the explainer was made."""

    digest: str  # of the model's answers on inputs that no training set has

    def batches(self, items: Sequence[Any], pairs: int) -> Iterator[tuple[list[int], Any, Any]]:
        """`Domain.batches`, with so many pairs of probes per item behind, and the probes' labels."""

    def everything(self) -> tuple[Any, Any]:
        """Every probe as one batch, and their labels."""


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
    def fingerprint(self) -> str:
        """What a bank must share with this domain for its certificates to hold."""

    @property
    def answers_digest(self) -> str:
        """A digest of the model's answers on fixed inputs, which can refute a model match."""

    @property
    def probes(self) -> Probes | None:
        """What shows a change in the model, where answers outlast one explanation."""

    @property
    def reuses_rules(self) -> bool:
        """Whether one input's certified rule can be another's. If not, a bank only guides."""

    @property
    def effort(self) -> Effort:
        """How `fast` trades evaluations for coverage."""

    def read(self, x: Any) -> Any:
        """Check a user's input and make it an item."""

    def read_many(self, xs: Any) -> list[Any]:
        """The same for many inputs. None means the domain's own data."""

    def read_conditions(self, conditions: Any) -> Conditions:
        """Check a user's rule."""

    def batches(self, items: Sequence[Any]) -> Iterator[tuple[list[int], Any]]:
        """Items as batches for the model, each with its items' positions."""

    def call_size(self, item: Any, asked: int | None) -> int | None:
        """The most samples of this item per model call, given what the model asks for."""

    def blank(self, item: Any) -> Any | None:
        """The item with every part hidden, if there is one. As a sample, its codes are all 0."""

    def identity(self, item: Any) -> str:
        """Equal for items that a bank cannot tell apart, in every process."""

    def to_record(self, item: Any) -> Any:
        """An item as plain JSON, for a bank."""

    def from_records(self, records: Sequence[Any], signature: Json) -> list[Any]:
        """A bank's records as items. Raises if the bank is for other inputs."""

    def stand_ins(
        self, record: Any, conditions: Conditions, label: Label, signature: Json
    ) -> list[Any]:
        """Items that the model can take for a bank's entry, the most faithful first."""

    def segmentation(self, item: Any) -> IntArray | None:
        """For a picture, each pixel's superpixel, without which its rule cannot be read."""

    def notes(self, item: Any, needs_nothing: bool) -> list[str]:
        """What the user should know about this input, and about an empty rule for it."""

    def around(self, item: Any, label: Label, fine: bool, borrowed: Conditions) -> Neighbourhood:
        """The item's neighbourhood, with the published conditions or, if `fine`, more."""

    def embed(self, items: Sequence[Any]) -> FloatArray:
        """Vectors for k-means and retrieval."""

    def study(self, lessons: Sequence[Lesson], pulse: Callable[[], None]) -> Arrays:
        """What else a bank should keep, where rules cannot be reused.

        Arrays about the prototypes' rules are named "rule_…". The others are about the model.
        """

    def informed_by(
        self, arrays: Arrays, items: Sequence[Any], rules: Sequence[Conditions]
    ) -> "Domain":
        """This domain, knowing what `study` found for these prototypes and their rules."""

    def nearest_condition(
        self, source: Condition, prototype: Any, item: Any, offered: Sequence[Condition]
    ) -> tuple[int, float] | None:
        """HT: which offered condition stands for the prototype's, and how far apart they are."""

    def holds(self, conditions: Sequence[Condition], item: Any) -> BoolArray:
        """Which conditions the item meets."""

    def is_portable(self, conditions: Conditions) -> bool:
        """Whether the rule's precision is the same for every input that meets it."""

    def base_rate(self, label: Label) -> float | None:
        """The empty rule's exact precision, if it is known without sampling."""

    def reach(self, conditions: Conditions, label: Label) -> Reach:
        """How widely the rule applies."""

    def sample(
        self, item: Any, conditions: Conditions, count: int, rng: np.random.Generator
    ) -> Any:
        """Samples under any rule, for `pick`."""

    def pick(self, batch: Any, positions: Sequence[int]) -> Any:
        """Some of those samples, as a batch for the model."""

    def repeats(self, batch: Any) -> BoolArray:
        """Which of those samples equal an earlier one."""

    def phrases(self, conditions: Conditions) -> list[str]:
        """The rule in words, one phrase per feature."""

    def count_features(self, conditions: Conditions) -> int:
        """How many features the rule mentions."""
