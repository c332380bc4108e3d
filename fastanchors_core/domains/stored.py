"""How each domain's inputs and conditions are read from a bank, with no model or data at hand."""

from collections.abc import Hashable, Sequence
from typing import Any, ClassVar, Protocol

from fastanchors_core.domains.image.stored import StoredPictures
from fastanchors_core.domains.tabular.stored import StoredRows
from fastanchors_core.domains.text.stored import StoredTexts
from fastanchors_core.types import Arrays, Conditions, FloatArray, Json


class StoredForm(Protocol):
    """Checks a bank's entries against its signature, and words them. Damage raises ValueError."""

    noun: ClassVar[str]  # what an input is called
    feature: ClassVar[str]  # and a part of it

    def __init__(self, signature: Json) -> None: ...

    def conditions(self, record: Any, stored: Sequence[Any]) -> Conditions:
        """Check an entry's input, and read its rule."""

    def input_key(self, record: Any) -> Any:
        """Plain JSON that is equal for records of the same input."""

    def rule_key(self, conditions: Conditions, embedding: FloatArray) -> Hashable:
        """Equal for prototypes that lend the same rule."""

    def check_arrays(self, arrays: Arrays, rules: Sequence[Conditions], width: int) -> None:
        """Check the domain's own arrays against the prototypes' rules and embedding width."""

    def describe(self, record: Any) -> str:
        """A stored input on one line."""

    def real_data(self, inputs: int, conditions: Conditions, arrays: Arrays) -> str:
        """What a bank with these inputs, conditions and arrays holds of the user's data."""

    def phrases(self, conditions: Conditions) -> list[str]:
        """A rule in words, one phrase per feature."""


STORED_FORMS: dict[str, type[StoredForm]] = {
    "tabular": StoredRows,
    "text": StoredTexts,
    "image": StoredPictures,
}
