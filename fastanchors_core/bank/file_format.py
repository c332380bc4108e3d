"""The bank file: a zip of a JSON manifest and plain arrays. docs/banks.md describes it."""

import io
import json
import math
import zipfile
import zlib
from collections.abc import Callable
from dataclasses import fields
from pathlib import Path
from typing import Any, BinaryIO, TypeVar, get_origin

import numpy as np

from fastanchors_core.bank.contents import CertifiedRule, Contents, Prototype, Provenance
from fastanchors_core.domains.protocol import Arrays
from fastanchors_core.domains.stored import STORED_FORMS, StoredForm
from fastanchors_core.errors import FastAnchorsError, brief
from fastanchors_core.files import replacing
from fastanchors_core.types import Json, conditions_to_json

FORMAT = 1
KIND = "fastanchors-bank"
MAX_UNPACKED_BYTES = 1 << 30
_MANIFEST = "manifest.json"
_SHARES = {"precision", "precision_lower", "coverage", "rows_agree", "target", "delta"}
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    KeyError,
    MemoryError,
    OSError,
    RuntimeError,
    TypeError,
    ValueError,
)

Entry = TypeVar("Entry", Prototype, CertifiedRule, Provenance)


def write_bank(bank: Contents, path: Path) -> None:
    """Save atomically."""
    manifest = {
        "kind": KIND,
        "format": FORMAT,
        "provenance": vars(bank.provenance),
        "prototypes": [_to_json(prototype) for prototype in bank.prototypes],
        "rules": [_to_json(rule) for rule in bank.rules],
    }
    members = {_MANIFEST: json.dumps(manifest).encode()}
    for name, array in {"embeddings": bank.embeddings, **bank.arrays}.items():
        np.save(saved := io.BytesIO(), array, allow_pickle=False)
        members[f"{name}.npy"] = saved.getvalue()
    try:
        with replacing(path) as file, zipfile.ZipFile(file, "w") as archive:
            for name, data in members.items():
                archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)
    except OSError as error:
        raise FastAnchorsError(
            f"The bank could not be saved to {path}: {error.strerror or error}."
        ) from error


def read_bank(file: BinaryIO, name: str) -> Contents:
    """Load and check a bank."""
    try:
        with zipfile.ZipFile(file) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise ValueError(f"it unpacks to over {MAX_UNPACKED_BYTES >> 20} MB")
            manifest = json.loads(archive.read(_MANIFEST))
            _check_version(manifest, name)
            arrays = {
                member.removesuffix(".npy"): np.lib.format.read_array(
                    io.BytesIO(archive.read(member))
                )
                for member in archive.namelist()
                if member.endswith(".npy")
            }
        return _contents(manifest, arrays.pop("embeddings"), arrays)
    except _DAMAGE as error:
        cause = f"{error.args[0]} is missing" if isinstance(error, KeyError) else error
        raise FastAnchorsError(
            f"{name} is damaged or is not a rule bank ({cause}). "
            "Restore it from a copy, or build it again."
        ) from error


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
    if manifest["kind"] != KIND or version != FORMAT:
        raise ValueError(f"it says it is {brief(manifest['kind'])}, format {brief(version)}")
    domain = manifest["provenance"]["domain"]
    if domain not in STORED_FORMS:
        raise FastAnchorsError(
            f"{name} is a bank for {brief(domain)} inputs, which this version of FastAnchors "
            "does not know. Upgrade FastAnchors to open it."
        )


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
    if embeddings.ndim != 2 or embeddings.dtype.kind != "f" or len(embeddings) != len(prototypes):
        raise ValueError("its embeddings do not fit its prototypes")
    form.check_arrays(arrays, [p.conditions for p in prototypes], embeddings.shape[1])
    return Contents(provenance, prototypes, rules, embeddings, arrays)


def _entry_reader(kind: type[Entry], form: StoredForm) -> Callable[[Json], Entry]:
    def read(entry: Json) -> Entry:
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
        is_share = field.name in _SHARES and isinstance(value, int | float)
        if not isinstance(value, int | float if allowed is float else allowed) or (
            is_share and not (math.isfinite(value) and 0 <= value <= 1)
        ):
            raise ValueError(f"{field.name} is {brief(value)}")
    return kind(**{field.name: values[field.name] for field in fields(kind)})
