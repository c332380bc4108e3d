"""Overview, comparison, evaluation, audit, repair and the glance, on planted models."""

import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from planted import APPROVED, DENIED, approve, loans, meets

from fastanchors_core import FastAnchorsError, RuleBank, TabularExplainer
from fastanchors_core.domains.tabular.conditions import ColumnCondition, read_rule

BANKS = Path(__file__).parent / "banks"
HELD_OUT = loans(400, seed=1)


def stricter(rows):
    return np.where((rows["income"] > 75) & (rows["region"] == "north"), "approve", "deny")


@pytest.fixture(scope="module")
def retrained(data):
    return TabularExplainer(stricter, data)


@pytest.fixture(scope="module")
def deny_only(explainer):
    return explainer.pretrain([DENIED, DENIED | {"debt": 9}])


def kinds(report):
    json.dumps(report.to_dict(), allow_nan=False)
    return [finding.kind for finding in report.findings]


def test_the_overview_counts_what_the_bank_holds(bank, deny_only):
    view = bank.overview()
    assert (view.summary["model"], view.summary["inputs"]) == ("approve", 3000)
    labels = [prototype.label for prototype in bank.prototypes]
    assert dict(view.classes[["label", "prototypes"]].values) == {
        n: labels.count(n) for n in labels
    }
    assert 'income > 60 AND region = "north"' in view.rules["rule"].tolist()
    twins = deny_only.overview()
    assert twins.prototypes["duplicate_of"].tolist() == [pd.NA, 0]
    assert (kinds(twins), twins.findings[0].prototypes) == (["duplicates"], (1,))
    assert abs(np.ptp(twins.prototypes["x"])) == pytest.approx(4 / 14.4, abs=0.01)  # debt's sd


def test_inspecting_needs_no_model_and_no_torch():
    script = (
        "import sys; from fastanchors_core.cli.main import main\n"
        "for path in sys.argv[1:]: assert main(['bank', 'info', '--bank', path]) == 0\n"
        "assert 'torch' not in sys.modules"
    )
    printed = subprocess.check_output(
        [sys.executable, "-c", script, *BANKS.glob("*.bank")], text=True
    )
    assert printed.count("Prototypes") == len([*BANKS.glob("*.bank")]) > 3


def test_an_evaluation_reports_the_savings_that_explain_gives(explainer, bank):
    rows, on = HELD_OUT[20:32], {"neighbourhood": "overwritten"}
    report = explainer.evaluate(bank, rows, searches=12, **on)
    bare, helped = explainer.explain_many(rows, **on), explainer.explain_many(rows, bank, **on)
    refined = explainer.explain_many(rows, bank, reuse=False, **on)
    saved = [a.samples - b.samples for a, b in zip(bare, helped, strict=True)]
    assert report.inputs["saved"].tolist() == saved
    assert report.inputs["prototype"].tolist() == [result.prototype for result in refined]
    assert (
        report.summary["saved"] == report.sizes["saved"].iloc[-1] == pytest.approx(np.mean(saved))
    )
    assert report.sizes["n"].tolist() == [1, 4, 12]
    assert report.sizes["saved"][0] < report.summary["saved"]
    assert (report.summary["covered"], report.badly_served) == (1, ())
    assert report.prototypes["inputs"].sum() == 12
    unused = next(finding for finding in report.findings if finding.kind == "unused")
    assert set(unused.prototypes) == set(range(12)) - {result.prototype for result in refined}
    json.dumps(report.to_dict(), allow_nan=False)


def test_each_report_uses_and_names_a_rules_own_neighbourhood(explainer, retrained, bank):
    rows = HELD_OUT[20:32]
    report, results = explainer.evaluate(bank, rows), explainer.explain_many(rows, bank)
    assert report.inputs["neighbourhood"].tolist() == [one.neighbourhood for one in results]
    assert report.summary["on_real_rows"] == 12
    assert explainer.evaluate(bank, rows, searches=0, neighbourhood="real").summary["covered"] == 1

    assert explainer.audit(bank).summary["stale_real"] == 0
    real = retrained.audit(bank).rules.query("neighbourhood == 'real-rows'")
    assert len(real) == len(bank.real_rules)
    assert (real["stale"] == (real["label"] == "approve")).all()

    assert "real-rows" in explainer.glance(bank, HELD_OUT).rules["neighbourhood"].tolist()
    untrue = tuple(replace(rule, conditions=()) for rule in bank.real_rules)
    glance = explainer.glance(replace(bank, real_rules=untrue), HELD_OUT)
    assert set(glance.rules["neighbourhood"]) == {"overwrite-reference-rows"}

    result = explainer.explain(APPROVED)
    assert explainer.measure(APPROVED, result).precision == result.precision
    assert explainer.measure(APPROVED, result).neighbourhood == "real-rows"
    stressed = explainer.measure(APPROVED, result, neighbourhood="overwritten")
    assert stressed.neighbourhood == "overwrite-reference-rows"


def test_a_borrowed_rule_survives_only_if_it_is_the_right_one(explainer):
    sound = explainer.pretrain([APPROVED])
    wrong = replace(
        sound.prototypes[0], conditions=(ColumnCondition("debt", "<=", 45),), certified=None
    )
    rows = HELD_OUT[(approve(HELD_OUT) == "approve") & (HELD_OUT["debt"] < 40)]
    good = explainer.evaluate(sound, rows, searches=10)
    assert (good.summary["survived"], good.summary["added"]) == (1, 0)
    assert "misleading" not in kinds(good)
    misleading = replace(sound, prototypes=(wrong,), rules=())
    bad = explainer.evaluate(misleading, rows, searches=10, neighbourhood="overwritten")
    assert (bad.summary["survived"], bad.summary["added"]) == (0, 2)
    assert "misleading" in kinds(bad)
    weak = replace(sound, prototypes=(replace(wrong, precision=0.13),))
    assert (kinds(sound.overview()), kinds(weak.overview())) == ([], ["imprecise"])


