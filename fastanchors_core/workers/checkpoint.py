"""Finished tasks on disk, each under a hash of all that decides its result.

A job resumes by running again, and finding its tasks done. A file from another job never matches.
"""

import hashlib
import io
import re
import warnings
from contextlib import suppress
from pathlib import Path

import numpy as np

from fastanchors_core.files import replacing
from fastanchors_core.types import Arrays

_OURS = re.compile(r"\.?[0-9a-f]{32}\.npz(\.[0-9a-f]{8}\.tmp)?")


class Checkpoint:
    """A folder of results. `context` holds whatever decides the results of all its tasks."""

    def __init__(self, folder: Path, context: str) -> None:
        self._folder, self._context = folder, context
        self._has_warned = False

    def load(self, task: str) -> Arrays | None:
        """The task's result, unless it is missing or damaged."""
        with suppress(Exception), np.load(io.BytesIO(self._path(task).read_bytes())) as saved:
            return dict(saved)
        return None

    def save(self, task: str, result: Arrays) -> None:
        """Keep a result. If that fails, the job goes on without."""
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            with replacing(self._path(task)) as file:
                np.savez_compressed(file, allow_pickle=False, **result)
        except OSError as error:
            if not self._has_warned:
                self._has_warned = True
                warnings.warn(
                    f"Progress cannot be kept in {self._folder} ({error.strerror}), so this build "
                    "could not be resumed.",
                    stacklevel=2,
                )

    def _path(self, task: str) -> Path:
        digest = hashlib.sha256(f"{self._context}\n{task}".encode(errors="surrogatepass"))
        return self._folder / f"{digest.hexdigest()[:32]}.npz"


def remove_checkpoint(folder: Path) -> None:
    """Delete the results, and the folder too if it holds nothing else."""
    with suppress(OSError):
        for path in folder.iterdir():
            if _OURS.fullmatch(path.name):
                path.unlink()
        folder.rmdir()
