"""Errors, differences and the glance without a bank, on planted segments."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from planted import approve, loans
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier

from fastanchors_core import FastAnchorsError, TabularExplainer, TextExplainer, pandas_query
from fastanchors_core.cli.main import main
from fastanchors_core.support.text_columns import as_text

ROWS = loans(6000, seed=5).assign(branch=np.resize(list("abcdefg"), 6000))
SAID = np.asarray(approve(ROWS))
OTHER = np.where(SAID == "approve", "deny", "approve")
SEGMENT = (ROWS["branch"].isin(["b", "e"]) & ROWS["debt"].between(10, 24)).to_numpy()
CHANCES = np.random.default_rng(0).random(len(ROWS))
OUTCOMES = np.where(np.where(SEGMENT, 0.6, 0.05) > CHANCES, OTHER, SAID)


def overlap(a, b):
    return (a & b).sum() / (a | b).sum()


def retrained(rows):
    return np.where((rows["debt"] > 39) & rows["member"], "deny", approve(rows))


def test_a_segment_is_found_on_a_column_that_the_model_does_not_take(explainer):
    report = explainer.errors(ROWS, OUTCOMES)
    (rule,) = json.loads(json.dumps(report.to_dict(), allow_nan=False))["rules"]
    meets, wrong = ROWS.eval(pandas_query(rule["conditions"])).to_numpy(), OUTCOMES != SAID
    assert overlap(meets, SEGMENT) > 0.9
    assert report.meets[0].tolist() == meets.tolist()
    assert (rule["rows"], rule["errors"]) == (meets.sum(), wrong[meets].sum())
    assert 0.5 < rule["rate_lower"] < rule["rate"] == pytest.approx(wrong[meets].mean())
    assert rule["share"] == pytest.approx(wrong[meets].sum() / wrong.sum())
    assert (rule["true"], rule["predicted"]) == ("approve", "deny")
    assert report.confusion.query("true != predicted")["rows"].sum() == wrong.sum()
    assert 'branch is "b" or "e"' in str(report) and report.notes == ()


def test_the_worst_comes_first_and_findings_hardly_overlap(explainer):
    wide = (ROWS["income"] <= 30).to_numpy()
    rates = np.select([SEGMENT, wide], [0.9, 0.3], 0.02)
    meets = explainer.errors(ROWS, np.where(rates > CHANCES, OTHER, SAID)).meets.to_numpy()
    assert meets.shape[1] == 2
    assert overlap(meets[:, 0], SEGMENT) > 0.9 and overlap(meets[:, 1], wide) > 0.9


@pytest.mark.parametrize("inner", [0.3, 0.7])
def test_a_wide_segment_is_reported_beside_a_worse_one_within_it(explainer, inner):
    wide = (ROWS["income"] > 20).to_numpy() if inner == 0.3 else (ROWS["income"] > 70).to_numpy()
    rates = np.select([wide & (ROWS["debt"] < 20), wide], [inner, 0.3], 0.01)
    outcomes = np.where(rates > CHANCES, OTHER, SAID)
    report = explainer.errors(ROWS, outcomes)
    assert overlap(report.meets.any(axis=1).to_numpy(), wide) > 0.95
    assert report.meets.sum(axis=1).max() == 1
    assert explainer.errors(ROWS[::-1], outcomes[::-1]).rules["rule"].equals(report.rules["rule"])


def test_bounds_share_the_risk_and_rest_on_the_testing_rows(explainer):
    wrong = SEGMENT | (ROWS["income"] > 95)
    report = explainer.errors(ROWS, np.where(wrong, OTHER, SAID), delta=0.01)
    tested = np.log(0.01 / 2) / np.log(report.rules["rate_lower"])  # all of them are errors
    assert report.rules["rate"].tolist() == [1, 1]
    assert tested.tolist() == pytest.approx(tested.round().tolist())
    assert (tested / report.rules["rows"]).between(0.4, 0.6).all()


def test_classes_named_by_other_numbers_are_not_shifted(data):
    explainer = TabularExplainer(lambda x: x["income"] // 34, data, class_names=[1, 2, 3])
    assert explainer.errors(ROWS, ROWS["income"] // 34 + 1).summary["errors"] == 0
    assert explainer.differences(lambda x: x["income"] // 34, ROWS).summary["differing"] == 0


def test_a_gap_changes_no_other_rows_type_for_either_model(data):
    def model(rows):
        return rows["debt"].astype(str).isin(["1", "2"])

    report = TabularExplainer(model, data).differences(
        model, ROWS.assign(debt=ROWS["debt"].replace(9, np.nan))
    )
    assert report.summary["differing"] == 0
    assert report.labels["first"].tolist() == ROWS["debt"].isin([1, 2]).tolist()


def test_errors_at_random_seldom_give_a_finding_although_rules_are_proposed(explainer, monkeypatch):
    monkeypatch.setattr("fastanchors_core.inspection.segments.search._WORTH_A_TEST", -np.inf)
    rng, rows = np.random.default_rng(0), ROWS[:300]
    flips = [np.where(rng.random(300) < 0.2, OTHER[:300], SAID[:300]) for _ in range(40)]
    assert sum(len(explainer.errors(rows, one, max_rules=2).rules) > 0 for one in flips) <= 2


def test_columns_that_give_the_answer_away_or_are_barred_are_left_out(data):
    explainer = TabularExplainer(approve, data, columns={"debt": {"barred": True}})
    rows = ROWS.assign(truth=OUTCOMES, ok=OUTCOMES == SAID, case_id=np.argsort(SEGMENT).argsort())
    report = explainer.errors(rows, rows["truth"])
    assert report.rules["rule"].tolist() == ['branch is "b" or "e"']
    assert "'truth', 'ok'" in report.notes[0] and "'case_id'" in report.notes[1]


def test_gaps_dates_and_one_hot_groups_are_segments_too():
    rng = np.random.default_rng(0)
    rows = pd.get_dummies(pd.DataFrame({"area": rng.choice(list("abc"), 4000)}), dtype=int)
    rows["age"] = np.where(rng.random(4000) < 0.3, -9, rng.integers(60, size=4000))
    columns = {"area": {"one_hot": ["area_a", "area_b", "area_c"]}, "age": {"missing": [-9]}}
    explainer = TabularExplainer(lambda x: x["age"] == -9, rows[:500], columns=columns)
    rows["day"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(366, size=4000), "D")
    wrong = (rows["age"] == -9) & (rows["area_b"] == 1) & (rows["day"] > "2024-06-30")
    rows["day"] = as_text(rows["day"])
    (phrases,) = explainer.errors(rows, (rows["age"] == -9) ^ wrong).rules["phrases"]
    age, area, day = sorted(phrases)
    assert (age, area) == ("age is missing", 'area = "b"')
    assert "day is after 2024-06-27" <= day <= "day is after 2024-07-03"


def test_rows_in_other_dtypes_get_the_same_answers(explainer):
    rows = ROWS.astype({"income": float, "region": "category", "member": object})
    assert explainer.errors(rows, OUTCOMES).to_dict() == explainer.errors(ROWS, OUTCOMES).to_dict()


def test_no_errors_and_reference_rows_are_said_plainly(explainer, data):
    assert "Nothing found: there are no errors" in str(explainer.errors(ROWS, SAID))
    spelt = np.char.upper(np.asarray(approve(data), str))
    report = explainer.errors(data, spelt)
    assert report.summary["errors"] == 0 and "trained on them" in report.notes[0]


@pytest.mark.parametrize(
    ("outcomes", "message"),
    [
        (OUTCOMES[1:], "6,000 rows, but 5,999 outcomes"),
        (pd.Series(OUTCOMES).mask(ROWS.index == 7), "missing, first at position 7"),
        (1 * (OUTCOMES == "approve"), "have .*, but the model's classes are 'deny', 'approve'"),
        (pd.Series(OUTCOMES)[::-1], "in another order"),
        ("default", "one class per row"),
    ],
)
def test_wrong_outcomes_are_named(explainer, outcomes, message):
    with pytest.raises(FastAnchorsError, match=message):
        explainer.errors(ROWS, outcomes)


def test_a_change_has_its_segment_its_direction_and_its_winner(explainer, data, bank):
    changed = retrained(ROWS) != SAID
    for other in (retrained, TabularExplainer(retrained, data), retrained(ROWS)):
        report = explainer.differences(other, ROWS, retrained(ROWS))
        (rule,) = report.to_dict()["rules"]
        assert report.meets[0][changed].all() and rule["rate"] == 1
        assert (rule["first"], rule["second"], rule["better"]) == ("approve", "deny", "second")
    assert explainer.differences(retrained, ROWS).rules["better"].isna().all()
    by_coin = np.where(CHANCES < 0.5, SAID, OTHER)
    assert explainer.differences(retrained, ROWS, by_coin).rules["better"].isna().all()
    audit = TabularExplainer(retrained, data).audit(bank, samples=20, old_model=approve)
    assert audit.to_dict()["differences"]["rules"][0]["second"] == "deny"


def test_another_model_needs_the_same_classes_and_columns_that_the_rows_have(explainer):
    rows = ROWS.assign(extra=ROWS["debt"] * 2)
    wider = DecisionTreeClassifier(max_depth=1).fit(rows[["extra", "income"]], SAID)
    assert explainer.differences(wider, rows).summary["differing"] > 0
    with pytest.raises(FastAnchorsError, match=r"other model.*needs the columns 'extra'"):
        explainer.differences(wider, ROWS)
    with pytest.raises(FastAnchorsError, match="other model has 0, 1"):
        explainer.differences(LogisticRegression().fit(ROWS[["debt"]], 1 * SEGMENT), ROWS)


def test_a_glance_needs_no_bank_and_flags_a_column_that_decides_alone(explainer, data):
    plain = explainer.glance(rows=ROWS)
    assert plain.leaks.empty and plain.rules["certified"].all()
    assert (plain.classes["uncovered"] < 0.05).all()
    leaky = TabularExplainer(lambda x: (x["debt"] > 39) | (x["income"] > 98), data).glance(
        rows=ROWS
    )
    assert leaky.leaks[["label", "rule"]].to_numpy().tolist() == [[True, "debt > 39"]]
    assert "Possible leak: debt &gt; 39" in leaky.to_html()


def test_a_class_without_a_certified_rule_gets_one_with_its_own_bound():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"x": rng.random(4000), "salt": rng.random(4000)})
    explainer = TabularExplainer(lambda r: (r["x"] > 0.7) & (r["salt"] * 1e6 % 1 < 0.85), rows)
    first = explainer.glance(rows=rows).rules.query("label == True").iloc[0]
    assert not first["certified"] and 0.7 <= first["precision_lower"] < 0.88


def test_a_shortcut_shows_up_across_a_corpus():
    rng, words = np.random.default_rng(0), [f"w{n}" for n in range(80)]
    from_agency, is_business = rng.random(1200) < 0.2, rng.random(1200) < 0.1
    texts = [" ".join(rng.choice(words, 12)) + " (Reuters)" * on for on in from_agency.tolist()]
    explainer = TextExplainer(
        lambda some: ["business" if "Reuters" in t else "other" for t in some]
    )
    outcomes = np.where(is_business, "business", "other")
    first = explainer.errors(texts, outcomes).to_dict()["rules"][0]
    assert first["conditions"] == [{"word": "reuters", "op": "contains"}]
    changes = explainer.differences(lambda some: ["other"] * len(some), texts)
    assert changes.meets[0].tolist() == from_agency.tolist()
    glance = explainer.glance(texts)
    assert glance.leaks["rule"].tolist() == ['the text contains "reuters"']
    assert (glance.classes["uncovered"] == 0).all()


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    rows = ROWS[["income", "debt", "branch"]].rename(columns={"branch": "<i>branch"})
    said = np.where(rows["income"] > 60, "approve", "deny")
    flipped = np.where(said == "deny", "approve", "deny")
    rows["y"] = pd.Series(np.where(SEGMENT, flipped, said)).mask(rows.index < 3)
    rows.to_csv("loans.csv", index=False)
    for name, cut in (("old", 60), ("new", 50)):
        labels = np.where(rows["income"] > cut, "approve", "deny")
        model = DecisionTreeClassifier().fit(rows[["income", "debt"]], labels)
        (tmp_path / f"{name}.pkl").write_bytes(pickle.dumps(model))
    return lambda line: (main(f"{line} --data loans.csv --target y".split()), *capsys.readouterr())


def test_the_commands_print_json_and_a_page(run, tmp_path):
    report = json.loads(run("errors --model old.pkl --json --out errors.html")[1])
    assert (report["rules"][0]["rate"], report["summary"]["rows"]) == (1, 5997)
    assert "lack of a true outcome: 3 rows" in report["notes"][0]
    page = (tmp_path / "errors.html").read_text()
    assert "&lt;i&gt;branch is" in page and "http" not in page
    changes = run("differences --model old.pkl --other-model new.pkl")[1]
    assert "Where 50 < income <= 60" in changes and "the second new.pkl" in changes
    assert "Possible leak: income > 60" in run("glance --model old.pkl")[1]
    assert "overwrite --other-model" in run("differences --other-model new.pkl --out new.pkl")[2]
    assert run("bank build --model old.pkl --n 2 --jobs 1 --out a.bank")[0] == 0
    audit = run("bank audit --model new.pkl --old-model old.pkl --bank a.bank --jobs 1")[1]
    assert audit.index("50 < income <= 60") < audit.index("Stale:")


def test_a_model_trained_here_is_judged_on_held_out_rows_or_with_a_warning(run):
    held_out = json.loads(run("errors --model gbt --json")[1])
    assert held_out["summary"]["rows"] == 1199
    assert not any("trained" in note for note in held_out["notes"])
    assert "rows that the model was trained on" in run("errors --model gbt --inputs loans.csv")[1]
