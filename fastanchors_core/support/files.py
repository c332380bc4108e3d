"""Where the product's files are, and writing files safely.

There is one writer at a time, never half a file, and no wider access than before. No cell is
written that a spreadsheet would run.
"""

import errno
import os
import secrets
import stat
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

from filelock import FileLock, Timeout
from platformdirs import user_cache_path

from fastanchors_core.errors import FastAnchorsError

_FORMULA_STARTS = tuple("=+-@\t\r")
_NAME_KEPT = 40  # characters of a file's name in those of its helpers, which must stay legal
_PACKAGE = Path(__file__).resolve().parents[1]
# A wheel carries app.py, pages/ and assets/ inside the package.
_INSTALLED = (_PACKAGE / "app_files").is_dir()
APP_ROOT = _PACKAGE / "app_files" if _INSTALLED else _PACKAGE.parent
ASSETS = APP_ROOT / "assets"


@contextmanager
def replacing(path: Path, like: Path | None = None) -> Iterator[BinaryIO]:
    """A new file that takes the place of `path` only once it is complete and on disk.

    It is never open to more users than the file `like` is, which by default is the old one.
    """
    path = path.resolve()
    if path.exists() and not path.is_file():
        raise OSError(errno.EINVAL, "It is not a regular file")
    like = like or path
    draft = path.parent / f".{path.name[:_NAME_KEPT]}.{secrets.token_hex(4)}.tmp"
    opener = partial(os.open, mode=0o600 if like.exists() else 0o666)
    try:
        with open(draft, "xb", opener=opener) as file:
            copy_access(like, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        with suppress(OSError):
            draft.unlink()


def copy_access(old: Path, new: Path) -> None:
    """Give a file the mode, the group and if possible the owner of the one that it will replace."""
    if not old.exists():
        return
    before = old.stat()
    mode = stat.S_IMODE(before.st_mode)
    if hasattr(os, "chown"):
        with suppress(OSError):
            os.chown(new, -1, before.st_gid)
            os.chown(new, before.st_uid, -1)
        if new.stat().st_gid != before.st_gid:
            mode &= ~stat.S_IRWXG  # these rights were meant for another group
    with suppress(PermissionError):  # some file systems have no modes
        new.chmod(mode)


def followed(path: Path) -> Path:
    """The file that a link points to, so that writing keeps the link."""
    return path.resolve() if path.is_symlink() else path


def check_writable(path: Path, beside: Path | None = None) -> None:
    """Find out before minutes of work, not after. `beside` is a longer name that the work needs."""
    with blaming(path):
        for name in filter(None, (path, beside)):
            with suppress(FileNotFoundError):
                name.stat()  # fails if the name is too long
        folder = path.resolve().parent
        is_special = path.exists() and not path.is_file()
        if is_special or not folder.is_dir() or not os.access(folder, os.W_OK):
            raise FastAnchorsError(
                f"{path} cannot be written: it must name a file in a writable folder."
            )


@contextmanager
def blaming(path: Path) -> Iterator[None]:
    """Report the system's errors as failures to write this file."""
    try:
        yield
    except OSError as error:
        remedy = " Choose a shorter name." if error.errno == errno.ENAMETOOLONG else ""
        raise FastAnchorsError(f"{path} cannot be written: {error.strerror}.{remedy}") from error


@contextmanager
def locked(path: Path, about: Path | None = None) -> Iterator[None]:
    """Be the only run that writes `path`, or refuse at once. A kill frees the lock too."""
    real = path.resolve()
    name = f".{real.name[:_NAME_KEPT]}.{zlib.crc32(os.fsencode(real.name)):08x}.lock"
    lock = FileLock(real.with_name(name))
    with blaming(about or path):
        try:
            lock.acquire(blocking=False)
        except Timeout:
            raise FastAnchorsError(
                f"Another run is writing {about or path}. Wait for it, or choose another name."
            ) from None
    try:
        yield
    finally:
        with suppress(OSError):  # filelock sees that a file is gone, and starts a new one
            real.with_name(name).unlink()
        lock.release()


def caching(path: Path, write: Callable[[BinaryIO], object]) -> None:
    """Write a file that can be made again. If that fails, nothing is said and nothing is left."""
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as file:
            write(file)


def as_text_cell(value: Any) -> Any:
    """The value, behind an apostrophe if a spreadsheet would run it as a formula."""
    is_formula = isinstance(value, str) and value.lstrip(" ").startswith(_FORMULA_STARTS)
    return f"'{value}" if is_formula else value


def cache_folder() -> Path:
    """The folder for trained models and refreshed banks. Deleting it costs only time."""
    if chosen := os.environ.get("FASTANCHORS_CACHE"):
        return Path(chosen)
    return user_cache_path("fastanchors") if _INSTALLED else APP_ROOT / "cache"
