"""A dashboard in a process of its own, started as users start it."""

import os
import re
import socket
import subprocess
import sys
import tarfile
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from http.client import HTTPConnection
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

COMMAND = (sys.executable, "-m", "fastanchors_core.cli")
_START_SECONDS = 60


@dataclass(frozen=True)
class Server:
    """A running dashboard."""

    address: str
    process: psutil.Process

    @property
    def megabytes(self) -> float:
        """Its present size."""
        return float(self.process.memory_info().rss / 1e6)

    @property
    def uploaded_bytes(self) -> int:
        """How much of its visitors' files it holds."""
        with closing(HTTPConnection(self.address.removeprefix("http://"))) as web:
            web.request("GET", "/_stcore/metrics")
            metrics = web.getresponse().read().decode()
        return sum(map(int, re.findall(r'"UploadedFileManager".* (\d+)', metrics)))

    def busy_cores(self, seconds: float = 1.0) -> float:
        """How many cores it keeps busy over the next moment."""
        return float(self.process.cpu_percent(seconds) / 100)


@contextmanager
def running_server(cache: Path, command: Sequence[str] = COMMAND) -> Iterator[Server]:
    """On a free port of 127.0.0.1, from an empty directory."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with (
        TemporaryDirectory() as elsewhere,
        subprocess.Popen(
            [*command, "--no-browser", "--port", str(port)],
            cwd=elsewhere,
            env=_users_environment() | {"FASTANCHORS_CACHE": str(cache.resolve())},
            stdout=subprocess.DEVNULL,
        ) as started,
    ):
        process = psutil.Process(started.pid)
        try:
            _wait_for(started, port)
            yield Server(f"http://127.0.0.1:{port}", process)
        finally:
            with suppress(psutil.NoSuchProcess):
                for one in [*process.children(recursive=True), process]:
                    one.kill()


@contextmanager
def server_of_commit(commit: str, folder: Path) -> Iterator[Server]:
    """The dashboard as it was then, on the same libraries, with a cache of its own."""
    archive = subprocess.check_output(["git", "archive", commit], cwd=Path(__file__).parents[2])
    with tarfile.open(fileobj=BytesIO(archive)) as files:
        files.extractall(folder, filter="data")
    with running_server(
        folder / "cache", ("env", f"PYTHONPATH={folder.resolve()}", *COMMAND)
    ) as old:
        yield old


def _users_environment() -> dict[str, str]:
    """The tests' limit on threads would hide what visitors can do to each other's results."""
    return {name: value for name, value in os.environ.items() if name != "OMP_NUM_THREADS"}


def _wait_for(started: "subprocess.Popen[bytes]", port: int) -> None:
    deadline = time.monotonic() + _START_SECONDS
    while started.poll() is None and time.monotonic() < deadline:
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return
        time.sleep(0.1)
    raise RuntimeError("The dashboard did not start.")
