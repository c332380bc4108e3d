"""One column's levels in three spellings: the file's own, the one shown, and the one sent."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from fastanchors_core.domains.tabular.column import is_missing
from fastanchors_core.errors import FastAnchorsError, brief_list
from fastanchors_core.support.spelling import level_key, visible
from fastanchors_core.types import IntArray

_MOST_LEVELS_TRIED = 2_000


Spell: TypeAlias = Callable[[Any, Any], Any]  # from a value as written and as shown to what is sent


class Spellings:
    """The lists have an item per distinct value in the file. A shown gap is None."""

    def __init__(self, name: str, shown: "pd.Series[Any]", own: "pd.Series[Any]") -> None:
        try:
            self.of_rows: IntArray = pd.factorize(own, use_na_sentinel=False)[0]
        except TypeError:  # lists
            self.of_rows = pd.factorize(shown, use_na_sentinel=False)[0]
        _, first, self._counts = np.unique(self.of_rows, return_index=True, return_counts=True)
        self.name, self.own = name, own.iloc[first].tolist()
        self.shown = [None if is_missing(value) else value for value in shown.iloc[first].tolist()]
        self.send(lambda own, shown: own)

    def send(self, spell: Spell) -> None:
        """Send each value as this function spells it."""
        self.spell, self.sent = spell, list(map(spell, self.own, self.shown))

    def send_as_known(self, known: Sequence[Any], imputes_none: bool) -> None:
        """Send the model's own level for each value that has one."""
        exact = {level: level for level in known if not is_missing(level)}
        # Among versions such as 1.1 and beta, 1.10 is another level. So it is beside 1.1 itself.
        are_words = any(isinstance(level_key(level), str) for level in exact)
        written = {visible(own) for own in self.own if isinstance(own, str)}
        by_text: dict[Any, list[Any]] = {}
        by_number: dict[Any, list[Any]] = {}
        for level in exact:
            by_text.setdefault(visible(str(level)), []).append(level)
            if not (isinstance(level, str) and (are_words or visible(level) in written)):
                by_number.setdefault(level_key(level), []).append(level)

        def spell(own: Any, shown: Any) -> Any:
            if shown is None and not (isinstance(own, str) and own and own in exact):
                return self._gap(own, [*known, None] if imputes_none else known)
            alike = by_text.get(visible(str(own))) or by_number.get(level_key(own), [])
            return exact.get(own, alike[0] if len(alike) == 1 else own)

        self.send(spell)

    def _gap(self, own: Any, known: Sequence[Any]) -> Any:
        """How the model's training data had the gap. Few files keep None, NaN and "" apart."""
        ways = {repr(level): level for level in known if is_missing(level)}
        if isinstance(own, str) and not own and "" in known:
            ways["''"] = ""
            if any(map(is_missing, self.own)):
                return ""
        if len(ways) > 1:
            raise FastAnchorsError(
                f"The model tells the gaps {', '.join(ways)} apart in {self.name!r}, which the "
                "file does not. Use one kind of gap, and fit the model again."
            )
        return next(iter(ways.values()), "nan" if "nan" in known else np.nan)

    def send_as_recognised(self, recognised: Callable[[list[str]], list[str]]) -> None:
        """For a model that hashes texts: send the spelling in which it recognises most rows."""
        spelt = {style: [style(own) for own in self.own] for style in _STYLES}
        common = np.argsort(-self._counts, stable=True)[:_MOST_LEVELS_TRIED]
        blanks = ["", "nan", "None"]
        tried = [*blanks, *(texts[place] for texts in spelt.values() for place in common)]
        found = set(recognised(list(dict.fromkeys(tried))))
        style = max(spelt, key=lambda one: self._counts[[t in found for t in spelt[one]]].sum())
        gaps = [text for text in blanks if text in found and not (text and text in spelt[style])]

        def spell(own: Any, shown: Any) -> str:
            if not style(own) and found and len(gaps) != 1:
                raise FastAnchorsError(
                    f"{self.name!r} has gaps, which CatBoost does not take in a category. Fill "
                    "them in the file as they were filled for training."
                )
            return style(own) or "".join(gaps)

        self.send(spell)

    def shown_in(self, later: "Spellings") -> list[Any]:
        """What to show for a later file's values. One that is new here is shown as it is sent."""
        instead, spelling = self.settle()
        # Only the first file can show that the model's author tidied the values.
        shown, is_tidied = [], any(map(_is_respelt, self.own, self.sent))
        for own, level in zip(later.own, later.shown, strict=True):
            sent = self.spell(own, level)
            if not is_tidied and _is_respelt(own, sent) and own != visible(own):
                sent = own
            level = instead.get(own, level) if isinstance(own, str) else level
            is_sent_right = is_missing(sent) or _same(spelling.get(level, level), sent)
            shown.append(sent if isinstance(sent, str) and not is_sent_right else level)
        return shown

    def settle(self) -> tuple[dict[Any, Any], dict[Any, Any]]:
        """What to show for some own values instead, and what to send for some shown ones.

        Values that look alike are one level, unless the model is to get them in different ways.
        """
        shown, sent_for = list(self.shown), dict[Any, set[str]]()
        for place, (own, sent) in enumerate(zip(self.own, self.sent, strict=True)):
            if shown[place] is None and isinstance(own, str) and isinstance(sent, str):
                shown[place] = visible(own) or None  # a mark such as "?" that is sent as it is
            sent_for.setdefault(shown[place], set()).add(repr(sent))
        instead, spelling = dict[Any, Any](), dict[Any, Any]()
        for own, before, level, sent in zip(self.own, self.shown, shown, self.sent, strict=True):
            if len(sent_for[level]) > 1 and isinstance(own, str) and not is_missing(sent):
                level = instead[own] = own
            elif level != before:
                instead[own] = level
            is_plain = (
                is_missing(sent) and sent is not None if level is None else _same(sent, level)
            )
            if not is_plain:
                spelling[level] = sent
        return instead, spelling

    def notes(self, known: Sequence[Any]) -> list[str]:
        """On values that stay apart although they look alike, and on those that are new."""
        notes = []
        if twins := [own for own, level in self.settle()[0].items() if level != visible(level)]:
            notes.append(_stay_apart(self.name, twins))
        pairs = list(zip(self.own, self.sent, strict=True))
        exact = {own for own, sent in pairs if isinstance(own, str) and _same(own, sent)}
        if joined := [own for own, sent in pairs if _is_respelt(own, sent) and sent in exact]:
            notes.append(_are_joined(self.name, joined))
        levels = {level for level in known if not is_missing(level)}
        are_new = [bool(levels) and not is_missing(v) and v not in levels for v in self.sent]
        if any(are_new):
            new = [level for level, is_new in zip(self.shown, are_new, strict=True) if is_new]
            notes.append(never_saw(self.name, int(self._counts[are_new].sum()), new))
        return notes


