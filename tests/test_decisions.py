"""Cut-offs, reasons and sensitive columns."""

import csv
import json
import pickle

import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from planted import APPROVED, DENIED, Recorder, approve, loans, meets, timeless
from sklearn.datasets import load_iris
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.svm import LinearSVC

from fastanchors_core import (
    FastAnchorsError,
    LimeExplainer,
    TabularExplainer,
    TextExplainer,
    Thresholded,
    rows_report,
)
from fastanchors_core.cli.main import main
from fastanchors_core.models.scorer import Score

ROWS = loans(2000)[["income", "debt"]]
NOISE = np.random.default_rng(0).logistic(0, 10, len(ROWS))
OUTCOMES = np.where(ROWS["debt"] - ROWS["income"] + NOISE > 0, "late", "fine")
MODEL = LogisticRegression().fit(ROWS, OUTCOMES)
RISK = MODEL.predict_proba(ROWS)[:, 1]
BETWEEN = int(np.argmin(abs(RISK - 0.43)))  # late by the cut-off, and fine by the highest score


def test_a_cut_off_decides_and_everything_follows_it():
    strict = Thresholded(MODEL, 0.35)
    explainer, row = TabularExplainer(strict, ROWS), ROWS.iloc[BETWEEN]
    assert explainer.predict(ROWS) == np.where(RISK > 0.35, "late", "fine").tolist()
    assert np.array_equal(strict.predict_proba(ROWS), MODEL.predict_proba(ROWS))
    weights = LimeExplainer(strict, ROWS).explain(row, samples=200)
    assert (weights.label, weights.score) == ("late", pytest.approx(RISK[BETWEEN]))
    bank = explainer.pretrain(n=2, progress=False)
    again = pickle.loads(pickle.dumps(strict))
    assert TabularExplainer(again, ROWS).bank_mismatch(bank) is None
    assert TabularExplainer(Thresholded(MODEL, 0.350001), ROWS).bank_mismatch(bank)
    assert "with a cut-off of 0.35 for late" in rows_report(explainer, ROWS[:1])


def test_a_named_model_is_another_model_under_another_cut_off():
    first, second = (
        TabularExplainer(Thresholded(MODEL, cut), ROWS, model_id="m") for cut in (0.35, 0.350001)
    )
    assert second.bank_mismatch(first.pretrain(n=1, progress=False))


def test_the_cut_off_can_be_for_any_class_and_the_best_other_takes_the_rest():
    assert (Thresholded(MODEL, 0.9, label="fine").predict(ROWS) == "fine").tolist() == (
        RISK < 0.1
    ).tolist()
    iris = load_iris()
    classifier = LogisticRegression(max_iter=500).fit(iris.data, iris.target)
    booster = xgboost.XGBClassifier(n_estimators=3).fit(iris.data, iris.target)
    for model, scored in ((classifier, classifier), (booster.get_booster(), booster)):
        scores = scored.predict_proba(iris.data)
        wanted = np.where(scores[:, 1] > 0.15, 1, 2 * (scores[:, 2] > scores[:, 0]))
        cut = Thresholded(model, 0.15, label=1)
        assert cut.predict(iris.data).tolist() == wanted.tolist()
        assert cut.leanings(iris.data).argmax(axis=1).tolist() == wanted.tolist()


def test_a_model_behind_a_cut_off_still_gets_its_columns_by_name():
    model = lightgbm.LGBMClassifier(n_estimators=5, verbose=-1).fit(ROWS, OUTCOMES)
    explainer = TabularExplainer(Thresholded(model, 0.3), ROWS[["debt", "income"]])
    late = model.predict_proba(ROWS)[:, 1] > 0.3
    assert explainer.predict(ROWS) == np.where(late, "late", "fine").tolist()
    (way, *_) = explainer.recourse(row := ROWS[late].iloc[[0]])
    assert model.predict_proba(row.assign(**way.changes))[0, 1] <= 0.3


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (MODEL, {"threshold": 35}, "above 0 and below 1"),
        (MODEL, {"threshold": 0}, "above 0 and below 1"),
        (MODEL, {"threshold": 0.3, "label": "Late"}, "classes are 'fine', 'late'"),
        (MODEL, {"band": (0.2, 0.3)}, "band is for a regressor"),
        (LinearSVC().fit(ROWS, OUTCOMES), {"threshold": 0.3}, "LinearSVC gives none"),
        (LinearSVC().fit(ROWS, ROWS["debt"] % 3), {"threshold": 0.3}, "Say which"),
        (LinearRegression().fit(ROWS, RISK), {"threshold": 0.3, "label": 1}, "fitted classifier"),
    ],
)
def test_a_wrong_cut_off_is_named(model, options, message):
    with pytest.raises(FastAnchorsError, match=message):
        Thresholded(model, **options)


