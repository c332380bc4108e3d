"""A pool on a running Dask cluster. Dask gives a lost worker's tasks to the others."""

import pickle
import secrets
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

from fastanchors_core.errors import FastAnchorsError
from fastanchors_core.support.extras import require_extra
from fastanchors_core.support.threads import one_thread
from fastanchors_core.workers.window import finished_futures

T = TypeVar("T")

CONNECT_SECONDS = 8
EMPTY_SECONDS = 30  # how long a cluster may have no worker


class Cluster:
    """See `Pool`."""

    def __init__(self, client: Any, plugin: str, address: str) -> None:
        self._client, self._plugin, self._address = client, plugin, address
        self._last_staffed = time.monotonic()

    def run(
        self, function: Callable[..., T], tasks: Iterable[Any], heartbeat: Callable[[], None] | None
    ) -> Iterator[tuple[int, T]]:
        """See `Pool`."""

        def submit(task: Any) -> Any:
            call = pickle.dumps((function, task))  # or Dask would look through it for its keys
            with self._failures():
                return self._client.submit(_on_worker, self._plugin, call, pure=False)

        self._last_staffed = time.monotonic()
        for number, future in finished_futures(submit, tasks, self._workers, heartbeat):
            with self._failures():
                result = future.result()
            yield number, result

    def _workers(self) -> int:
        with self._failures():
            count = len(self._client.nthreads())
        if count:
            self._last_staffed = time.monotonic()
        elif time.monotonic() - self._last_staffed > EMPTY_SECONDS:
            raise FastAnchorsError(
                f"The Dask scheduler at {self._address} has had no worker for {EMPTY_SECONDS} "
                f"seconds. Start some with `dask worker {self._address}`."
            )
        return count

    @contextmanager
    def _failures(self) -> Iterator[None]:
        try:
            yield
        except FastAnchorsError:
            raise
        except Exception as error:
            raise _failure(self._address, error) from error


@contextmanager
def open_cluster(pickled: bytes, address: str) -> Iterator[Cluster]:
    """Connect, and hand the shared value to each worker, also to those that join later."""
    require_extra("cluster", "A scheduler")
    from distributed import Client, WorkerPlugin

    class Carrier(WorkerPlugin):  # local, so that it is sent by value to a scheduler without us
        def __init__(self, content: bytes) -> None:
            self.content = content

    try:
        client: Any = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)  # type: ignore[no-untyped-call]
    except Exception as error:
        raise FastAnchorsError(
            f"No Dask scheduler answers at {address} ({error}). Start one with `dask scheduler`, "
            "and give the address that it prints."
        ) from error
    name = f"fastanchors-{secrets.token_hex(8)}"
    try:
        try:
            client.register_plugin(Carrier(pickled), name=name)
        except Exception as error:
            raise _failure(address, error) from error
        yield Cluster(client, name, address)
    finally:
        with suppress(Exception):  # the scheduler may be gone
            client.unregister_worker_plugin(name)
        with suppress(Exception):
            client.close(CONNECT_SECONDS)


def _failure(address: str, error: Exception) -> FastAnchorsError:
    return FastAnchorsError(
        f"The Dask cluster at {address} failed ({type(error).__name__}: {error}). Check that its "
        "scheduler still runs, and that each worker has this machine's versions of FastAnchors "
        "and the model's code."
    )


def _on_worker(plugin: str, call: bytes) -> Any:
    from distributed import get_worker

    carrier: Any = get_worker().plugins[plugin]
    function, task = pickle.loads(call)
    with one_thread():  # its lock also keeps a worker's threads from sharing the model
        if not hasattr(carrier, "shared"):
            carrier.shared = pickle.loads(carrier.content)
        return function(carrier.shared, task, None)
