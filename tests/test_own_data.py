"""An analyst's own table and model, through the command."""

import io
import json
import sys

import joblib
import numpy as np
import pandas as pd
import pytest
import skops.io
import xgboost
from planted import approve, loans
from sklearn.compose import make_column_transformer
from sklearn.ensemble import (
    GradientBoostingClassifier,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
    VotingClassifier,
)
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from fastanchors_core import FastAnchorsError
from fastanchors_core.cli.main import main
from fastanchors_core.readers.models.formats import CONVERSION, PickleRefusedError, read_model
from fastanchors_core.readers.table.dictionary import Entry
from fastanchors_core.readers.table.opening import open_table
from fastanchors_core.workspace.plan import Choices, Plan
from fastanchors_core.workspace.tabular import own_table

ROWS = loans(600)
OUTCOMES = approve(ROWS)
NUMBERS = ROWS[["income", "debt"]]
APPROVED = int(((ROWS["income"] > 85) & (ROWS["region"] == "north")).idxmax())
LOANS = "--data loans.csv --target outcome"


def spreadsheet():
    return ROWS.assign(
        loan_no=[f"L-{number:04}" for number in ROWS.index],
        remark=[f"called on day {number} about it" for number in ROWS.index],
        start=pd.Timestamp("2020-01-01") + pd.to_timedelta(ROWS.index * 7 % 400, "D"),
        outcome=OUTCOMES,
    )


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    spreadsheet().to_csv("loans.csv", index=False)

    def run(line, status=0):
        ended, (out, err) = main(line.split()), capsys.readouterr()
        assert ended == status, err
        return (json.loads(out) if "--json" in line and not status else out), err

    return run


def rule(run, flags):
    result, said = run(f"explain {flags} --row {APPROVED} --json")
    return result["label"], {condition["column"] for condition in result["conditions"]}, said


def test_every_kind_of_file_gives_the_same_answer_and_says_what_it_left_out(run, tmp_path):
    table = spreadsheet()
    table.to_excel("a.xlsx", index=False, startrow=2)
    table.to_parquet("a.parquet")
    table.to_json("a.jsonl", orient="records", lines=True, date_format="iso")
    german = table.astype({"debt": float}).to_csv(sep=";", decimal=",", date_format="%d.%m.%Y")
    (tmp_path / "a.csv").write_text("Loans\n" + german, "utf-16")
    expected, said = run(f"explain {LOANS} --model gbt --row {APPROVED}")
    assert "as an id: 'loan_no'" in said
    assert "as free text: 'remark'" in said
    assert "of 120 held-out rows" in said
    for name in ("a.xlsx", "a.parquet", "a.jsonl", "a.csv"):
        out, _ = run(f"explain --data {name} --target outcome --model gbt --row {APPROVED}")
        assert out.splitlines()[:6] == expected.splitlines()[:6]


def test_describe_shows_each_column_and_fails_on_doubt(run, tmp_path):
    (tmp_path / "t.csv").write_text("age,day,y\n-9,01/02/2020,a\n40,03/02/2020,b\n")
    (tmp_path / "d.csv").write_text("column,missing\nage,-9\n")
    out, said = run("describe --data t.csv --target y", status=2)
    assert ("unclear" in out, "--date-order" in said) == (True, True)
    plain, _ = run("describe --data t.csv --target y --columns d.csv --date-order day-first --json")
    assert [(c["type"], c["use"], c["missing"], c["values"]) for c in plain["columns"]] == [
        ("number", "input", 1, "40 to 40"),
        ("date", "input", 0, "2020-02-01 to 2020-02-03"),
        ("category", "target", 0, "a, b"),
    ]


def test_dummies_dictionary_cuts_and_bars_reach_the_rule(run, tmp_path):
    pd.get_dummies(ROWS, dtype=int).assign(outcome=OUTCOMES).to_csv("wide.csv", index=False)
    (tmp_path / "d.csv").write_text("column,label,unit\nincome,Pay,kEUR\n")
    flags = f"--data wide.csv --target outcome --model gbt --row {APPROVED}"
    out, said = run(f"explain {flags} --columns d.csv --cuts income 70 --bar debt")
    assert out.startswith('IF region = "north" AND Pay > 70 kEUR THEN')
    assert ("Barred from rules: 'debt'" in out, "one feature, 'region'" in said) == (True, True)
    assert (
        "Barred from rules: 'region'" in run(f"explain {flags} --bar region --max-samples 500")[0]
    )
    assert 'region = "north"' in run(f"lime {flags}")[0]


