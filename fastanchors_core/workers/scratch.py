"""Private folders for a running job. One that a killed job leaves is removed by the next run."""

import shutil
import tempfile
import weakref
from contextlib import suppress
from pathlib import Path

from filelock import BaseFileLock, FileLock

_PREFIX = "fastanchors-scratch-"
_LOCK, _CONTENTS = "in-use.lock", "contents"


class ScratchFolder:
    """A folder for this user alone, until `remove` is called or nothing refers to it."""

    def __init__(self) -> None:
        remove_abandoned_folders()
        root = Path(tempfile.mkdtemp(prefix=_PREFIX))
        lock = FileLock(root / _LOCK, thread_local=False)  # any thread may collect this object
        self.remove = weakref.finalize(self, _remove, root, lock)
        lock.acquire()
        self.path = root / _CONTENTS
        self.path.mkdir()  # only now, so that a folder with contents and no lock has no owner


def remove_abandoned_folders() -> None:
    """The system frees a lock when its process ends, however it ends."""
    with suppress(OSError):
        for root in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*"):
            with suppress(OSError):  # it is in use, or another user's
                if not root.is_symlink() and (root / _CONTENTS).is_dir():
                    lock = FileLock(root / _LOCK)
                    lock.acquire(blocking=False)
                    _remove(root, lock)


def _remove(root: Path, lock: BaseFileLock) -> None:
    shutil.rmtree(root / _CONTENTS, ignore_errors=True)
    lock.release()
    shutil.rmtree(root, ignore_errors=True)
