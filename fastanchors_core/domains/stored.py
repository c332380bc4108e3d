"""How each domain's inputs and conditions are read from a bank, with no model or data at hand."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol

from fastanchors_core.domains.image.stored import StoredPictures
from fastanchors_core.domains.tabular.stored import StoredRows
from fastanchors_core.domains.text.stored import StoredTexts
from fastanchors_core.types import Arrays, Condition, Conditions, Json


class StoredForm(Protocol):
    """Checks a bank's entries against its signature, and words them. Damage raises ValueError."""

    def check_record(self, record: Any) -> None:
        """Check one stored input."""

    def condition(self, data: Any) -> Condition:
        """Read one stored condition of the input last checked."""

    def check_arrays(self, arrays: Arrays, rules: Sequence[Conditions], width: int) -> None:
        """Check the domain's own arrays against the prototypes' rules and embedding width."""

    def describe(self, record: Any) -> str:
        """A stored input on one line."""

    def real_data(self, inputs: int, conditions: Conditions, arrays: Arrays) -> str:
        """What a bank with so many inputs, and these conditions and arrays, holds of the user's data."""

    def phrases(self, conditions: Conditions) -> list[str]:
        """A rule in words, one phrase per feature."""


STORED_FORMS: dict[str, Callable[[Json], StoredForm]] = {
    "tabular": StoredRows,
    "text": StoredTexts,
    "image": StoredPictures,
}
