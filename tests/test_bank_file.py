"""Saving and loading banks."""

import io
import json
import os
import struct
import tracemalloc
import zipfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from planted import APPROVED

from fastanchors_core import FastAnchorsError, RuleBank
from fastanchors_core.bank.file_format import pack, unpack
from fastanchors_core.plots.bank import charts as bank_charts
from fastanchors_core.plots.bank import sections as bank_sections
from fastanchors_core.plots.bank import words as bank_words


@pytest.fixture(scope="module")
def saved(bank, tmp_path_factory):
    path = tmp_path_factory.mktemp("banks") / "loans.bank"
    bank.save(path)
    return path.read_bytes()


def edited(saved, change=lambda manifest: None, embeddings=None):
    with zipfile.ZipFile(io.BytesIO(saved)) as source:
        manifest, array = json.loads(source.read("manifest.json")), source.read("embeddings.npy")
    change(manifest)
    members = {
        "manifest.json": json.dumps(manifest).encode(),
        "embeddings.npy": embeddings or array,
    }
    pack(members, file := io.BytesIO())
    return file


def zipped(members, compression=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(file := io.BytesIO(), "w", compression) as target:
        for name, content in members.items():
            target.writestr(name, content)
    return file


def places_in(value):
    """Every container and key in a JSON value."""
    keys = value.keys() if isinstance(value, dict) else range(len(value))
    for key in keys:
        yield value, key
        if isinstance(value[key], dict | list):
            yield from places_in(value[key])


def test_a_format_1_file_opens_whole_and_is_still_certified(explainer):
    bank = RuleBank.load(Path(__file__).parent / "banks" / "format-1-tabular.bank")
    assert (len(bank), bank.provenance.model_fingerprint) == (12, "id:approve")
    assert "refresh adds them" in explainer.explain(APPROVED, bank).notes[-1]
    result = explainer.explain(APPROVED, bank, neighbourhood="overwritten")
    assert result.reused
    assert result.text == 'IF region = "north" AND income > 60 THEN the model predicts approve'


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda m: m.update(format=3), "newer version.*format 3"),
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


def test_a_file_altered_by_hand_is_refused(saved):
    members = unpack(io.BytesIO(saved))
    members["manifest.json"] = members["manifest.json"].replace(b'"value": 60', b'"value": 50')
    with pytest.raises(FastAnchorsError, match="altered after it was saved"):
        RuleBank.load(zipped(members))


def test_files_that_inflate_are_refused_before_they_do(monkeypatch):
    filler = {"manifest.json": b" " * (40 << 20)}
    lying = bytearray(zipped(filler).getvalue())
    struct.pack_into("<I", lying, lying.rindex(b"PK\x01\x02") + 24, 100)  # its unpacked size
    files = {
        "filler": zipped(filler),
        "CRC": io.BytesIO(lying),
        "another compression": zipped({"manifest.json": "{}"}, zipfile.ZIP_BZIP2),
        "100 files": zipped({"manifest.json": "{}"} | dict.fromkeys(map(str, range(99)), "")),
        "unpacks to over 50 MB": zipped(filler | {"more.npy": filler["manifest.json"]}),
        "manifest.json is missing": zipped({"data.pkl": b"cos\nsystem"}),
    }
    monkeypatch.setattr("fastanchors_core.bank.file_format.MAX_BYTES", 50 << 20)
    tracemalloc.start()
    for cause, file in files.items():
        with pytest.raises(FastAnchorsError, match=cause):
            RuleBank.load(file)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2 << 20


ODD_VALUES = [None, True, -1, 0, 2, 0.5, 10**400, float("nan"), "", "<b>", [], [[]], {}, {"a": 1}]


@pytest.mark.parametrize("domain", ["tabular", "text", "image"])
@settings(max_examples=150)
@given(data=st.data())
def test_whatever_value_is_changed_the_bank_is_refused_or_can_be_inspected(domain, data):
    with (Path(__file__).parent / "banks" / f"format-1-{domain}.bank").open("rb") as file:
        members = unpack(file)
    manifest = json.loads(members["manifest.json"])
    places = list(places_in(manifest))
    container, key = places[data.draw(st.integers(0, len(places) - 1))]
    container[key] = data.draw(st.sampled_from(ODD_VALUES))
    pack(members | {"manifest.json": json.dumps(manifest).encode()}, file := io.BytesIO())
    try:
        bank = RuleBank.load(file)
    except FastAnchorsError:
        return
    view = bank.overview()
    json.dumps([view.to_dict(), bank.compare(bank).to_dict()], allow_nan=False)
    assert bank_words.overview_figures(view) + bank_words.overview_facts(view)
    assert bank_charts.spread_chart(view.prototypes, "column").data
    assert all(bank_sections.prototype_card(bank, number) for number in range(len(bank)))


@given(st.data())
def test_a_damaged_array_header_is_refused_or_harmless(saved, bank, data):
    array = bytearray(unpack(io.BytesIO(saved))["embeddings.npy"])
    array[data.draw(st.integers(0, 80))] = data.draw(st.sampled_from(b"(){}'9-,O\\\n\xff"))
    try:
        assert len(RuleBank.load(edited(saved, embeddings=bytes(array))).embeddings) == len(bank)
    except FastAnchorsError as error:
        assert "damaged" in str(error)
