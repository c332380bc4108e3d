"""The bank file: a zip of a JSON manifest and plain arrays. docs/banks.md describes it."""

import io
import json
import math
import zipfile
import zlib
from collections.abc import Callable
from dataclasses import fields
from tokenize import TokenError
from typing import Any, BinaryIO, TypeVar, get_origin

import numpy as np

from fastanchors_core.bank.archive import CHECKSUM, MANIFEST, MAX_BYTES, checksum, pack, unpack
from fastanchors_core.bank.contents import CertifiedRule, Contents, Prototype, Provenance
from fastanchors_core.domains.stored import STORED_FORMS, StoredForm
from fastanchors_core.errors import FastAnchorsError, brief
from fastanchors_core.types import Arrays, Json, conditions_to_json

FORMAT = 2
KIND = "fastanchors-bank"
_SHARES = {"precision", "precision_lower", "coverage", "rows_agree"}
_GOALS = {"target", "general_target", "delta"}
_LARGEST_NUMBER = 1e18
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    KeyError,
    MemoryError,
    OSError,
    OverflowError,
    RuntimeError,
    SyntaxError,
    TokenError,
    TypeError,
    ValueError,
)

Entry = TypeVar("Entry", Prototype, CertifiedRule, Provenance)


def write_bank(bank: Contents, file: BinaryIO) -> None:
    """Write a bank that `read_bank` accepts."""
    manifest = {
        "kind": KIND,
        "format": FORMAT,
        "provenance": vars(bank.provenance),
        "prototypes": [_to_json(prototype) for prototype in bank.prototypes],
        "rules": [_to_json(rule) for rule in bank.rules],
    }
    members = {MANIFEST: json.dumps(manifest).encode()}
    for name, array in {"embeddings": bank.embeddings, **bank.arrays}.items():
        np.save(saved := io.BytesIO(), array, allow_pickle=False)
        members[f"{name}.npy"] = saved.getvalue()
    if (size := sum(map(len, members.values()))) >= MAX_BYTES:
        raise FastAnchorsError(
            f"The bank takes {size >> 20} MB, but a bank file holds at most {MAX_BYTES >> 20} MB. "
            "Build it with a smaller n."
        )
    pack(members, file)


def read_bank(file: BinaryIO, name: str) -> Contents:
    """Load and check a bank."""
    try:
        members = unpack(file)
        manifest = json.loads(members[MANIFEST])
        _check_version(manifest, name)
        arrays = {
            member.removesuffix(".npy"): _array(member, content)
            for member, content in members.items()
            if member.endswith(".npy")
        }
        contents = _contents(_upgraded(manifest), arrays.pop("embeddings"), arrays)
        if members.get(CHECKSUM) != checksum(members):  # last, as any other cause says more
            raise ValueError("it was altered after it was saved: its checksum differs")
        return contents
    except _DAMAGE as error:
        cause = f"{error.args[0]} is missing" if isinstance(error, KeyError) else error
        raise FastAnchorsError(
            f"{name} is damaged or is not a rule bank ({cause}). "
            "Restore it from a copy, or build it again."
        ) from error


def _array(name: str, content: bytes) -> np.ndarray[Any, Any]:
    array = np.lib.format.read_array(io.BytesIO(content), allow_pickle=False)
    if array.dtype.kind == "f" and not (abs(array) < np.float64(_LARGEST_NUMBER)).all():
        raise ValueError(f"{name} holds NaN or huge numbers")
    return array


def _to_json(entry: Prototype | CertifiedRule) -> Json:
    return vars(entry) | {"conditions": conditions_to_json(entry.conditions)}


def _check_version(manifest: Any, name: str) -> None:
    if not isinstance(manifest, dict):
        raise ValueError("its manifest is no JSON object")
    version = manifest["format"]
    if isinstance(version, int) and version > FORMAT:
        raise FastAnchorsError(
            f"{name} was saved by a newer version of FastAnchors (bank format {version}; "
            f"this version reads up to {FORMAT}). Upgrade FastAnchors to open it."
        )
    if manifest["kind"] != KIND or version not in (1, FORMAT):
        raise ValueError(f"it says it is {brief(manifest['kind'])}, format {brief(version)}")
    domain = manifest["provenance"]["domain"]
    if domain not in STORED_FORMS:
        raise FastAnchorsError(
            f"{name} is a bank for {brief(domain)} inputs, which this version of FastAnchors "
            "does not know. Upgrade FastAnchors to open it."
        )


def _upgraded(manifest: Json) -> Json:
    """A manifest of format 1, as format 2 has it."""
    if manifest["format"] == FORMAT:
        return manifest
    made = manifest["provenance"] | {"model_hash": None, "probes_digest": None}
    if made["domain"] == "tabular":
        made["signature"] = made["signature"] | {"withheld": []}
    return manifest | {"provenance": made}


def _contents(manifest: Json, embeddings: Any, arrays: Arrays) -> Contents:
    provenance = _checked(Provenance, manifest["provenance"])
    form = STORED_FORMS[provenance.domain](provenance.signature)
    prototypes = tuple(map(_entry_reader(Prototype, form), manifest["prototypes"]))
    rules = tuple(map(_entry_reader(CertifiedRule, form), manifest["rules"]))
    if not prototypes:
        raise ValueError("it has no prototypes")
    if not all(p.certified is None or 0 <= p.certified < len(rules) for p in prototypes):
        raise ValueError("a prototype points to a rule that is not there")
    if not all(0 <= rule.prototype < len(prototypes) for rule in rules):
        raise ValueError("a rule points to a prototype that is not there")
    if (
        embeddings.ndim != 2
        or embeddings.dtype.kind != "f"
        or len(embeddings) != len(prototypes)
        or not embeddings.size
    ):
        raise ValueError("its embeddings do not fit its prototypes")
    form.check_arrays(arrays, [p.conditions for p in prototypes], embeddings.shape[1])
    return Contents(provenance, prototypes, rules, embeddings, arrays)


def _entry_reader(kind: type[Entry], form: StoredForm) -> Callable[[Json], Entry]:
    def read(entry: Json) -> Entry:
        if issubclass(kind, Prototype) or entry["record"] is not None:
            form.check_record(entry["record"])
        return _checked(
            kind, entry | {"conditions": tuple(map(form.condition, entry["conditions"]))}
        )

    return read


def _checked(kind: type[Entry], values: Json) -> Entry:
    """Build a dataclass from JSON, holding each value to its field's type."""
    for field in fields(kind):
        value, expected = values[field.name], field.type
        if expected is Any:
            continue
        allowed: Any = get_origin(expected) if get_origin(expected) in (dict, tuple) else expected
        fits = isinstance(value, int | float if allowed is float else allowed)
        if not fits or (isinstance(value, int | float) and not _is_in_range(field.name, value)):
            raise ValueError(f"{field.name} is {brief(value)}")
    return kind(**{field.name: values[field.name] for field in fields(kind)})


def _is_in_range(name: str, value: float) -> bool:
    if name == "label":
        return not isinstance(value, float) or math.isfinite(value)
    if isinstance(value, bool):
        return False
    if name in _SHARES or name in _GOALS:
        return 0 < value < 1 if name in _GOALS else 0 <= value <= 1
    return value >= 0 and (name == "seed" or value < _LARGEST_NUMBER)
