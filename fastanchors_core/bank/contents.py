"""What a rule bank holds."""

from dataclasses import dataclass
from typing import Any

from fastanchors_core.types import Arrays, Conditions, FloatArray, Json, Label


@dataclass(frozen=True)
class Prototype:
    """A real input that stands for its cluster, with the general rule that `paper` lends."""

    record: Any
    label: Label
    conditions: Conditions
    precision: float
    coverage: float
    certified: int | None  # the best of the bank's certified rules that covers it


@dataclass(frozen=True)
class CertifiedRule:
    """A rule with its certificate, and the prototype nearest to the input that it was found for."""

    record: Any  # that input if it is a prototype, and otherwise None; format 1 kept every one
    label: Label
    conditions: Conditions
    precision: float
    precision_lower: float
    coverage: float
    rows: int | None
    rows_agree: float | None
    prototype: int


@dataclass(frozen=True)
class Provenance:
    """What a bank was built for and with, and what that cost."""

    domain: str
    neighbourhood: str
    signature: Json
    model_fingerprint: str
    data_fingerprint: str
    answers_digest: str
    general_target: float
    target: float
    delta: float
    seed: int
    refreshes: int
    build_samples: int
    build_seconds: float
    model_name: str
    inputs: int  # how many the prototypes were chosen from
    # Either refutes a match if it is known on both sides and differs.
    model_hash: str | None
    probes_digest: str | None


@dataclass(frozen=True, eq=False, repr=False)
class Contents:
    """Prototypes with their embeddings, and certified rules."""

    provenance: Provenance
    prototypes: tuple[Prototype, ...]
    rules: tuple[CertifiedRule, ...]
    embeddings: FloatArray
    arrays: Arrays  # see `Domain.study`