def test_what_a_bank_does_not_reach_is_found_and_repaired(explainer, deny_only, tmp_path):
    report = explainer.evaluate(deny_only, HELD_OUT, searches=0, neighbourhood="overwritten")
    assert kinds(report)[:3] == ["uncovered", "missing class", "uncovered"]
    assert kinds(report)[-1] in ("duplicates", "unused")
    served = meets(HELD_OUT, deny_only.rules[0].conditions) & (approve(HELD_OUT) == "deny")
    assert set(report.badly_served) == set(np.flatnonzero(~served))
    deny_only.save(tmp_path / "before.bank")
    added = HELD_OUT.iloc[list(report.badly_served[:40])]
    repaired = explainer.repair(deny_only, drop=[1], add=added)
    assert (len(repaired), explainer.bank_mismatch(repaired)) == (41, None)
    assert deny_only.prototypes[1].record not in [
        one.record for one in repaired.prototypes + repaired.rules
    ]
    after = explainer.evaluate(repaired, HELD_OUT, searches=0)
    assert after.summary["left_out"] >= 40
    assert after.summary["covered"] > 0.9 > report.summary["covered"]
    deny_only.save(tmp_path / "after.bank")
    assert (tmp_path / "after.bank").read_bytes() == (tmp_path / "before.bank").read_bytes()
    changes = deny_only.compare(repaired).summary
    assert (changes["only_in_first"], changes["only_in_second"]) == (1, 40)


def test_a_region_without_prototypes_is_found():
    table = pd.DataFrame({"x": np.arange(200.0) + 0.5})
    explainer = TabularExplainer(lambda rows: rows["x"] > 30, table)
    report = explainer.evaluate(explainer.pretrain(table[:60:5]), table[1::10], searches=0)
    assert report.inputs["far"].tolist() == [False] * 6 + [True] * 14
    assert kinds(report)[0] == "remote"


def test_an_audit_finds_just_the_rules_that_retraining_broke(explainer, retrained, bank):
    sound = explainer.audit(bank).summary
    assert (sound["stale_certified"], sound["stale_general"], sound["mismatch"]) == (0, 0, None)
    report = retrained.audit(bank)
    certified = report.rules[report.rules["kind"] == "certified"]
    assert (certified["stale"] == (certified["label"] == "approve")).all()
    assert certified["precision"].iloc[0] == pytest.approx(24 / 39, abs=0.05)
    assert len(report.rules) == len(bank) + len(bank.rules) + len(bank.real_rules)
    json.dumps(report.to_dict(), allow_nan=False)
    refreshed = retrained.refresh(bank)
    assert retrained.audit(refreshed).summary["stale_certified"] == 0
    comparison = bank.compare(refreshed)
    assert comparison.facts.set_index("fact")["differs"]["model_fingerprint"]
    assert 'income > 75 AND region = "north"' in comparison.changes["second_rule"].tolist()


def test_a_glance_counts_its_rules_on_the_held_out_rows(explainer, bank):
    few, full = (explainer.glance(bank, HELD_OUT, max_rules=n) for n in (1, 9))
    assert full.classes[["rules", "uncovered"]].values.tolist() == [[2, 0], [1, 0]]
    assert full.classes["rows_agree"].min() > 0.95
    (deny,) = few.classes[few.classes["label"] == "deny"].to_dict("records")
    inside = meets(HELD_OUT, read_rule(few.rules["conditions"][0]))
    assert deny["rows"] == inside.sum()
    assert deny["uncovered"] == pytest.approx(1 - inside[approve(HELD_OUT) == "deny"].mean())
    json.dumps(full.to_dict(), allow_nan=False)


def test_rules_can_be_less_precise_together_than_each_alone():
    rows = pd.DataFrame(
        {"a": [1] * 90 + [1, 0] * 40 + [0] * 300, "b": [1] * 90 + [0, 1] * 40 + [0] * 300}
    )
    rows["noise"] = np.arange(len(rows)) % 30

    def model(r):
        return (r["a"] + r["b"] == 2) | ((r["a"] + r["b"] == 1) & (r["noise"] > 1))

    explainer = TabularExplainer(model, rows)
    bank = replace(explainer.pretrain(n=30, precision=0.9), real_rules=())
    report = explainer.glance(bank, rows, max_rules=2)
    own = report.rules[report.rules["label"]]["rows_agree"]
    assert report.classes[report.classes["label"]]["rows_agree"].item() < own.min()


def test_bad_requests_are_named(explainer, retrained, bank, deny_only):
    for request, message in [
        (lambda: explainer.evaluate(deny_only, [DENIED]), "in the bank already"),
        (lambda: explainer.evaluate(bank, []), "no inputs"),
        (lambda: explainer.evaluate(bank, HELD_OUT, searches=-1), "at least 0"),
        (lambda: explainer.audit(bank, samples=0), "at least 1"),
        (lambda: explainer.repair(bank, drop=[12]), "numbered 0 to 11"),
        (lambda: explainer.repair(bank, drop=3), "list of prototype numbers"),
        (lambda: explainer.repair(bank, drop=range(12)), "leave no bank"),
        (lambda: retrained.glance(bank, HELD_OUT), "Refresh it first"),
        (lambda: bank.compare("other.bank"), "must be a RuleBank"),
        (lambda: bank.compare(RuleBank.load(BANKS / "format-1-text.bank")), "cannot be compared"),
    ]:
        with pytest.raises(FastAnchorsError, match=message):
            request()
