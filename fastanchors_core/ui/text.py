"""Users' text in Streamlit's labels and alerts, all of which are read as Markdown."""

import re

_PUNCTUATION = re.compile(r"[!-/:-@\[-`{-~]")
# After Markdown, Streamlit still finds links, :emoji: and arrows. An invisible joiner parts them.
_PATTERN_STARTS = re.compile(r"(?<=[:@<>-])(?=\S)|(?<=www)(?=\.)")


def literal(text: str) -> str:
    """Markdown that shows exactly this text."""
    parted = _PATTERN_STARTS.sub("\u2060", " ".join(text.split()))
    return _PUNCTUATION.sub(lambda sign: f"\\{sign.group()}", parted)