def test_a_score_is_borderline_near_its_own_cut_off():
    assert [Score(s, 0.05, "late").is_borderline for s in (0.01, 0.04, 0.07, 0.5)] == [0, 1, 1, 0]


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    rows = ROWS.assign(sex=np.where(ROWS.index % 2, "f", "m"))[:800]
    rows.assign(word=OUTCOMES[:800]).to_csv("words.csv", index=False)
    rows.assign(flag=1 * (OUTCOMES[:800] == "late")).to_csv("flags.csv", index=False)
    (tmp_path / "model.pkl").write_bytes(pickle.dumps(MODEL))
    return lambda line: (main(line.split()), *capsys.readouterr())


def test_the_command_takes_a_cut_off_for_a_saved_or_a_trained_model(run):
    row, late = int(np.argmin(abs(RISK[:800] - 0.43))), (RISK[:800] > 0.35).sum()
    line = f"explain --data words.csv --target word --model model.pkl --row {row} --threshold 0.35"
    _, out, err = run(f"{line} --json")
    assert json.loads(out)["label"] == "late"
    assert f"late for {late} " in err
    assert json.loads(run(f"{line} --threshold-class fine --json")[1])["label"] == "fine"
    assert "classes are 'fine', 'late'" in run(f"{line} --threshold-class soon")[2]
    trained = "explain --data flags.csv --target flag --model gbt --row 0 --threshold"
    assert "It predicts 1 where that score is above 0.1." in run(f"{trained} 0.1")[2]
    assert "above 0 and below 1" in run(f"{trained} 35")[2]


def test_a_batch_has_reasons_and_ways_within_the_limits_of_flags_and_dictionary(run, tmp_path):
    (tmp_path / "some.csv").write_text("income,debt,sex\n10,40,f\n0,49,m\n")
    (tmp_path / "columns.csv").write_text("column,change,sensitive\nIncome,Never,\nsex,,yes\n")
    line = "explain --data words.csv --target word --model model.pkl --inputs some.csv --all"
    line += " --jobs 1 --reasons --recourse --columns columns.csv --change debt down --out out.csv"
    assert run(line)[0] == 0
    first, second = csv.DictReader((tmp_path / "out.csv").read_text().splitlines())
    assert first["recourse"].startswith("Change debt from 40 to ")
    assert "without it" in first["reasons"]
    assert "but income never changes" in second["recourse"]
    assert "'salary'" in run(f"{line} --change salary up")[2]
    assert "one of never, up, down" in run(f"{line} --change sex less")[2]
    assert "both 'down' and 'up'" in run(f"{line} --change debt up")[2]
    assert run(f"{line} --sensitive debt --sensitive sex")[0] == 0
    assert "debt is sensitive" in (tmp_path / "out.csv").read_text()


@pytest.mark.parametrize("neighbourhood", ["real", "overwritten"])
def test_reasons_come_by_what_the_rule_loses_without_each(data, neighbourhood):
    def model(rows):
        return (rows["income"] > 20) & (rows["debt"] <= 9) & rows["member"]

    explainer = TabularExplainer(model, data)
    plain = explainer.explain(APPROVED, neighbourhood=neighbourhood)
    result = explainer.explain(APPROVED, neighbourhood=neighbourhood, reasons=True)
    assert plain.reasons is None
    assert plain.text == result.text
    assert [reason.column for reason in result.reasons] == ["debt", "member", "income"]
    assert [r.loss for r in result.reasons] == pytest.approx([0.8, 0.5, 0.21], abs=0.07)
    assert all(reason.supports for reason in result.reasons)
    if neighbourhood == "real":
        rest = meets(data, result.conditions[1:])
        assert result.reasons[0].precision_without == pytest.approx(model(data)[rest].mean())


