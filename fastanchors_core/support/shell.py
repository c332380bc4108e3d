"""Commands to paste into a shell."""

import os
import re
import shlex

# Between double quotes, PowerShell acts on the first, and Unix shells on the second as well.
_ACTIVE, _ACTIVE_ON_UNIX = re.compile(r'["“”„$`\r\n]|\\$'), re.compile(r"[!\\]")


def quoted(word: str) -> str:
    """One argument. It gets double quotes where those are safe, since cmd.exe knows no others."""
    single = shlex.quote(word)
    is_active = _ACTIVE.search(word) or (os.name != "nt" and _ACTIVE_ON_UNIX.search(word))
    return single if single == word or is_active else f'"{word}"'
