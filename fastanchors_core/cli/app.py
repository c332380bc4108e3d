"""`fastanchors app`."""

import argparse
import runpy
import sys
from dataclasses import replace

from fastanchors_core.cli.flags import (
    FILE_FLAGS,
    PICTURE_FLAGS,
    TABLE_FLAGS,
    TEXT_FLAGS,
    refuse_flags,
)
from fastanchors_core.cli.inputs.opening import open_source
from fastanchors_core.explainers.rule_bank import RuleBank
from fastanchors_core.support.files import APP_ROOT
from fastanchors_core.workspace.workspace import SERVED, Workspace, as_flags

_SOURCE_FLAGS = (
    "data",
    "target",
    "model",
    "model_id",
    "timeout",
    "id_column",
    "model_output",
    "encoder",
    *TABLE_FLAGS,
    *FILE_FLAGS,
    *TEXT_FLAGS,
    *PICTURE_FLAGS,
)


def start_app(arguments: argparse.Namespace) -> None:
    """Run Streamlit on app.py. It reads the settings and theme that lie beside that file."""
    SERVED.offer(_own(arguments), arguments.allow_pickle)
    flags = [f"--server.address={arguments.host}"]
    hosts = dict.fromkeys(["127.0.0.1", "localhost", arguments.host, *arguments.allow_host])
    flags += [f"--server.allowedHosts={host}" for host in hosts]
    if arguments.port is not None:
        flags.append(f"--server.port={arguments.port}")
    if arguments.no_browser:
        flags.append("--server.headless=true")
    sys.argv = ["streamlit", "run", str(APP_ROOT / "app.py"), *flags]
    runpy.run_module("streamlit", run_name="__main__")


def _own(arguments: argparse.Namespace) -> Workspace | None:
    """Loaded before the server starts, so that a mistake shows in the terminal."""
    if arguments.data is None:
        refuse_flags(arguments, (*_SOURCE_FLAGS, "bank"), "needs --data")
        return None
    flags = as_flags({name: getattr(arguments, name) for name in _SOURCE_FLAGS})
    bank = RuleBank.load(arguments.bank) if arguments.bank else None
    own = open_source(arguments, reads_all=True)
    if bank is not None:
        own.explainer.bank_mismatch(bank)
    return replace(own, flags=flags, default_bank=lambda progress: bank)
