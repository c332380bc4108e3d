"""Building, borrowing, reusing and refreshing."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from planted import APPROVED, DENIED, Recorder, approve, loans, meets

from fastanchors_core import FastAnchorsError, RuleBank, TabularExplainer
from fastanchors_core.domains.tabular.conditions import ColumnCondition


def stricter(rows):
    return np.where((rows["income"] > 75) & (rows["region"] == "north"), "approve", "deny")


def test_prototypes_are_real_rows_with_rules_that_they_meet(bank, data):
    prototypes = pd.DataFrame([p.record for p in bank.prototypes], columns=data.columns)
    assert len(prototypes.drop_duplicates().merge(data.drop_duplicates())) == len(bank) == 12
    assert [p.label for p in bank.prototypes] == approve(prototypes).tolist()
    for number, prototype in enumerate(bank.prototypes):
        assert meets(prototypes, prototype.conditions)[number]
        assert prototype.precision >= 0.8


def test_k_means_gives_each_cluster_a_prototype():
    centres = np.repeat([0, 100, 200], [500, 30, 5])
    table = pd.DataFrame({"x": centres + np.random.default_rng(0).random(len(centres))})
    bank = TabularExplainer(lambda rows: rows["x"] > 50, table).pretrain(n=3)
    assert sorted(int(p.record[0]) for p in bank.prototypes) == [0, 100, 200]


def test_a_class_without_a_prototype_still_gets_rules(explainer):
    bank = explainer.pretrain(n=1)
    assert bank.prototypes[0].label == "deny"
    assert (
        explainer.pretrain(pd.DataFrame([DENIED] * 9 + [APPROVED]), n=1).rules[-1].label
        == "approve"
    )


def test_reuse_takes_one_model_call(data):
    model = Recorder(approve)
    explainer = TabularExplainer(model, data)
    bank = explainer.pretrain(n=12)
    model.batches.clear()
    result = explainer.explain(APPROVED, bank)
    assert [len(batch) for batch in model.batches] == [13]  # the row, and 12 probes
    assert (result.status, result.reused, result.samples, result.steps) == (
        "certified",
        True,
        13,
        (),
    )
    assert result.precision_lower >= 0.95
    assert meets(pd.DataFrame([APPROVED]), result.conditions).all()


@pytest.mark.parametrize(
    "options", [{"reuse": False}, {"precision": 0.999}, {"delta": 0.01}, {"max_conditions": 1}]
)
def test_a_certificate_is_reused_only_within_its_terms(explainer, bank, options):
    assert explainer.explain(APPROVED, bank).reused
    result = explainer.explain(APPROVED, bank, **options)
    assert not result.reused
    assert result.samples > 1


def test_fast_retrieves_within_the_class_and_paper_from_any(explainer):
    close_but_denied = APPROVED | {"income": 60}
    far_but_approved = APPROVED | {"income": 99, "debt": 49, "member": False}
    bank = explainer.pretrain([close_but_denied, far_but_approved])
    row = APPROVED | {"income": 62}
    assert explainer.explain(row, bank, reuse=False).prototype == 1
    assert explainer.explain(row, bank, method="paper").prototype == 0


def test_ht_keeps_moves_and_merges_conditions(explainer, data):
    low, _, high = (
        int(q) for q in np.quantile(data["income"], [0.25, 0.5, 0.75], method="inverted_cdf")
    )
    lent = (
        ColumnCondition("member", "==", True),
        ColumnCondition("region", "==", "south"),
        ColumnCondition("income", ">", high),
        ColumnCondition("income", ">", high + 1),
    )
    bank = explainer.pretrain([APPROVED])
    bank = replace(bank, prototypes=(replace(bank.prototypes[0], conditions=lent),))
    result = explainer.explain(APPROVED | {"income": low + 3}, bank, method="paper")
    assert [(match.fate, match.target.value) for match in result.borrowed.matches] == [
        ("kept", True),
        ("moved", "north"),
        ("moved", low),
        ("merged", low),
    ]
    distance = (high - low) / data["income"].std(ddof=0)
    assert result.borrowed.matches[2].distance == pytest.approx(distance)
    assert (result.steps[0].kind, len(result.steps[0].rule)) == ("HT", 3)


def test_a_rule_that_needs_the_inputs_own_value_is_not_stored(data):
    explainer = TabularExplainer(lambda rows: rows["region"] == "west", data)
    assert explainer.explain(APPROVED | {"region": "west"}).status == "certified"
    assert explainer.pretrain([APPROVED | {"region": "west"}]).rules == ()


def test_workers_do_not_change_the_bank(explainer):
    reports = []
    serial = explainer.pretrain(n=40, progress=lambda *report: reports.append(report))
    parallel = explainer.pretrain(n=40, n_jobs=2)
    assert (serial.prototypes, serial.rules) == (parallel.prototypes, parallel.rules)
    assert reports == sorted(reports)
    assert reports[0][0] == 0
    assert reports[-1][0] == reports[-1][1]


@pytest.mark.parametrize(
    ("model", "rows", "model_id", "cause"),
    [
        (stricter, loans(), "approve", "answers differently"),
        (approve, loans(seed=1), "approve", "other reference data"),
        (approve, loans().iloc[:, ::-1], "approve", "other reference data"),
        (approve, loans(), "another", "nothing proves"),
        (approve, loans(), None, "model_id"),
    ],
)
def test_certificates_do_not_carry_over_until_refreshed(bank, model, rows, model_id, cause):
    explainer = TabularExplainer(model, rows, model_id=model_id)
    result = explainer.explain(APPROVED, bank)
    assert (result.status, result.reused) == ("certified", False)
    assert cause in result.notes[-1]
    assert explainer.measure(APPROVED, result.conditions).precision > 0.94

    refreshed = explainer.refresh(bank)
    assert explainer.bank_mismatch(refreshed) is None
    assert cause in explainer.bank_mismatch(bank)
    assert len(refreshed) == len(bank)
    assert explainer.explain(APPROVED, refreshed).reused
    for rule in refreshed.rules:
        row = rows[meets(rows, rule.conditions) & (model(rows) == rule.label)].iloc[0]
        assert explainer.measure(row, rule.conditions).precision > 0.94


def test_the_same_model_id_carries_certificates_over(bank, data, tmp_path):
    bank.save(tmp_path / "loans.bank")
    explainer = TabularExplainer(lambda rows: approve(rows), data, model_id="approve")
    assert explainer.explain(APPROVED, RuleBank.load(tmp_path / "loans.bank")).reused


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (loans().rename(columns={"debt": "age"}), "columns 'debt' that the data lacks.*'age'"),
        (loans().astype({"debt": str}), "another kind of value .* in 'debt'"),
    ],
)
def test_a_bank_for_another_table_is_refused(bank, rows, message):
    explainer = TabularExplainer(approve, rows)
    with pytest.raises(FastAnchorsError, match=f"another table.*{message}"):
        explainer.explain(rows.iloc[0], bank)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n": 0}, "n is 0"),
        ({"inputs": []}, "no inputs"),
        ({"n_jobs": 0}, "n_jobs"),
        ({"delta": 2}, "delta"),
    ],
)
def test_a_bad_build_request_is_refused(explainer, options, message):
    with pytest.raises(FastAnchorsError, match=message):
        explainer.pretrain(**options)
