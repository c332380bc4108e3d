"""A user's inputs and model, ready for every page and command."""

import secrets
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from fastanchors_core.bank.rule_bank import RuleBank
from fastanchors_core.demo.catalogue import OpenDemo
from fastanchors_core.demo.tables import ModelledTable
from fastanchors_core.explainers.base import Explainer
from fastanchors_core.positions import at
from fastanchors_core.types import IntArray


@dataclass(frozen=True, eq=False, kw_only=True)
class Own:
    """`outcomes` are spelt as the explainer's labels. `notes` say what was decided on the way."""

    domain: str
    name: str
    model: Any
    model_title: str
    given_model: Any = None  # as it was loaded, unless it was trained here
    explainer: Explainer
    inputs: pd.DataFrame | list[Any]
    held_out: IntArray  # positions; neither a model trained here nor a page's bank has seen them
    outcomes: "pd.Series[Any] | None" = None
    ids: "pd.Series[str] | None" = None
    accuracy: str = ""
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()  # those of the notes that nobody should miss
    target: str | None = None
    usable: Sequence[int] | None = None  # the positions that can be explained, if not all
    flags: tuple[str, ...] = ()  # of the command that loads the same
    options: Mapping[str, Any] = field(default_factory=dict)  # of a text or image explainer
    key: str = field(default_factory=lambda: secrets.token_hex(8))
    bank: RuleBank | None = None
    table: ModelledTable | None = None
    # Another file of rows: its inputs, its outcomes and ids if it has them, and notes.
    read_rows: Callable[[bytes, str, str | None], "MoreRows"] | None = field(
        default=None, repr=False
    )

    @property
    def title(self) -> str:
        """Its name among the demos."""
        return f"{self.name}: {self.model_title}"

    @property
    def about(self) -> str:
        """Its title, what it predicts, and how well."""
        return f"{self.title}{f', predicting {self.target!r}' * bool(self.target)}. {self.accuracy}"

    @property
    def model_flag(self) -> str:
        """What follows --model in its command."""
        return self.flags[self.flags.index("--model") + 1] if "--model" in self.flags else ""

    def at(self, positions: Sequence[int]) -> pd.DataFrame | list[Any]:
        """Some of the inputs."""
        return at(self.inputs, positions)

    def open(self) -> OpenDemo:
        """As the Banks page takes it."""
        held, usable = set(self.held_out.tolist()), self.usable or range(len(self.inputs))
        return OpenDemo(
            self.explainer,
            lambda: self.at([n for n in usable if n not in held]),
            self.at(self.held_out.tolist()),
        )


@dataclass(frozen=True)
class MoreRows:
    """Rows from a second file, in the form of the first."""

    rows: pd.DataFrame
    outcomes: "pd.Series[Any] | None"
    ids: "pd.Series[str] | None"
    notes: tuple[str, ...]


@dataclass
class Served:
    """What the server's owner gave on the command line. It is the same for every visitor."""

    own: Own | None = None
    allows_pickle: bool = False


SERVED = Served()


def unheard(done: int, total: int) -> None:
    """Takes the progress of a loading that nobody watches."""


def as_flags(options: Mapping[str, Any]) -> tuple[str, ...]:
    """Options as the command takes them. A path is cut to its name, since visitors see these."""
    words: list[str] = []
    for name, value in options.items():
        if value is None or value is False or value in ((), []):
            continue
        values = [] if value is True else value if isinstance(value, list | tuple) else [value]
        for group in values if values and isinstance(values[0], list) else [values]:
            words += [f"--{name.replace('_', '-')}", *map(_word, group)]
    return tuple(words)


def _word(value: Any) -> str:
    is_path = isinstance(value, Path) or (isinstance(value, str) and Path(value).is_absolute())
    return Path(value).name if is_path else str(value)
