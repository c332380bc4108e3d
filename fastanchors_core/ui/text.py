"""Users' text: into Streamlit's labels and alerts, which are Markdown, and out of its fields."""

import re
from collections.abc import Mapping

from fastanchors_core.errors import FastAnchorsError, brief

_PUNCTUATION = re.compile(r"[!-/:-@\[-`{-~]")
# After Markdown, Streamlit still finds links, :emoji: and arrows. An invisible joiner parts them.
_PATTERN_STARTS = re.compile(r"(?<=[:@<>-])(?=\S)|(?<=www)(?=\.)")
_CONTROLS = {
    "--decimal": "(“Decimal mark”)",
    "--date-order": "(“Date order”)",
    "--latest-year": "(“Latest year”)",
    "--delimiter": "(“Delimiter”)",
    "--header-line": "(“Header line”)",
    "--skip-lines": "(“Skip lines”)",
    "--columns": "(“Missing codes”)",
    "--categorical": "(“Set type”)",
    "--threshold-class": "(“For the class”)",
    "--target": "(on the page “Your data”)",
    "--units": "(“A rule keeps”)",
    "--class-names": "(on the page “Your data”)",
}


def literal(text: str) -> str:
    """Markdown that shows exactly this text."""
    parted = _PATTERN_STARTS.sub("\u2060", " ".join(text.split()))
    return _PUNCTUATION.sub(lambda sign: f"\\{sign.group()}", parted)


def typed_numbers(typed: str, noun: str) -> tuple[int, ...]:
    """The numbers in a list that a visitor typed."""
    if not re.fullmatch(r"([\s,;]*[0-9]{1,9}\b)*[\s,;]*", typed):
        raise FastAnchorsError(f"{brief(typed)} is no list of {noun} numbers, such as 3, 17, 42.")
    return tuple(map(int, re.findall("[0-9]+", typed)))


def in_page_words(message: str, controls: Mapping[str, str] = _CONTROLS) -> str:
    """A message that the command shares, naming the page's controls instead of flags."""
    return re.sub(r"\((--[a-z-]+)[^()]*\)", lambda flag: controls.get(flag[1], flag[0]), message)


def for_more_rows(message: str) -> str:
    """The same for a second file, whose columns' types and missing codes are the first one's."""
    controls = {flag: name.replace("”)", "”, under “File”)") for flag, name in _CONTROLS.items()}
    message = re.sub(
        r", (skip the line \(--skip-lines\)), call it missing.*?\(--categorical\)",
        r" or \1",
        message,
    )
    return in_page_words(
        message, controls | dict.fromkeys(("--columns", "--categorical"), "(in the file)")
    )
