"""When two names of a column, or two spellings of a level, mean the same."""

import datetime
import re
import unicodedata
from collections.abc import Collection, Iterable
from typing import Any

import numpy as np
import pandas as pd
import regex

# A joiner between other letters than Latin ones changes how they look, as in Persian or an emoji.
_JOINED = r"[^\p{Latin}\p{ASCII}]"
_INVISIBLE = regex.compile(
    rf"(?!(?<={_JOINED})[\u200c\u200d]{_JOINED})[\p{{Cf}}\x01-\x08\x0e-\x1f\x7f]"
)
_ODD_SPACE = regex.compile(r"\p{Zs}")
_NUMBER = re.compile(r"[-+]?[0-9]{1,19}(\.[0-9]*)?")
SPELT_OUT = (pd.Interval, pd.Period, datetime.time, datetime.timedelta)  # a file holds their text
_ROWS_COMPARED = 20_000


def visible(text: str) -> str:
    """The text as it looks: no padding or invisible characters, and one form of each accent."""
    return unicodedata.normalize("NFC", _ODD_SPACE.sub(" ", _INVISIBLE.sub("", text))).strip()


def unhidden(text: str) -> str:
    """The text with an escape such as \\u200b for each invisible character."""
    return str(_INVISIBLE.sub(lambda found: ascii(found[0])[1:-1], text))


def level_key(level: Any) -> Any:
    """The same for " a" and "a", for "010" and 10, and for "True" and True."""
    if isinstance(level, np.float32):
        return float(str(level))
    if not isinstance(level, str):
        return str(level) if isinstance(level, SPELT_OUT) else level
    text = visible(level.lstrip("\0"))
    if _NUMBER.fullmatch(text):
        return float(text) if "." in text else int(text)
    return {"true": True, "false": False}.get(text.lower(), text)


def share_among(values: "pd.Series[Any]", levels: Iterable[Any]) -> float:
    """The share of a column's distinct values that are among these levels, however spelt."""
    first = values.iloc[:_ROWS_COMPARED].dropna()
    held = set(map(level_key, first.astype("str").unique())) - {""}
    return len(held & set(map(level_key, levels))) / len(held) if held else 0.0


def name_key(name: Any) -> str:
    """The same for column names that differ only in case and spacing."""
    return re.sub(r"[\s_-]+", " ", visible(str(name))).strip().casefold()


def matched_names(names: Collection[Any], titles: Collection[Any]) -> dict[Any, Any]:
    """For each name that has one, the title that equals it, or else the only one that is alike."""
    exact, wanted = {str(title): title for title in titles}, set(map(str, names))
    spare: dict[str, list[Any]] = {}
    if not wanted <= exact.keys():
        for title in titles:
            if str(title) not in wanted:
                spare.setdefault(name_key(title), []).append(title)
    matched = {}
    for name in names:
        alike = [exact[str(name)]] if str(name) in exact else spare.get(name_key(name), [])
        if len(alike) > 1:  # LightGBM's "a_b" is "a b" sooner than "A b"
            alike = [title for title in alike if str(title).replace(" ", "_") == name]
        if len(alike) == 1:
            matched[name] = alike[0]
    return matched


def as_labels(outcomes: "pd.Series[Any]", labels: Collection[Any]) -> "pd.Series[Any]":
    """Outcomes, spelt as the model spells the same class."""
    by_text = {_text(label): label for label in labels} | {label: label for label in labels}
    spelt = {
        v: by_text.get(v, by_text.get(_text(v), v)) for v in outcomes.dropna().unique().tolist()
    }
    return outcomes.astype(object).map(pd.Series(spelt, dtype=object))


def _text(value: Any) -> Any:
    return str(value).strip().lower().removesuffix(".0")
