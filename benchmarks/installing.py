"""Install FastAnchors into a new environment outside the checkout, and use it from there.

Run it in the checkout's own environment: `python -m benchmarks.installing`. With `--lowest`
it takes the oldest release of each dependency that pyproject.toml allows.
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
from benchmarks.using import loans, outcomes

ROOT = Path(__file__).resolve().parent.parent
# Beside a package's name, older pips refuse a git URL that has no host.
_GIT_URL = ROOT.as_uri().replace("file://", "git+file://localhost", 1)
_USING = ROOT / "benchmarks" / "using.py"
_CONFIG = tomllib.loads((ROOT / ".streamlit" / "config.toml").read_text())
_THEME_COLOUR = _CONFIG["theme"]["light"]["primaryColor"]


def main() -> None:
    """Exit with a traceback if anything is amiss."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--git", action="store_true", help="install HEAD by URL, not a wheel")
    which = parser.add_mutually_exclusive_group()
    which.add_argument("--all", action="store_true", help="with the extra [all]")
    which.add_argument("--lowest", action="store_true", help="with the oldest allowed versions")
    arguments = parser.parse_args()
    with TemporaryDirectory() as name:
        folder = Path(name)
        os.chdir(folder)
        os.environ.pop("PYTHONPATH", None)
        os.environ["FASTANCHORS_CACHE"] = str(folder / "cache")
        venv.create(folder / "env", with_pip=not arguments.lowest, symlinks=True)
        python, fastanchors = (folder / "env" / "bin" / name for name in ("python", "fastanchors"))
        source = _GIT_URL if arguments.git else _wheel(folder).as_uri()
        wanted = f"fastanchors{'[all]' if arguments.all else ''} @ {source}"
        if arguments.lowest:
            _install_lowest(python, wanted)
        else:
            _output(python, "-m", "pip", "install", "-q", wanted)
        assert any((folder / "env").glob("lib/*/site-packages/torch")) == arguments.all
        _write_workbook()
        _output(python, "-P", _USING, "files")
        if arguments.lowest:
            _output(python, "-P", _USING, "demo")
        _check_command(fastanchors, has_shipped_bank=not arguments.lowest)
        _check_dashboard(fastanchors, folder / "cache", arguments.all)
        if arguments.lowest:  # last, so that nothing above can lean on Dask
            _install_lowest(python, "--extra", "cluster")
            _output(python, "-P", _USING, "cluster")
    print("The installed FastAnchors works.")


def _output(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def _wheel(folder: Path) -> Path:
    _output(sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "-w", folder, ROOT)
    return next(folder.glob("*.whl"))


def _install_lowest(python: Path, *more: str) -> None:
    """uv lowers only what it is asked for by name, so it is given pyproject.toml as well."""
    options = ("-q", "--no-cache", "--resolution", "lowest-direct", "--only-binary", ":all:")
    uv = (sys.executable, "-m", "uv", "pip", "install", "--python", python, *options)
    _output(*uv, "-r", ROOT / "pyproject.toml", *more)


def _write_workbook() -> None:
    """Written here, since users' environments need nothing that writes Excel files."""
    loans().assign(outcome=outcomes).to_excel("loans.xlsx", index=False)


def _check_command(fastanchors: Path, has_shipped_bank: bool) -> None:
    result = json.loads(_output(fastanchors, "explain", "--demo", "adult", "--row", "7", "--json"))
    assert result["status"] == "certified", result
    assert result["reused"] or not has_shipped_bank, result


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
