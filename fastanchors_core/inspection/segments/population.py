"""What the search for segments needs of a table's rows, or of texts."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol, TypeAlias

from fastanchors_core.types import BoolArray, Conditions, FloatArray, IntArray

Part: TypeAlias = tuple[int, bytes]  # a column's number, and a flag for each of its bins
Parts: TypeAlias = tuple[Part, ...]


@dataclass(frozen=True)
class Extensions:
    """Every condition that could be added to a rule, and the counts that it would leave.

    A cost is about the logarithm of the number of such conditions, which chance alone can earn.
    """

    columns: IntArray
    rows: FloatArray
    hits: FloatArray
    expected: FloatArray  # hits
    costs: FloatArray
    part: Callable[[int], Part]


class Binned(Protocol):
    """The inputs that choose rules."""

    def extensions(self, members: IntArray, flags: BoolArray, expected: FloatArray) -> Extensions:
        """For the rule that these inputs meet. `expected` is each input's chance of the flag."""

    def meeting(self, part: Part) -> BoolArray:
        """Which inputs lie in its bins."""

    def conditions(
        self, part: Part, among: BoolArray, flags: BoolArray, price: float
    ) -> Conditions:
        """The part as conditions. A threshold takes in rows while `price` of them have the flag."""


class Population(Protocol):
    """All the inputs that a report is on."""

    noun: str

    def __len__(self) -> int: ...

    @property
    def width(self) -> int:
        """About how many values an input has."""

    def hashes(self) -> IntArray:
        """A number for each input that depends on its content alone."""

    def binned(self, choosing: IntArray, flags: BoolArray) -> Binned:
        """Some of the inputs. `flags` are theirs."""

    def meeting(self, conditions: Conditions) -> BoolArray:
        """Which inputs meet a rule."""

    def phrases(self, conditions: Conditions) -> list[str]:
        """A rule in words."""
