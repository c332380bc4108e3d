"""What a rule bank holds. A file's manifest is checked against these types."""

from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, TypeAlias

from pydantic import Field, PlainValidator, StrictBool, StrictInt, StrictStr

from fastanchors_core.types import Arrays, Conditions, FloatArray, Json, Label

LARGEST_NUMBER = 10**18
Share: TypeAlias = Annotated[float, Field(strict=True, ge=0, le=1)]
Goal: TypeAlias = Annotated[float, Field(strict=True, gt=0, lt=1)]
Count: TypeAlias = Annotated[int, Field(strict=True, ge=0, lt=LARGEST_NUMBER)]
StoredLabel: TypeAlias = (
    StrictStr | StrictBool | StrictInt | Annotated[float, Field(strict=True, allow_inf_nan=False)]
)
Rule: TypeAlias = Annotated[
    Conditions, PlainValidator(lambda conditions: conditions)
]  # its domain has checked it


@dataclass(frozen=True)
class Prototype:
    """A real input that stands for its cluster, with the general rule that `paper` lends."""

    record: Any
    label: StoredLabel
    conditions: Rule
    precision: Share
    coverage: Share
    certified: Count | None  # the best of the bank's certified rules that covers it
    real: Count | None = None  # its own among the bank's rules on real rows


@dataclass(frozen=True)
class CertifiedRule:
    """A rule with its certificate, and the prototype nearest to the input that it was found for."""

    record: Any  # that input if it is a prototype, and otherwise None; format 1 kept every one
    label: StoredLabel
    conditions: Rule
    precision: Share
    precision_lower: Share
    coverage: Share
    rows: Count | None
    rows_agree: Share | None
    prototype: Count
    is_real: ClassVar[bool] = False


@dataclass(frozen=True)
class StoredRealRule:
    """A rule on real rows, with its figures on the choosing rows. It is tested when it is used."""

    label: StoredLabel
    conditions: Rule
    precision: Share
    coverage: Share
    prototype: Count
    is_real: ClassVar[bool] = True


@dataclass(frozen=True)
class LearntRule:
    """A rule that a batch found for an earlier input. No file holds one."""

    label: Label
    conditions: Conditions
    coverage: float
    is_real: bool


@dataclass(frozen=True)
class Provenance:
    """What a bank was built for and with, and what that cost."""

    domain: str
    neighbourhood: str
    signature: Json
    model_fingerprint: str
    data_fingerprint: str
    answers_digest: str
    general_target: Goal
    target: Goal
    delta: Goal
    seed: Annotated[int, Field(strict=True, ge=0)]
    refreshes: Count
    build_samples: Count
    build_seconds: Annotated[float, Field(strict=True, ge=0, lt=LARGEST_NUMBER)]
    model_name: str
    inputs: Count  # how many the prototypes were chosen from
    # Either refutes a match if it is known on both sides and differs.
    model_hash: str | None = None
    probes_digest: str | None = None
    split_digest: str | None = None  # of the split under which its real rules were chosen
    # The certifying searches that have staked a part of δ. In format 1 they staked all of it.
    searches: Count | None = None


@dataclass(frozen=True, eq=False, repr=False)
class Contents:
    """Prototypes with their embeddings, and certified rules."""

    provenance: Provenance
    prototypes: tuple[Prototype, ...]
    rules: tuple[CertifiedRule, ...]
    embeddings: FloatArray
    arrays: Arrays  # see `LearnsFromSamples.fit_prior`
    real_rules: tuple[StoredRealRule, ...] = ()