def encoded(classifier):
    encoder = make_column_transformer((OneHotEncoder(), ["region"]), remainder="passthrough")
    return make_pipeline(encoder, classifier)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    "classifier",
    [
        RandomForestClassifier(5, n_jobs=64),
        GradientBoostingClassifier(n_estimators=5),
        HistGradientBoostingClassifier(max_iter=5),
        VotingClassifier([("a", DecisionTreeClassifier())], voting="soft"),
        GridSearchCV(DecisionTreeClassifier(), {"max_depth": [2]}, cv=2, scoring="f1"),
        MLPClassifier((4,), max_iter=5),
        xgboost.XGBClassifier(n_estimators=5),
    ],
    ids=lambda classifier: type(classifier).__name__,
)
def test_ordinary_models_open_from_skops_with_the_same_answers(classifier):
    model = encoded(classifier).fit(ROWS, OUTCOMES == "approve")
    opened = read_model(skops.io.dumps(model), "m.skops", allow_pickle=False)
    assert np.allclose(opened.predict_proba(ROWS), model.predict_proba(ROWS))
    assert getattr(opened[-1], "n_jobs", 1) == 1


@pytest.mark.parametrize("name", ["m.json", "m.ubj"])
def test_an_xgboost_file_gets_its_categories_and_the_targets_names(run, name):
    backwards = ROWS.astype({"region": pd.CategoricalDtype(["south", "north", "east"])})
    model = xgboost.XGBClassifier(n_estimators=20, enable_categorical=True)
    model.fit(backwards[backwards.columns[::-1]], OUTCOMES == "deny").save_model(name)
    label, columns, said = rule(run, f"{LOANS} --model {name}")
    assert (label, columns) == ("approve", {"income", "region"})
    assert ("Right on 100%" in said, "only numbers its classes" in said) == (True, True)
    assert rule(run, f"--data loans.csv --model {name} --class-names yes no")[0] == "yes"


def test_a_model_gets_the_columns_as_it_was_fitted_on_them(run):
    """As pandas reads a padded file: " north", and "?" for a category."""
    padded = ROWS.assign(region=" " + ROWS["region"].replace("east", "?"))
    padded.assign(outcome=OUTCOMES).to_csv("padded.csv", index=False)
    joblib.dump(encoded(DecisionTreeClassifier()).fit(padded, OUTCOMES), "padded.pkl")
    dummies = pd.get_dummies(ROWS).rename(columns={"income": "Income"})
    joblib.dump(DecisionTreeClassifier().fit(dummies, OUTCOMES), "dummies.pkl")
    for flags in (
        "--data padded.csv --target outcome --model padded.pkl",
        f"{LOANS} --model dummies.pkl",
    ):
        label, columns, said = rule(run, flags)
        assert (label, columns, "Right on 100%" in said) == ("approve", {"income", "region"}, True)
    NUMBERS.to_csv("numbers.csv", index=False)
    joblib.dump(
        DecisionTreeClassifier().fit(NUMBERS.to_numpy(), NUMBERS["income"] > 60), "bare.pkl"
    )
    assert rule(run, "--data numbers.csv --model bare.pkl")[:2] == (True, {"income"})


def sent_alike(model, content, expected):
    own = own_table(Plan(open_table(content.encode(), "t"), Choices(model=model)))
    return own.explainer.predict(own.inputs) == list(expected)


@pytest.mark.parametrize(
    "cells", [["1", "2", ""], ["1", "2", "2.5"], ["TRUE", "FALSE", ""], ["a", "b", "None"]]
)
def test_dummies_are_made_again_as_pandas_made_them(cells):
    content = ",c,n\n" + "".join(f"{n},{cells[n % 3]},0\n" for n in range(30))
    dummies = pd.get_dummies(pd.read_csv(io.StringIO(content)), columns=["c"], dummy_na=True)
    model = DecisionTreeClassifier().fit(dummies.assign(**{"Unnamed: 0": 0}), np.arange(30) % 3)
    assert sent_alike(model, content, np.arange(30) % 3)


def test_an_encoder_that_has_lost_its_names_still_gets_its_own_spelling():
    content = "c,n\n" + " a,0\n b,0\n ?,0\n" * 10
    first = make_column_transformer(
        (SimpleImputer(strategy="most_frequent"), ["c"]), remainder="passthrough"
    )
    second = make_column_transformer((OneHotEncoder(handle_unknown="ignore"), [0]))
    model = make_pipeline(first, second, DecisionTreeClassifier())
    assert sent_alike(
        model.fit(pd.read_csv(io.StringIO(content)), np.arange(30) % 3), content, np.arange(30) % 3
    )


def test_codes_stay_numbers_an_index_is_no_input_and_more_rows_keep_the_style():
    lines = [f"{n * 7 % 31}\t{n % 3}\t1.000,5\t{n % 3 == 1}" for n in range(30)]
    file = open_table("\n".join(["\tcode\tsum\ty", *lines]).encode(), "t")
    own = own_table(Plan(file, Choices("y", "rf", {"code": Entry("category")})))
    assert own.explainer.explain(own.at([1])).text.startswith("IF code = 1 THEN")
    assert own.read_rows(b"code\tsum\n1\t7.500\n", "more").rows.to_dict("list") == {
        "code": [1],
        "sum": [7500],
    }