@pytest.mark.parametrize("has_scores", [True, False])
def test_a_value_that_helped_only_bounds_the_rule(has_scores):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(
        {"debt": rng.integers(100, size=8000), "seniority": rng.exponential(9, 8000).astype(int)}
    )

    def model(x):
        risk = (x["debt"] - 60 - x["seniority"] - 60 * (x["seniority"] > 21)).to_numpy()
        return np.column_stack([0 * risk, risk]) if has_scores else 1 * (risk > 0)

    explainer = TabularExplainer(model, rows)
    for years, supports in ((20, False), (0, True)):
        result = explainer.explain({"debt": 90, "seniority": years}, reasons=True)
        roles = [(reason.column, reason.supports) for reason in result.reasons]
        assert roles == [("debt", True), ("seniority", supports)]


def test_a_category_that_helped_only_bounds_the_rule():
    rng = np.random.default_rng(0)
    jobs = rng.choice(["temp", "permanent", "official"], 6000, p=[0.75, 0.1, 0.15])
    rows = pd.DataFrame({"debt": rng.integers(100, size=6000), "job": jobs})

    def model(x):
        risk = x["debt"] - 50 - x["job"].map({"temp": 0, "permanent": 15, "official": 90})
        return np.column_stack([0 * risk, risk])

    result = TabularExplainer(model, rows).explain({"debt": 90, "job": "permanent"}, reasons=True)
    assert [(r.column, r.supports) for r in result.reasons] == [("debt", True), ("job", False)]
    assert result.drivers[0].column == "debt"


def test_the_values_that_weigh_most_in_the_row_itself_are_named():
    row = ROWS.iloc[0] * 0 + [30, 400]
    result = TabularExplainer(MODEL, ROWS).explain(row, reasons=True)
    pushes = MODEL.coef_[0] * (row - ROWS.mean())
    (driver,) = result.drivers
    assert (driver.text, driver.share) == (
        "debt = 400",
        pytest.approx(pushes["debt"] / pushes.sum(), abs=0.1),
    )
    assert "push the score most: debt = 400" in result._repr_html_()


def test_a_class_called_none_takes_no_cut_off_unasked():
    model = LogisticRegression().fit(ROWS, np.where(OUTCOMES == "late", "Severe", "None"))
    assert (Thresholded(model, 0.35).predict(ROWS) == "Severe").tolist() == (RISK > 0.35).tolist()


def biased(rows):
    return np.where(rows["income"] > np.where(rows["member"], 58, 60), "approve", "deny")


def test_a_sensitive_column_that_decides_is_named_although_the_rule_does_not(data, tmp_path):
    model = Recorder(biased)
    explainer = TabularExplainer(model, data, columns={"member": {"sensitive": True}})
    rows = [DENIED | {"income": 59, "member": False}, DENIED]
    model.batches.clear()
    close, far = explainer.explain_many(rows)
    assert close.samples + far.samples == sum(map(len, model.batches))
    assert "member" not in close.text
    assert [(r.column, r.value, r.label) for r in close.sensitive] == [("member", True, "approve")]
    assert "only member from False to True makes the model predict approve" in close.notes[0]
    assert close._repr_html_().count("A sensitive column decides") == 1
    assert (far.sensitive, far.notes, far.model_calls) == ((), (), 1)
    explainer.explain_many(rows, out=tmp_path / "out.csv")
    assert pd.read_csv(tmp_path / "out.csv")["sensitive"].fillna("").tolist() == ["member", ""]
    untried = explainer.explain(rows[0], max_samples=1)
    assert (untried.sensitive, untried.samples) == (None, 1)
    assert "were not tried" in untried.notes[0]


def test_many_rows_get_the_reasons_and_ways_of_one(explainer, data):
    asked = {"reasons": True, "recourse": True}
    together = [timeless(result) for result in explainer.explain_many(data[:5], **asked)]
    assert together == [timeless(explainer.explain(data.iloc[n], **asked)) for n in range(5)]
    assert json.loads(json.dumps(together, allow_nan=False)) == together
    assert together[0]["recourse"] == explainer.recourse(data.iloc[0]).to_dict()


def test_the_report_has_reasons_and_ways_that_spare_its_sensitive_columns(data):
    explainer, rows = TabularExplainer(approve, data), pd.DataFrame([APPROVED])
    page = rows_report(explainer, rows, sensitive=["region"])
    ways = page.partition("What would change it")[2].partition("Single changes")[0]
    assert ("income" in ways, "region: " in ways) == (True, False)
    assert "speaks for the decision" in page
    assert "would change" not in rows_report(explainer, rows, recourse=False)


def test_texts_have_neither():
    with pytest.raises(FastAnchorsError, match="for tables"):
        TextExplainer(lambda texts: [0] * len(texts)).explain("a film", recourse=True)
