"""Extras, `fastanchors prepare`, and a machine without a network."""

import os
import re
import subprocess
import sys
import tomllib

import pytest

from fastanchors_core import FastAnchorsError
from fastanchors_core.cli.main import main
from fastanchors_core.support.extras import EXTRAS, install_command
from fastanchors_core.support.files import APP_ROOT
from fastanchors_core.support.threads import Shared


@pytest.mark.parametrize("extra", EXTRAS)
def test_the_offered_command_installs_what_the_extra_does(extra, monkeypatch):
    project = tomllib.loads((APP_ROOT / "pyproject.toml").read_text("utf-8"))["project"]

    def packages(extra):
        for requirement in project["optional-dependencies"][extra]:
            own = re.fullmatch(r"fastanchors\[(\w+)\]", requirement)
            yield from packages(own[1]) if own else [requirement.partition(">")[0]]

    assert install_command(extra) is None
    monkeypatch.setattr("fastanchors_core.support.extras._is_there", lambda module: False)
    assert set(install_command(extra).replace('"', "").split()[2:]) == set(packages(extra))


def test_without_the_hub_prepare_does_the_rest_and_names_what_is_missing(tmp_path, cache_folder):
    offline = {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path), "HF_HUB_CACHE": str(tmp_path)}
    command = [sys.executable, "-m", "fastanchors_core.cli", "prepare", "--only", "text"]
    done = subprocess.run(command, env=os.environ | offline, capture_output=True, encoding="utf-8")
    assert done.returncode == 2
    assert "Random forest…\n  ready" in done.stdout
    assert "DistilBERT…\n  NOT READY" in done.stdout
    assert "could not be downloaded from the Hugging Face hub" in done.stdout
    assert "Not ready: Reviews: DistilBERT;" in done.stderr
    assert any(cache_folder.glob("reviews-rf-*"))


def test_prepare_skips_what_needs_an_extra(monkeypatch, capsys):
    monkeypatch.setattr(
        "fastanchors_core.support.extras._is_there", lambda module: module != "timm"
    )
    monkeypatch.setattr("fastanchors_core.demo.pictures._networks", Shared())  # none is loaded
    assert main(["prepare", "--only", "image"]) == 0
    assert capsys.readouterr().out.count("Install it with: pip install timm") == 4


def test_prepare_refuses_a_cache_that_would_keep_nothing(tmp_path, monkeypatch, capsys):
    (tmp_path / "file").touch()
    monkeypatch.setenv("FASTANCHORS_CACHE", str(tmp_path / "file"))
    assert main(["prepare"]) == 2
    assert "Set FASTANCHORS_CACHE" in capsys.readouterr().err


@pytest.mark.parametrize("fault", ["damaged", "unwritable"])
def test_published_yolo_weights_are_fetched_again_when_the_cache_fails(
    fault, tmp_path, monkeypatch
):
    from fastanchors_core.models.image import yolo

    yolo.import_ultralytics().YOLO("yolov8n-cls.yaml").save(tmp_path / "made.pt")
    weights = (tmp_path / "made.pt").read_bytes()
    monkeypatch.setenv(
        "FASTANCHORS_CACHE", str(tmp_path / ("made.pt" if fault != "damaged" else "c"))
    )
    if fault == "damaged":
        yolo.published_path("yolov8n-cls").parent.mkdir(parents=True)
        yolo.published_path("yolov8n-cls").write_bytes(weights[:1000])
    monkeypatch.setattr(yolo, "_download", lambda path: None)
    with pytest.raises(FastAnchorsError, match="could not be downloaded"):
        yolo.load_yolo("yolov8n-cls")
    monkeypatch.setattr(yolo, "_download", lambda path: path.write_bytes(weights))
    assert len(yolo.load_yolo("yolov8n-cls").labels) == 1000
    if fault == "damaged":
        assert yolo.published_path("yolov8n-cls").read_bytes() == weights
