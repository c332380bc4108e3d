"""A model with its inputs, a demo's or the user's, ready for every page and command."""

import secrets
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from fastanchors_core.bank.runner import UnknownModelError
from fastanchors_core.demo.tables import ModelledTable
from fastanchors_core.explainers.base import Explainer
from fastanchors_core.explainers.rule_bank import RuleBank
from fastanchors_core.explainers.tabular import TabularExplainer
from fastanchors_core.lime.sampling import Sampler
from fastanchors_core.models.remote.model import is_address
from fastanchors_core.types import IntArray, ProgressCallback
from fastanchors_core.workers.checkpoint import CheckpointFolder

Inputs: TypeAlias = pd.DataFrame | list[Any]


@dataclass(frozen=True, eq=False, kw_only=True)
class Workspace:
    """Every Series goes by position in `inputs`. `outcomes` are spelt as the explainer's labels."""

    domain: str
    name: str  # of the data
    key: str = field(default_factory=lambda: secrets.token_hex(8))
    origin: str = ""  # the key of the one that this is, but for a cut-off or limits
    model: Any
    model_title: str
    cut_off: str = ""  # in words
    explainer: Explainer
    options: Mapping[str, Any] = field(default_factory=dict)  # of a text or image explainer
    table: ModelledTable | None = None

    inputs: Inputs
    held_out: IntArray  # positions; neither a model trained here nor a page's bank has seen them
    usable: Sequence[int] | None = None  # the positions that can be explained, if not all
    outcomes: "pd.Series[Any] | None" = None
    ids: "pd.Series[str] | None" = None  # as a user would type them
    own_ids: "pd.Series[Any] | None" = None  # as a table's file has them, for results
    trained_on: IntArray | None = None  # positions, if the model was trained here on `inputs`
    unused: pd.DataFrame | None = None  # the file's columns that the model does not take
    unmatched_outcomes: "pd.Series[Any] | None" = None  # not known to be the model's classes
    # The same inputs with another model, or with a kind of model to train.
    with_model: Callable[[Any], "Workspace"] | None = None
    # Another file of rows, from its content, name, encoding and, if need be, layout.
    read_rows: Callable[..., "MoreRows"] | None = None

    # The bank that is used unless another is chosen. Getting it may take a refresh.
    default_bank: Callable[[bool | ProgressCallback], RuleBank | None] = lambda progress: None

    # A demo alone has these.
    demo_kind: str | None = None
    training: Callable[[], Any] | None = None  # inputs for its banks, apart from `inputs`
    training_outcomes: "pd.Series[Any] | None" = None
    bank_path: Path | None = None
    setup_code: str = ""  # Python that defines `explainer`
    bank_code: str = "demo.bank()"

    # And the user's data these.
    given_model: Any = None  # as it was loaded, unless it was trained here
    target: str | None = None
    accuracy: str = ""
    notes: tuple[str, ...] = ()  # what was decided on the way
    warnings: tuple[str, ...] = ()  # those of the notes that nobody should miss
    flags: tuple[str, ...] = ()  # of the command that loads the same

    @property
    def is_demo(self) -> bool:
        """Whether it ships with the product."""
        return self.demo_kind is not None

    @property
    def family(self) -> str:
        """A key that stays the same when the cut-off changes."""
        return self.origin or self.key

    @property
    def title(self) -> str:
        """Its name among the others, such as "Adult: XGBoost"."""
        return f"{self.name}: {self.model_title}"

    @property
    def about(self) -> str:
        """Its title, what it predicts, and how well."""
        predicting = f", predicting {self.target!r}" if self.target else ""
        return f"{self.title}{predicting}{self.cut_off and ', '}{self.cut_off}. {self.accuracy}"

    @property
    def heading(self) -> str:
        """Its name above a result."""
        if self.is_demo:
            return f"{self.model_title} on {self.name} {self.cut_off}".rstrip()
        return f"{self.title}, predicting {self.target}" if self.target else self.title

    @property
    def model_name(self) -> str:
        """Its model among others on the same data."""
        return f"{self.model_title} {self.cut_off}".rstrip()

    @property
    def report_notes(self) -> list[str]:
        """What an auditor should know of how it was loaded."""
        return [] if self.is_demo else [self.about, *self.notes]

    @property
    def model_flag(self) -> str:
        """What follows --model in its command."""
        return self.flags[self.flags.index("--model") + 1] if "--model" in self.flags else ""

    def at(self, positions: Sequence[int] | IntArray) -> Inputs:
        """Some of the inputs."""
        return at(self.inputs, positions)

    def training_inputs(self) -> Inputs | None:
        """What the model was trained on, if that was done here."""
        if self.trained_on is not None:
            return self.at(self.trained_on)
        if not self.is_demo or not self.training:
            return None
        return self.table.reference if self.table else self.training()

    def bank_inputs(self, keeps_held_out: bool = False) -> Any:
        """What to build a bank from. A page keeps inputs aside, to evaluate the bank on them."""
        if self.training:
            return self.training()
        if self.table and not keeps_held_out:
            return None  # the explainer's reference rows
        aside = set(self.held_out.tolist()) if keeps_held_out else ()
        return self.at([n for n in self.usable or range(len(self.inputs)) if n not in aside])

    @property
    def rows(self) -> pd.DataFrame:
        """A table's inputs."""
        assert isinstance(self.inputs, pd.DataFrame)
        return self.inputs

    @property
    def tabular(self) -> TabularExplainer:
        """A table's explainer."""
        assert isinstance(self.explainer, TabularExplainer)
        return self.explainer

    @cached_property
    def predictions(self) -> "pd.Series[Any]":
        """The model's labels on a table's inputs, or on a sample of the user's large table."""
        if self.is_demo:
            return pd.Series(self.explainer.predict(self.inputs))
        return self.tabular.matching_rows(())

    @cached_property
    def sampler(self) -> Sampler:
        """For LIME on a table."""
        assert self.table is not None
        return self.table.sampler()


