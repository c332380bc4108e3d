"""Loading each large thing once, however many threads ask for it."""

import threading
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar
from weakref import WeakValueDictionary

T = TypeVar("T")


class Shared(Generic[T]):
    """Holds each thing for as long as anyone uses it. Loading one keeps nobody from another."""

    def __init__(self) -> None:
        self._things: WeakValueDictionary[Hashable, T] = WeakValueDictionary()
        self._turns: dict[Hashable, threading.Lock] = {}

    def get(self, key: Hashable, load: Callable[[], T]) -> T:
        """The one in use, or else a new one."""
        with self._turns.setdefault(key, threading.Lock()):
            thing = self._things.get(key)
            return self._things.setdefault(key, load()) if thing is None else thing
