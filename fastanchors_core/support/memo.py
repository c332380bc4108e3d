"""Remembering what is asked for again and again, in level memory."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

T = TypeVar("T")


class Memo(Generic[T]):
    """Keeps the last `size` to 2 × `size` values that were used.

    Unlike `functools.lru_cache` on a method, it goes with its owner, and a pickled copy is empty.
    Callers share its values, and must not change them.
    """

    def __init__(self, size: int) -> None:
        self._size = size
        self._recent: dict[object, T] = {}
        self._older: dict[object, T] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Memo, (self._size,)

    def get(self, key: object, work: Callable[..., T], *arguments: Any) -> T:
        """The value for this key, which is `work(*arguments)` if none is kept."""
        if (value := self._recent.get(key)) is None:
            if (value := self._older.get(key)) is None:
                value = work(*arguments)
            if len(self._recent) >= self._size:
                self._recent, self._older = {}, self._recent
            self._recent[key] = value
        return value
