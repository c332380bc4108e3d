"""The bank file: a zip of a JSON manifest and plain arrays. docs/banks.md describes it."""

import hashlib
import io
import json
import zipfile
import zlib
from collections.abc import Mapping
from tokenize import TokenError
from typing import Any, BinaryIO

import numpy as np
from pydantic import TypeAdapter, ValidationError

from fastanchors_core.bank.contents import (
    LARGEST_NUMBER,
    CertifiedRule,
    Contents,
    Prototype,
    Provenance,
    StoredRealRule,
)
from fastanchors_core.domains.stored import STORED_FORMS
from fastanchors_core.errors import FastAnchorsError, brief
from fastanchors_core.types import Arrays, Json, conditions_to_json

MAX_BYTES = 1 << 30  # packed or unpacked
MANIFEST = "manifest.json"
CHECKSUM = "sha256.txt"
_MAX_MEMBERS = 64
# JSON takes many times its size once parsed. A real manifest shrinks about 15-fold in the zip.
_MAX_MANIFEST_RATIO, _SMALL_BYTES = 100, 16 << 20
FORMAT = 2
KIND = "fastanchors-bank"
_DAMAGE = (
    zipfile.BadZipFile,
    AttributeError,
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
_REAL_RULES = TypeAdapter(tuple[StoredRealRule, ...])
_PROVENANCE = TypeAdapter(Provenance)
_PROTOTYPES, _RULES = TypeAdapter(tuple[Prototype, ...]), TypeAdapter(tuple[CertifiedRule, ...])


def pack(members: Mapping[str, bytes], file: BinaryIO) -> None:
    """Write the members and their checksum. The same members give the same bytes."""
    with zipfile.ZipFile(file, "w") as archive:
        for name, data in {**members, CHECKSUM: checksum(members)}.items():
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)


def unpack(file: BinaryIO) -> dict[str, bytes]:
    """Every member. Sizes are checked before anything is inflated."""
    if file.seek(0, io.SEEK_END) > MAX_BYTES:
        raise ValueError(f"it is over {MAX_BYTES >> 20} MB")
    with zipfile.ZipFile(file) as archive:
        listed = archive.infolist()
        if MANIFEST not in archive.namelist():
            raise KeyError(MANIFEST)
        if len(listed) > _MAX_MEMBERS:
            raise ValueError(f"it holds {len(listed):,} files")
        if sum(member.file_size for member in listed) > MAX_BYTES:
            raise ValueError(f"it unpacks to over {MAX_BYTES >> 20} MB")
        manifest = archive.getinfo(MANIFEST)
        if manifest.file_size > max(_SMALL_BYTES, _MAX_MANIFEST_RATIO * manifest.compress_size):
            raise ValueError(f"its manifest unpacks to {manifest.file_size >> 20} MB of filler")
        return {member.filename: _inflated(archive, member) for member in listed}


def checksum(members: Mapping[str, bytes]) -> bytes:
    """The other members' SHA-256, as `sha256sum` lists them."""
    names = sorted(members.keys() - {CHECKSUM})
    return "".join(f"{hashlib.sha256(members[n]).hexdigest()}  {n}\n" for n in names).encode()


def _inflated(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    """A member may lie about its size, and only a bounded read of deflate stops in time."""
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError("it uses another compression than deflate")
    with archive.open(member) as content:
        return content.read(member.file_size + 1)


def write_bank(bank: Contents, file: BinaryIO) -> None:
    """Write a bank that `read_bank` accepts."""
    manifest = {
        "kind": KIND,
        "format": FORMAT,
        "provenance": vars(bank.provenance),
        "prototypes": [_to_json(prototype) for prototype in bank.prototypes],
        "rules": [_to_json(rule) for rule in bank.rules],
        "real_rules": [_to_json(rule) for rule in bank.real_rules],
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
        contents = _contents(manifest, arrays.pop("embeddings"), arrays)
        if members.get(CHECKSUM) != checksum(members):  # last, as any other cause says more
            raise ValueError("it was altered after it was saved: its checksum differs")
        return contents
    except _DAMAGE as error:
        raise FastAnchorsError(
            f"{name} is damaged or is not a rule bank ({_cause(error)}). "
            "Restore it from a copy, or build it again."
        ) from error


def _array(name: str, content: bytes) -> np.ndarray[Any, Any]:
    array = np.lib.format.read_array(io.BytesIO(content), allow_pickle=False)
    if array.dtype.kind == "f" and not (abs(array) < np.float64(LARGEST_NUMBER)).all():
        raise ValueError(f"{name} holds NaN or huge numbers")
    return array


def _to_json(entry: Prototype | CertifiedRule | StoredRealRule) -> Json:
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


def _contents(manifest: Json, embeddings: Any, arrays: Arrays) -> Contents:
    provenance = _PROVENANCE.validate_python(manifest["provenance"])
    form = STORED_FORMS[provenance.domain](provenance.signature)

    def entries(key: str) -> list[Json]:
        try:
            return [
                entry | {"conditions": form.conditions(entry.get("record"), entry["conditions"])}
                for entry in manifest[key]
            ]
        except FastAnchorsError as error:
            raise ValueError("one of its rules has something that is no condition") from error

    prototypes = _PROTOTYPES.validate_python(entries("prototypes"))
    rules = _RULES.validate_python(entries("rules"))
    real = _REAL_RULES.validate_python(entries("real_rules") if "real_rules" in manifest else [])
    if any(prototype.real is not None and prototype.real >= len(real) for prototype in prototypes):
        raise ValueError("a prototype points to a rule that is not there")
    if any(prototype.record is None for prototype in prototypes):
        raise ValueError("a prototype has no input")
    if not prototypes:
        raise ValueError("it has no prototypes")
    if not all(p.certified is None or 0 <= p.certified < len(rules) for p in prototypes):
        raise ValueError("a prototype points to a rule that is not there")
    if any(
        n >= len(prototypes) for n in [r.prototype for r in rules] + [r.prototype for r in real]
    ):
        raise ValueError("a rule points to a prototype that is not there")
    if (
        embeddings.ndim != 2
        or embeddings.dtype.kind != "f"
        or len(embeddings) != len(prototypes)
        or not embeddings.size
    ):
        raise ValueError("its embeddings do not fit its prototypes")
    form.check_arrays(arrays, [p.conditions for p in prototypes], embeddings.shape[1])
    return Contents(provenance, prototypes, rules, embeddings, arrays, real)


def _cause(error: Exception) -> str:
    if isinstance(error, ValidationError):
        first = error.errors()[0]
        name = next((part for part in first["loc"] if isinstance(part, str)), "a value")
        return f"{name} is {'missing' if first['type'] == 'missing' else brief(first['input'])}"
    return f"{error.args[0]} is missing" if isinstance(error, KeyError) else str(error)