def look_alike_notes(
    name: str, first: "pd.Series[str]", later: "pd.Series[str]", shown: "pd.Series[Any]"
) -> list[str]:
    """On a later file's new values with padding or unseen characters."""
    new = later[~later.isin(first)].dropna().unique().tolist()
    untidy, kept = [own for own in new if visible(own) not in (own, "")], set(shown.unique())
    apart, joined = [own for own in untidy if own in kept], [o for o in untidy if o not in kept]
    return [say(name, some) for say, some in ((_stay_apart, apart), (_are_joined, joined)) if some]


def _stay_apart(name: str, values: list[Any]) -> str:
    return (
        f"In {name!r}, the model gets {brief_list(values, 3)} as written, so values that differ "
        "only in spaces or unseen characters stay apart."
    )


def _are_joined(name: str, values: list[Any]) -> str:
    return (
        f"In {name!r}, the model gets {brief_list(values, 3)} in its own spelling, not as written."
    )


def _is_respelt(own: Any, sent: Any) -> bool:
    are_texts = isinstance(own, str) and isinstance(sent, str)
    return are_texts and own != sent and visible(own) == visible(sent)


def never_saw(name: str, rows: int, values: list[Any]) -> str:
    """The note on a column's new values."""
    return (
        f"In {rows:,} rows, {name!r} has a value that the model never saw: {brief_list(values, 3)}."
    )


def _same(one: Any, other: Any) -> bool:
    return type(one) is type(other) and bool(one == other)


def _written(own: Any) -> str:
    return "" if is_missing(own) else str(own)


def _as_pandas_reads(own: Any) -> str:
    key = level_key(_written(own))
    return str(int(key) if isinstance(key, float) and key.is_integer() else key)


_STYLES: tuple[Callable[[Any], str], ...] = (
    _written,
    lambda own: visible(_written(own)),
    _as_pandas_reads,
    lambda own: {"True": "1", "False": "0"}.get(_as_pandas_reads(own), _written(own)),
    lambda own: _written(own) and f" {visible(_written(own))}",  # trained on ", " between cells
)
