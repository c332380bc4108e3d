"""All that a search needs to know about one input."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeAlias

import numpy as np

from fastanchors_core.search.space import Rule, Space
from fastanchors_core.types import Condition, FloatArray, IntArray

UNKNOWN = -1
Orders: TypeAlias = Sequence[tuple[Rule, int]]


@dataclass(frozen=True)
class Samples:
    """Perturbed inputs. Equal rows of `codes` stand for equal inputs.

    `known` is 1 or 0 where the domain already knows whether the prediction holds, else UNKNOWN.
    With `asks_leads`, the answer is how far the label is ahead on each, which only steers.
    """

    codes: IntArray
    known: IntArray
    asks_leads: bool = False


class Neighbourhood(Protocol):
    """The distribution around one input, and the conditions that the input meets."""

    @property
    def space(self) -> Space:
        """The conditions, as runs of levels."""

    @property
    def conditions(self) -> Sequence[Condition]:
        """The same conditions, as users see them."""

    @property
    def base_rate(self) -> float | None:
        """The empty rule's exact precision, if it is known without sampling."""

    @property
    def own(self) -> IntArray:
        """The input itself, as one sample's codes."""

    def draw(self, orders: Orders, rng: np.random.Generator) -> Samples:
        """Independent samples: so many under each rule in turn."""

    def enumerate(self, rule: Rule, limit: int) -> tuple[Samples, FloatArray] | None:
        """Every possible sample with its chance, if there are at most `limit`."""

    def levels(self, codes: IntArray) -> IntArray:
        """The level of each feature in each sample."""

    def inputs(self, codes: IntArray) -> Any:
        """The samples as a batch for the model."""

    def reach(self, rule: Rule) -> tuple[float, float]:
        """The rule's coverage, and the share of real inputs under it that break the prediction.

        The second is 0 where there are no real inputs to count.
        """

    def reach_of_extensions(self, rule: Rule) -> tuple[FloatArray, FloatArray]:
        """`reach` for the rule plus each condition in turn, and last for the rule alone."""

    def prior(self) -> tuple[FloatArray, float] | None:
        """A guess at the log-odds that the prediction holds: a weight per level, and a constant."""
