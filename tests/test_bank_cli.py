"""`fastanchors bank` and `fastanchors explain --all`, from a user's files."""

import json

import pandas as pd
import pytest
from planted import approve, loans

from fastanchors_core import FastAnchorsError, RuleBank
from fastanchors_core.bank.build import Build
from fastanchors_core.cli.main import main

OWN = "--data loans.csv --target outcome --model gbt"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("files")


@pytest.fixture
def run(folder, monkeypatch, capsys):
    def run(command, status=0):
        assert main(command.split()) == status, capsys.readouterr().err
        printed = capsys.readouterr()
        return printed.err if status else printed.out

    monkeypatch.chdir(folder)
    if not (folder / "a.bank").exists():
        loans(500).assign(outcome=approve).to_csv("loans.csv", index=False)
        loans(40, seed=1).iloc[:, ::-1].to_csv("new.csv", index=False, sep=";")
        run(f"bank build {OWN} --n 6 --jobs 1 --out a.bank")
    return run


def test_every_report_prints_as_words_and_as_json(run):
    for command, words, key in [
        ("info", "XGBClassifier in a pipeline", "classes"),
        ("info --prototype 2", "Input   income: ", "rule"),
        ("compare --with a.bank", "6 (prototypes with the same class and rule)", "changes"),
        (f"evaluate {OWN} --inputs new.csv --searches 3 --jobs 1", "Evaluations saved", "sizes"),
        (f"audit {OWN} --jobs 1", "Stale: 0 of", "rules"),
        (f"glance {OWN} --inputs new.csv", "predicts approve if any", "classes"),
    ]:
        assert words in run(f"bank {command} --bank a.bank")
        assert key in json.loads(run(f"bank {command} --bank a.bank --json"))


def test_a_repair_writes_a_new_file(run, folder):
    before = (folder / "a.bank").read_bytes()
    repair = f"bank repair {OWN} --bank a.bank --jobs 1 --drop 0 1 --inputs new.csv --add 3"
    assert "would overwrite --bank" in run(f"{repair} --out a.bank", status=2)
    assert "5 prototypes" in run(f"{repair} --out b.bank")
    assert RuleBank.load("b.bank").prototypes[-1].record == loans(40, seed=1).iloc[3].tolist()
    assert (folder / "a.bank").read_bytes() == before


def test_all_rows_are_written_or_printed(run):
    explain = f"explain {OWN} --bank a.bank --inputs new.csv"
    assert "40 explanations" in run(f"{explain} --all --jobs 1 --out all.csv")
    lines = [json.loads(line) for line in run(f"{explain} --all --jobs 1").splitlines()]
    assert pd.read_csv("all.csv")["text"].tolist() == [line["text"] for line in lines]
    assert json.loads(run(f"{explain} --row 7 --json"))["text"] == lines[7]["text"]


def test_mistakes_are_named(run):
    loans(5).drop(columns="debt").to_csv("narrow.csv", index=False)
    for command, message in [
        (f"bank evaluate {OWN} --bank a.bank", "with --inputs"),
        (f"bank glance {OWN} --bank a.bank --inputs narrow.csv", "lacks the columns 'debt'"),
        (f"bank repair {OWN} --bank a.bank --add 5 --out c.bank", "with --inputs"),
        (f"bank repair {OWN} --bank a.bank --inputs loans.csv --add 500 --out c", "--add is 500"),
        ("bank info --bank a.bank --prototype 6", "numbered 0 to 5"),
        ("bank info --bank loans.csv", "not a rule bank"),
        (f"explain {OWN} --all --out loans.csv", "would overwrite --data"),
        (f"explain {OWN} --row 1 --out all.csv", "goes with --all"),
    ]:
        assert message in run(command, status=2)


def test_a_bank_is_started_from_inputs_extended_in_place_and_kept_from_another_model(run, folder):
    loans(3, seed=2).assign(income=5).to_csv("poor.csv", index=False)
    run(f"bank extend {OWN} --inputs poor.csv --jobs 1 --out grown.bank")
    small = RuleBank.load("grown.bank")
    extend = "bank extend --bank grown.bank --inputs new.csv --jobs 1 --out grown.bank"
    assert "Saved grown.bank" in run(f"{extend} {OWN} --neighbourhood overwritten")
    assert len(RuleBank.load("grown.bank").rules) > len(small.rules)
    before = (folder / "grown.bank").read_bytes()
    assert "cannot be extended here" in run(f"{extend} {OWN.replace('gbt', 'rf')}", status=2)
    assert "add --bank grown.bank" in run(f"bank extend {OWN} --out grown.bank", status=2)
    assert (folder / "grown.bank").read_bytes() == before
    assert not list(folder.glob("*.unfinished"))


def test_a_stopped_build_leaves_a_bank_that_can_be_used(run, folder, monkeypatch):
    def stop(*_):
        raise FastAnchorsError("Stopped.")

    with monkeypatch.context() as patch:
        patch.setattr(Build, "certify", stop)
        assert "so-far.bank can be used" in run(f"bank build {OWN} --n 9 --jobs 1 --out b.bank", 2)
    so_far = "b.bank.unfinished/so-far.bank"
    assert json.loads(run(f"explain {OWN} --row 0 --json --bank {so_far}"))["reused"]
    run(f"bank build {OWN} --n 9 --jobs 1 --out b.bank")
    assert not (folder / so_far).parent.exists()
