"""Install FastAnchors into a new environment outside the checkout, and use it from there.

Run it in the checkout's own environment: `python -m benchmarks.installing`.
"""

import argparse
import json
import os
import subprocess
import sys
import tomllib
import venv
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.serving.server import running_server
from benchmarks.serving.visitor import ANSWER, Visitor

ROOT = Path(__file__).resolve().parent.parent
# Beside a package's name, older pips refuse a git URL that has no host.
_GIT_URL = ROOT.as_uri().replace("file://", "git+file://localhost", 1)
_CONFIG = tomllib.loads((ROOT / ".streamlit" / "config.toml").read_text())
_THEME_COLOUR = _CONFIG["theme"]["light"]["primaryColor"]


def main() -> None:
    """Exit with a traceback if anything is amiss."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--git", action="store_true", help="install HEAD by URL, not a wheel")
    parser.add_argument("--all", action="store_true", help="with the extra [all]")
    arguments = parser.parse_args()
    with TemporaryDirectory() as name:
        folder = Path(name)
        os.chdir(folder)
        os.environ.pop("PYTHONPATH", None)
        os.environ["FASTANCHORS_CACHE"] = str(folder / "cache")
        venv.create(folder / "env", with_pip=True)
        programs = folder / "env" / "bin"
        source = _GIT_URL if arguments.git else _wheel(folder).as_uri()
        _output(
            programs / "pip", "install", "-q", f"fastanchors{'[all]' * arguments.all} @ {source}"
        )
        assert ("\ntorch==" in _output(programs / "pip", "freeze")) == arguments.all
        _check_command(programs / "fastanchors")
        _check_dashboard(programs / "fastanchors", folder / "cache", arguments.all)
    print("The installed FastAnchors works.")


def _output(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def _wheel(folder: Path) -> Path:
    _output(sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "-w", folder, ROOT)
    return next(folder.glob("*.whl"))


def _check_command(fastanchors: Path) -> None:
    result = json.loads(_output(fastanchors, "explain", "--demo", "adult", "--row", "7", "--json"))
    assert (result["status"], result["reused"]) == ("certified", True), result


def _check_dashboard(fastanchors: Path, cache: Path, has_extras: bool) -> None:
    with running_server(cache, [str(fastanchors)]) as server:
        for script in sorted((ROOT / "pages").glob("*.py")):
            with Visitor(server.address) as visitor:
                visitor.open(script.stem)
                if script.stem == "tabular" or (script.stem in ("text", "image") and has_extras):
                    assert "Certified" in visitor.wait_for(ANSWER), script.stem
                elif script.stem in ("text", "image"):
                    assert b"pip install torch" in visitor.finish().received, script.stem
                    continue
                elif script.stem == "data":
                    visitor.finish().wait_for_widget("Explain")
                else:
                    visitor.finish().wait_for('class="fa-')
                assert not visitor.alerts, (script.stem, visitor.alerts)
                assert _THEME_COLOUR.encode() in visitor.received


if __name__ == "__main__":
    main()
