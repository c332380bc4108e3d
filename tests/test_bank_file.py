"""Saving and loading banks."""

import io
import json
import os
import zipfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from planted import APPROVED

from fastanchors_core import FastAnchorsError, RuleBank


@pytest.fixture(scope="module")
def saved(bank, tmp_path_factory):
    path = tmp_path_factory.mktemp("banks") / "loans.bank"
    bank.save(path)
    return path.read_bytes()


def edited(saved, change=lambda manifest: None, embeddings=None):
    with zipfile.ZipFile(io.BytesIO(saved)) as source:
        manifest, array = json.loads(source.read("manifest.json")), source.read("embeddings.npy")
    change(manifest)
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as target:
        target.writestr("manifest.json", json.dumps(manifest))
        target.writestr("embeddings.npy", embeddings or array)
    return file


def test_a_format_1_file_opens_whole_and_is_still_certified(explainer):
    bank = RuleBank.load(Path(__file__).parent / "banks" / "format-1-tabular.bank")
    assert (len(bank), bank.provenance.model_fingerprint) == (12, "id:approve")
    result = explainer.explain(APPROVED, bank)
    assert result.reused
    assert result.text == 'IF income > 60 AND region = "north" THEN the model predicts approve'


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda m: m.update(format=2), "newer version.*format 2"),
        (lambda m: m["provenance"].update(domain="sound"), "'sound' inputs"),
        (lambda m: m.update(kind="model"), "not a rule bank"),
        (lambda m: m.pop("rules"), "rules is missing"),
        (lambda m: m["prototypes"].pop(), "embeddings do not fit"),
        (lambda m: m["prototypes"][0].update(certified=999), "rule that is not there"),
        (lambda m: m["prototypes"][0].update(record=[1]), "does not fit its columns"),
        (lambda m: m["rules"][0].update(precision_lower=7), "precision_lower is 7"),
        (lambda m: m["rules"][0].update(label=[]), r"label is \[\]"),
        (lambda m: m["rules"][0]["conditions"][0].update(op="~"), "no condition"),
        (
            lambda m: m["rules"][0]["conditions"][0].update(column="debt", value="x"),
            "number column",
        ),
    ],
)
def test_a_changed_manifest_is_refused_with_its_cause(saved, change, message):
    with pytest.raises(FastAnchorsError, match=message):
        RuleBank.load(edited(saved, change))


def test_a_pickled_array_is_never_loaded(saved):
    array = io.BytesIO()
    np.save(array, np.array([{}], dtype=object), allow_pickle=True)
    with pytest.raises(FastAnchorsError, match="damaged"):
        RuleBank.load(edited(saved, embeddings=array.getvalue()))


@given(st.data())
def test_a_cut_off_file_is_refused(saved, data):
    with pytest.raises(FastAnchorsError, match="damaged"):
        RuleBank.load(io.BytesIO(saved[: data.draw(st.integers(0, len(saved) - 1))]))


def test_a_changed_byte_is_refused_or_harmless(saved, bank):
    refused = 0
    for place in range(0, len(saved), 3):
        damaged = saved[:place] + bytes([saved[place] ^ 0x55]) + saved[place + 1 :]
        try:
            assert RuleBank.load(io.BytesIO(damaged)).rules == bank.rules
        except FastAnchorsError:
            refused += 1
    assert refused > len(saved) / 4


def test_paths_that_cannot_be_used_are_named(bank, tmp_path):
    with pytest.raises(FastAnchorsError, match=r"nothing\.bank cannot be read"):
        RuleBank.load(tmp_path / "nothing.bank")
    with pytest.raises(FastAnchorsError, match="could not be saved"):
        bank.save(tmp_path / "nowhere" / "loans.bank")


@pytest.mark.parametrize(
    ("fault", "raised"), [(KeyboardInterrupt, KeyboardInterrupt), (OSError, FastAnchorsError)]
)
def test_an_interrupted_save_leaves_the_old_file_whole(bank, tmp_path, monkeypatch, fault, raised):
    path = tmp_path / "loans.bank"
    path.write_bytes(b"the old bank")

    def interrupt(_):
        raise fault

    monkeypatch.setattr(os, "fsync", interrupt)
    with pytest.raises(raised):
        bank.save(path)
    assert path.read_bytes() == b"the old bank"
    assert list(tmp_path.iterdir()) == [path]
