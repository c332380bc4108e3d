"""Finished tasks on disk, each under a hash of all that decides its result.

A job resumes by running again, and finding its tasks done. A file from another job never matches.
"""

import hashlib
import io
import logging
import warnings
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from fastanchors_core.support.files import replacing
from fastanchors_core.types import Arrays

_log = logging.getLogger(__name__)


@dataclass
class CheckpointFolder:
    """A folder that remembers which of its files a job has used, so that only they are removed."""

    path: Path
    used: set[Path] = field(default_factory=set)

    def __fspath__(self) -> str:
        return str(self.path)

    def remove(self) -> None:
        """Delete this job's results, and the folder too if it holds no other's."""
        with suppress(OSError):
            for path in self.used:
                for file in (path, *self.path.glob(f".{path.name}.*.tmp")):
                    file.unlink(missing_ok=True)
            self.path.rmdir()


class Checkpoint:
    """A folder of results. `context` holds whatever decides the results of all its tasks."""

    def __init__(self, folder: CheckpointFolder, context: str) -> None:
        self.folder, self._context = folder, context
        self._has_warned = self._has_resumed = False

    def load(self, task: str) -> Arrays | None:
        """The task's result, unless it is missing or damaged."""
        self.folder.used.add(path := self._path(task))
        with suppress(Exception), np.load(io.BytesIO(path.read_bytes())) as saved:
            result = dict(saved)
            if not self._has_resumed:
                self._has_resumed = True
                _log.info(f"Resuming from {self.folder.path}.")
            return result
        return None

    def save(self, task: str, result: Arrays) -> None:
        """Keep a result. If that fails, the job goes on without."""
        try:
            self.folder.path.mkdir(0o700, parents=True, exist_ok=True)  # rules hold real values
            with replacing(self._path(task)) as file:
                np.savez_compressed(file, allow_pickle=False, **result)
        except OSError as error:
            if not self._has_warned:
                self._has_warned = True
                warnings.warn(
                    f"Progress cannot be kept in {self.folder.path} ({error.strerror}), so this "
                    "build could not be resumed.",
                    stacklevel=2,
                )

    def _path(self, task: str) -> Path:
        digest = hashlib.sha256(f"{self._context}\n{task}".encode(errors="surrogatepass"))
        return self.folder.path / f"{digest.hexdigest()[:32]}.npz"