def at(inputs: Inputs, positions: Sequence[int] | IntArray) -> Inputs:
    """Some inputs, in the same form."""
    return (
        [inputs[n] for n in positions]
        if isinstance(inputs, list)
        else inputs.iloc[np.asarray(positions, dtype=int)]
    )


def resumable_build(
    work: Callable[..., RuleBank],
    folder: CheckpointFolder,
    keep: Callable[[RuleBank], object] = lambda bank: None,
    warn: Callable[[str], object] = lambda text: None,
) -> RuleBank:
    """Build with a checkpoint, which is removed once `keep` has saved the bank."""
    try:
        bank = work(checkpoint=folder)
    except UnknownModelError:
        warn("Without --model-id, a build for this model cannot be resumed.")
        bank = work()
    keep(bank)
    folder.remove()
    return bank


@dataclass(frozen=True)
class MoreRows:
    """Rows from a second file, in the form of the first."""

    rows: pd.DataFrame
    outcomes: "pd.Series[Any] | None"
    ids: "pd.Series[Any] | None"  # as the file has them
    notes: tuple[str, ...]
    unused: pd.DataFrame | None = None


@dataclass
class Served:
    """What the server's owner gave on the command line. It is the same for every visitor."""

    own: Workspace | None = None
    allows_pickle: bool = False

    def offer(self, own: Workspace | None, allows_pickle: bool) -> None:
        """Called before the server starts, since Streamlit can pass no object to its script."""
        self.own, self.allows_pickle = own, allows_pickle


SERVED = Served()


def unheard(done: int, total: int) -> None:
    """Takes the progress of a loading that nobody watches."""


def as_flags(options: Mapping[str, Any]) -> tuple[str, ...]:
    """Options as the command takes them. Visitors see these, so paths and addresses are cut."""
    words: list[str] = []
    for name, value in options.items():
        if value is None or value is False or value in ((), []):
            continue
        values = [] if value is True else value if isinstance(value, list | tuple) else [value]
        for group in values if values and isinstance(values[0], list) else [values]:
            words += [f"--{name.replace('_', '-')}", *map(_word, group)]
    return tuple(words)


def _word(value: Any) -> str:
    if is_address(value):
        return "ADDRESS"
    is_path = isinstance(value, Path) or (isinstance(value, str) and Path(value).is_absolute())
    return Path(value).name if is_path else str(value)
