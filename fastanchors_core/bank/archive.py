"""The zip around a bank: its limits and its checksum. Damage raises ValueError."""

import hashlib
import io
import zipfile
from collections.abc import Mapping
from typing import BinaryIO

MAX_BYTES = 1 << 30  # packed or unpacked
MANIFEST = "manifest.json"
CHECKSUM = "sha256.txt"
_MAX_MEMBERS = 64
# JSON takes many times its size once parsed. A real manifest shrinks about 15-fold in the zip.
_MAX_MANIFEST_RATIO, _SMALL_BYTES = 100, 16 << 20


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
