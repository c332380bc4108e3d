"""Keeping the keys in headers and addresses out of a service's answers, which may quote them."""

import re
from collections.abc import Iterable, Mapping
from typing import Any
from urllib.parse import unquote

HIDDEN = "[hidden]"
_SHORTEST, _LONGEST_WORD = 6, 12
_KEY_NAME = re.compile("(?i)auth|key|token|secret|pass|cookie|sig|code")
_ENTITIES = {'"': "quot", "'": "apos", "<": "lt", ">": "gt", "/": "sol", "+": "plus"}


class Secrets:
    """Those of one request."""

    def __init__(self, headers: Mapping[str, str], query: str) -> None:
        fields = (field.partition("=") for field in query.split("&"))
        given = [*headers.items(), *((name, unquote(value or name)) for name, _, value in fields)]
        words = [
            (name, word)
            for name, value in given
            for word in re.split(r"[\s=&;,]+", value)
            if len(word) >= _SHORTEST and word != "Bearer"
        ]
        self._all = _pattern(word for _, word in words)
        # "X-Namespace: default" must not hide the class "default".
        self._keys = _pattern(
            word
            for name, word in words
            if _KEY_NAME.search(name) or not word.isalpha() or len(word) > _LONGEST_WORD
        )

    def out_of_text(self, text: str) -> str:
        """Call it before shortening a text, or a part of a key would remain."""
        return self._all.sub(HIDDEN, text) if self._all else text

    def out_of_json(self, value: Any) -> Any:
        """Only its texts change, since a number may hold the same digits by chance."""
        if self._keys is None:
            return value
        if isinstance(value, dict):
            return {self.out_of_json(name): self.out_of_json(one) for name, one in value.items()}
        if isinstance(value, list):
            return list(map(self.out_of_json, value))
        return self._keys.sub(HIDDEN, value) if isinstance(value, str) else value

    def were_in(self, answers: Iterable[Any]) -> bool:
        """Whether `out_of_json` hid one in these labels, or in a table's names of classes."""
        return self._keys is not None and HIDDEN in str(list(answers))


def _pattern(words: Iterable[str]) -> re.Pattern[str] | None:
    ways = ["".join(map(_spellings, word)) for word in sorted(set(words), key=len, reverse=True)]
    return re.compile("|".join(ways)) if ways else None


def _spellings(letter: str) -> str:
    """Itself, or as JSON, URLs and HTML escape it, even twice."""
    if letter.isascii() and letter.isalnum():
        return letter
    code, quoted = ord(letter), "".join(f"%(?:25)*{byte:02x}" for byte in letter.encode())
    entity = f"&(?:#0*{code}|#x0*{code:x}|{_ENTITIES.get(letter, 'amp')});"
    return rf"(?i:{quoted}|{entity}|\\{{1,4}}u{code:04x}|\\{{0,7}}{re.escape(letter)})"
