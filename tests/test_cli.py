"""The `fastanchors` command."""

import json
import subprocess
import sys

import joblib
import pytest
from planted import approve
from sklearn.tree import DecisionTreeClassifier

from fastanchors_core import RuleBank
from fastanchors_core.cli.main import main


@pytest.fixture
def folder(tmp_path, monkeypatch, data):
    monkeypatch.chdir(tmp_path)
    data.head(600).assign(outcome=approve).to_csv("loans.csv", index=False)
    return tmp_path


@pytest.fixture
def run(folder, capsys):
    def run(line):
        status = main(line.split())
        return status, *capsys.readouterr()

    return run


LOANS = "--data loans.csv --target outcome"


@pytest.fixture
def approved_row(data):
    return int(((data["income"] > 75) & (data["region"] == "north")).idxmax())


@pytest.mark.parametrize("model", ["rf", "gbt"])
def test_explain_prints_the_planted_rule_as_json(run, approved_row, model):
    status, out, err = run(f"explain {LOANS} --row {approved_row} --model {model} --json")
    result = json.loads(out)
    assert (status, result["status"], result["label"]) == (0, "certified", "approve")
    assert err.startswith("Note: Right on ")
    assert {condition["column"] for condition in result["conditions"]} == {"income", "region"}


def test_explain_in_words(run, approved_row):
    _, out, _ = run(f"explain {LOANS} --row {approved_row} --method vanilla")
    assert out.startswith("IF ")
    assert "THEN the model predicts approve" in out
    assert "Estimated." in out


def test_a_built_bank_answers_and_refreshes_for_another_model(run, approved_row):
    assert run(f"bank build {LOANS} --n 8 --jobs 1 --out a.bank")[0] == 0
    assert len(RuleBank.load("a.bank")) == 8

    def explained(options):
        return json.loads(run(f"explain {LOANS} --row {approved_row} --json {options}")[1])

    assert explained("--bank a.bank")["model_calls"] == 1
    assert not explained("--bank a.bank --no-reuse")["reused"]
    assert "tested again" in explained("--bank a.bank --model gbt")["notes"][-1]
    assert run(f"bank refresh {LOANS} --model gbt --bank a.bank --jobs 1 --out b.bank")[0] == 0
    assert explained("--bank b.bank --model gbt")["reused"]


def test_codes_stay_as_written(run, folder):
    (folder / "codes.csv").write_text("zip,y\n" + "01234,a\n5678,b\n" * 20)
    assert run("explain --data codes.csv --target y --row 0")[1].startswith('IF zip = "01234" THEN')
    (folder / "codes.csv").write_text("zip,y\n" + "1234,a\n5678,b\n" * 20 + "A5,b\n")
    assert "--categorical" in run("explain --data codes.csv --target y --row 0")[2]
    out = run("explain --data codes.csv --target y --row 0 --categorical zip")[1]
    assert out.startswith('IF zip = "1234" THEN')


def test_a_saved_model_gets_its_own_columns(run, data):
    inputs = data[["debt", "income"]]
    joblib.dump(DecisionTreeClassifier().fit(inputs, inputs["income"] > 49), "tree.joblib")
    result = json.loads(run("explain --data loans.csv --model tree.joblib --row 0 --json")[1])
    assert result["label"] == bool(data["income"][0] > 49)
    assert [condition["column"] for condition in result["conditions"]] == ["income"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("explain --data none.csv --target outcome --row 0", "none.csv cannot be read"),
        ("explain --data loans.csv --target result --row 0", "no such column"),
        ("explain --data loans.csv --row 0", "needs --target"),
        (f"explain {LOANS} --row 600", "numbered 0 to 599"),
        (f"explain {LOANS} --row 0 --precision 95", "precision (τ) is 95"),
        (f"explain {LOANS} --row 0 --delta 0", "delta (δ) is 0"),
        (f"explain {LOANS} --row 0 --method paper", "bank"),
        (f"explain {LOANS} --row 0 --bank loans.csv", "not a rule bank"),
        (f"explain {LOANS} --row 0 --model svm", "neither a file, nor an address"),
        (f"explain {LOANS} --row 0 --model loans.csv", "no model file that we know"),
        (f"bank build {LOANS} --out nowhere/a.bank", "writable folder"),
        (f"bank build {LOANS} --out loans.csv", "would overwrite"),
        (f"bank build {LOANS} --n 0 --out a.bank", "n is 0"),
    ],
)
def test_an_error_is_one_message_and_status_2(run, line, message):
    status, out, err = run(line)
    assert (status, out) == (2, "")
    assert message in err


def test_another_process_gives_the_same_answer(run):
    line = f"explain {LOANS} --row 3 --seed 5 --json"
    command = [sys.executable, "-m", "fastanchors_core.cli", *line.split()]
    theirs = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    assert theirs | {"seconds": 0} == json.loads(run(line)[1]) | {"seconds": 0}


def test_the_demo_explains_with_its_bank(run, adult):
    result = json.loads(run("explain --demo adult --row 0 --json")[1])
    assert result["status"] == "certified"
    assert result["prototype"] is not None


@pytest.fixture
def reviews(folder):
    lines = [f"{a} {b} {c},{b}" for a in ("a", "one") for b in ("good", "bad") for c in "xyz"]
    (folder / "reviews.csv").write_text("\n".join(["review,verdict", *lines * 3]))
    return "--data reviews.csv --text-column review --target verdict"


def test_texts_are_explained_and_banked(run, reviews):
    assert run(f"bank build {reviews} --n 4 --jobs 1 --out t.bank")[0] == 0
    results = [
        json.loads(run(f"explain {reviews} --bank t.bank --no-reuse --json {which}")[1])
        for which in ("--row 0", "--text bad")
    ]
    assert [(r["label"], r["status"]) for r in results] == [
        ("good", "certified"),
        ("bad", "certified"),
    ]
    assert all(result["prototype"] in range(4) for result in results)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("explain --text fine", "no labelled texts"),
        ("explain --data loans.csv --text fine", "--text-column"),
        ("explain --data loans.csv --text-column review --row 0", "no such column"),
        (f"explain {LOANS} --row 0 --mask X", "--mask is for texts"),
        ("explain --row 0", "--data FILE or --demo"),
    ],
)
def test_a_text_error_names_the_flag(run, line, message):
    status, _, err = run(line)
    assert status == 2
    assert message in err


def test_effort_reaches_the_search(run, adult):
    def samples(level):
        line = f"explain --demo adult --row 3 --json --no-reuse --effort {level}"
        line += " --neighbourhood overwritten"
        return json.loads(run(line)[1])["samples"]

    assert samples("low") < samples("high")
