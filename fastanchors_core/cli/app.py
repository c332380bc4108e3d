"""`fastanchors app`."""

import argparse
import runpy
import sys

from fastanchors_core.locations import APP_ROOT


def start_app(arguments: argparse.Namespace) -> None:
    """Run Streamlit on app.py. It reads the settings and theme that lie beside that file."""
    flags = [f"--server.address={arguments.host}"]
    hosts = dict.fromkeys(["127.0.0.1", "localhost", arguments.host, *arguments.allow_host])
    flags += [f"--server.allowedHosts={host}" for host in hosts]
    if arguments.port is not None:
        flags.append(f"--server.port={arguments.port}")
    if arguments.no_browser:
        flags.append("--server.headless=true")
    sys.argv = ["streamlit", "run", str(APP_ROOT / "app.py"), *flags]
    runpy.run_module("streamlit", run_name="__main__")
