"""Set up a virtual environment and start the dashboard. `python run.py test` runs the tests.

Other arguments go to the `fastanchors` command, or after `test` to pytest.
"""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
OLDEST_PYTHON = (3, 11)


def set_up() -> None:
    """Install everything, unless this folder's present requirements are already installed."""
    lists = b"".join((ROOT / name).read_bytes() for name in ("pyproject.toml", "requirements.txt"))
    wanted = hashlib.sha256(os.fsencode(ROOT) + lists).hexdigest()
    stamp = ENVIRONMENT / "installed.txt"
    if PYTHON.exists() and stamp.exists() and stamp.read_text() == wanted:
        return
    print("Installing into .venv. The first time takes a few minutes.", flush=True)
    venv.create(ENVIRONMENT, with_pip=True, symlinks=os.name != "nt")
    if subprocess.call([PYTHON, "-m", "pip", "install", "-q", "-r", "requirements.txt"], cwd=ROOT):
        sys.exit("The installation failed; pip's message is above. Run this again to retry.")
    stamp.write_text(wanted)


def main(arguments: list[str]) -> int:
    """Run the command and return its exit status."""
    if sys.version_info < OLDEST_PYTHON:
        sys.exit(f"FastAnchors needs Python 3.11 or newer, and this is {sys.version.split()[0]}.")
    set_up()
    if arguments[:1] == ["test"]:
        return subprocess.call([PYTHON, "-m", "pytest", *arguments[1:]], cwd=ROOT)
    command = [str(PYTHON), "-m", "fastanchors_core.cli", *arguments]
    if os.name != "nt":
        os.execv(PYTHON, command)  # so that stopping this process stops the server
    return subprocess.call(command)


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(130)