def test_a_quantity_needs_a_threshold_or_a_band(run):
    skops.io.dump(LinearRegression().fit(NUMBERS, NUMBERS["income"]), "m.skops")
    assert "--threshold or --band" in run("explain --data loans.csv --model m.skops --row 0", 2)[1]
    assert rule(run, "--data loans.csv --model m.skops --threshold 50.5")[:2] == (
        "above 50.5",
        {"income"},
    )
    ROWS.assign(cost=ROWS["income"] + ROWS["debt"] / 99).to_csv("cost.csv", index=False)
    assert "threshold or a band" in run("explain --data cost.csv --target cost --row 0", 2)[1]
    assert (
        rule(run, "--data cost.csv --target cost --model gbt --band 20 40")[0] == "outside 20 to 40"
    )


def test_a_function_is_loaded_by_its_module(run, tmp_path):
    (tmp_path / "house_rules.py").write_text("def decide(rows):\n    return rows['income'] > 60\n")
    assert rule(run, f"{LOANS} --model house_rules:decide")[:2] == (True, {"income"})
    assert "cannot be imported" in run(f"explain {LOANS} --model house_rules:no --row 0", 2)[1]


def test_the_report_names_rows_by_their_ids(run, tmp_path):
    run(f"report {LOANS} --model gbt --ids L-0003 L-{APPROVED:04} --sensitive region --out r.html")
    page = (tmp_path / "r.html").read_text()
    assert all(part in page for part in ("Row L-0003", "Sensitive columns", "held-out rows"))


def test_mistakes_are_named(run):
    spreadsheet().assign(outcome="deny").to_csv("same.csv", index=False)
    joblib.dump(LogisticRegression().fit(NUMBERS.add_suffix("_2"), OUTCOMES), "other.pkl")
    for line, message in [
        ("explain --data same.csv --target outcome --row 0", "only one class, 'deny'"),
        (f"explain {LOANS} --model other.pkl --row 0", "needs the columns 'income_2'"),
        (f"explain {LOANS} --bar regoin --row 0", "'regoin', but loans.csv has no such column"),
        (f"explain {LOANS} --cuts start 01.07.2020 --row 0", "like 2024-07-01"),
        (f"explain {LOANS} --threshold 3 --row 0", "must be a probability"),
        (f"report {LOANS} --model gbt --ids L-9 --out r.html", "No row has 'L-9' in 'loan_no'"),
        ("explain --demo adult --bar sex --row 0", "--bar goes with --data only"),
        ("app --model other.pkl", "--model needs --data"),
    ]:
        assert message in run(line, status=2)[1]


class Planted:
    """Unpickling it leaves a file."""

    def __reduce__(self):
        return open, ("ran", "w")


def test_an_uploaded_model_runs_no_code_and_reads_no_file(run, tmp_path):
    joblib.dump(Planted(), "model.joblib")
    for name in ("model.joblib", "model.skops"):
        with pytest.raises(PickleRefusedError):
            read_model((tmp_path / "model.joblib").read_bytes(), name, allow_pickle=False)
    assert not (tmp_path / "ran").exists()
    tree = DecisionTreeClassifier().fit(NUMBERS, OUTCOMES)
    joblib.dump(tree, "model.joblib")
    exec(CONVERSION, {})
    assert read_model((tmp_path / "model.skops").read_bytes(), "m", allow_pickle=False).get_depth()
    tree.tree_.children_left[0] = 10**6
    booster = xgboost.XGBClassifier(n_estimators=1).fit(NUMBERS, OUTCOMES == "deny").get_booster()
    crashing = json.loads(booster.save_raw("json"))
    crashing["learner"]["gradient_booster"]["model"]["trees"][0]["parents"][1] = 10**9
    boosted = GradientBoostingClassifier(n_estimators=2).fit(NUMBERS, OUTCOMES)
    second = boosted.estimators_[1, 0]
    second.tree_.feature[0], second.n_features_in_ = 2**30, 2**31
    svm = SVC().fit(NUMBERS, OUTCOMES)
    assert read_model(skops.io.dumps(svm), "m", allow_pickle=False).predict(NUMBERS).size
    svm._n_support[0] = 10**8
    for content, message in [
        (skops.io.dumps(make_pipeline(FunctionTransformer(approve), tree)), "'planted.approve'"),
        (
            skops.io.dumps(make_pipeline(CountVectorizer(input="filename"), LogisticRegression())),
            "paths of files",
        ),
        (skops.io.dumps(tree), "impossible nodes"),
        (json.dumps(crashing).encode(), "damaged|cannot be loaded"),
        (skops.io.dumps(boosted), "impossible nodes"),
        (skops.io.dumps(svm), "impossible nodes"),
        (skops.io.dumps([1]), "not a fitted model"),
        (b'{"a": 1}', "cannot be loaded as an XGBoost"),
        (b"a,b", "no model file that we know"),
    ]:
        with pytest.raises(FastAnchorsError, match=message):
            read_model(content, "m", allow_pickle=False)
