"""Learning from use: within a batch, and by extending a bank."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from planted import APPROVED, Recorder, approve, loans, timeless

from fastanchors_core import FastAnchorsError, RuleBank, TabularExplainer
from fastanchors_core.bank.build import stake
from fastanchors_core.bank.jobs import Job
from fastanchors_core.bank.runner import BuildRunner
from fastanchors_core.domains.tabular.real.rows import Split
from fastanchors_core.pipeline.learning import Lessons

NEIGHBOURHOODS = ["auto", "overwritten"]


@pytest.mark.parametrize("neighbourhood", NEIGHBOURHOODS)
def test_later_rows_reuse_the_rules_of_earlier_ones_whatever_the_workers(explainer, neighbourhood):
    rows, options = loans(140, seed=1), {"neighbourhood": neighbourhood}
    results = explainer.explain_many(rows, **options)
    assert not any(one.reused for one in results[:64])
    assert np.mean([one.reused for one in results[64:]]) > 0.8
    assert {(one.status, one.prototype) for one in results} == {("certified", None)}
    assert all(c.holds(rows[c.column][n]) for n, one in enumerate(results) for c in one.conditions)
    assert explainer.explain_many(rows, n_jobs=2, **options) == results
    alone = explainer.explain_many(rows[:70], reuse=False, **options)
    assert alone[69] == explainer.explain(rows.iloc[69], reuse=False, **options)


def test_a_learnt_rule_on_overwritten_rows_is_tested_again(explainer):
    results = explainer.explain_many([APPROVED] * 65, neighbourhood="overwritten")
    assert results[64].reused and 60 < results[64].samples < results[0].samples


@pytest.mark.parametrize("stop", [40, 100])
def test_a_resumed_job_has_learnt_what_an_unbroken_one_has(tmp_path, stop):
    table = loans(2300).assign(debt=np.random.default_rng(0).random(2300, dtype=np.float32))
    explainer = TabularExplainer(lambda x: x["debt"] > 0.739, table[:2000], model_id="debt")
    rows = table[2000:]

    def lines(name):
        text = (tmp_path / name).read_text()
        return [json.loads(line) | {"seconds": 0} for line in text.splitlines()]

    def interrupt(done, total):
        if done >= stop:
            raise KeyboardInterrupt

    explainer.explain_many(rows, out=tmp_path / "whole.jsonl")
    with pytest.raises(KeyboardInterrupt):
        explainer.explain_many(rows, out=tmp_path / "cut.jsonl", progress=interrupt)
    assert stop <= len(lines("cut.unfinished.jsonl")) < 300
    explainer.explain_many(rows, out=tmp_path / "cut.jsonl")
    assert lines("cut.jsonl") == lines("whole.jsonl")


def test_neither_a_testing_row_nor_a_failed_test_teaches_a_rule_on_real_rows(
    explainer, data, monkeypatch
):
    def taught(results):
        return [rule for one in results for rule in one._lessons if rule.is_real]

    rows = data[np.array(explainer._domain.only_test(explainer._read_all(data)))][:70]
    results = explainer.explain_many(rows)
    assert not taught(results) and not any(one.reused for one in results)
    passing = explainer.explain_many([APPROVED] * 66, neighbourhood="real")
    monkeypatch.setattr(Split, "certify", lambda *_: None)
    failing = explainer.explain_many([APPROVED] * 66, neighbourhood="real")
    assert taught(failing) == taught(passing) != []


def test_learning_ends_so_that_memory_stays_level(explainer):
    lessons = Lessons(explainer._domain, is_learning=True, has_bank=False)
    (result,) = explainer.explain_many([APPROVED])
    for number in (5, 10**6):
        lessons.take(number, result._lessons)
    assert (lessons.written(5) != "[]", lessons.written(10**6)) == (True, "[]")


@pytest.mark.parametrize("neighbourhood", NEIGHBOURHOODS)
def test_a_bank_grows_from_none_and_serves_what_it_has_learnt(explainer, neighbourhood, tmp_path):
    rows, options = loans(60, seed=1), {"neighbourhood": neighbourhood}
    is_approved = approve(rows) == "approve"
    explainer.extend(None, rows[~is_approved], **options).save(tmp_path / "a.bank")
    first = RuleBank.load(tmp_path / "a.bank")
    assert not explainer.explain(APPROVED, first, **options).reused
    second = explainer.extend(first, rows[is_approved], **options)
    assert all(one.reused for one in explainer.explain_many(rows, second, **options))
    assert set(first.real_rules) <= set(second.real_rules)
    assert second.rules[: len(first.rules)] == first.rules
    assert second.provenance.inputs == 60
    parallel = explainer.extend(first, rows[is_approved], n_jobs=2, **options)
    assert (parallel.rules, parallel.real_rules) == (second.rules, second.real_rules)
    again = explainer.extend(second, rows, **options)
    assert again.provenance.build_samples - second.provenance.build_samples <= 60


def test_no_two_searches_of_a_bank_share_samples_or_a_part_of_delta(explainer, monkeypatch):
    jobs: list[Job] = []
    search = BuildRunner.search

    def record(self, some, advance):
        jobs.extend(job for job in some if job.kind == "certified")
        return search(self, some, advance)

    monkeypatch.setattr(BuildRunner, "search", record)
    bank = None
    for row in (APPROVED, APPROVED | {"income": 5}, APPROVED | {"region": "south"}):
        bank = explainer.extend(bank, [row], neighbourhood="overwritten")
    assert len({job.seed for job in jobs}) == bank.provenance.searches == 3
    assert [job.delta for job in jobs] == pytest.approx([0.025 * stake(n) for n in range(3)])
    assert 0.99 < sum(map(stake, range(10**5))) < 1


def test_a_bank_of_format_1_is_certified_anew_before_it_grows(explainer):
    old = RuleBank.load(Path(__file__).with_name("banks") / "format-1-tabular.bank")
    grown = explainer.extend(old, loans(20, seed=1))
    assert [one.record for one in grown.prototypes[: len(old)]] == [
        one.record for one in old.prototypes
    ]
    assert grown.provenance.refreshes == old.provenance.refreshes + 1 and grown.real_rules


@pytest.mark.parametrize(
    ("other", "options", "message"),
    [
        (lambda data: TabularExplainer(lambda x: x["debt"] > 9, data), {}, "answers differently"),
        (
            lambda data: TabularExplainer(approve, data[:900], model_id="approve"),
            {},
            "other reference",
        ),
        (lambda data: TabularExplainer(approve, data.drop(columns="debt")), {}, "another table"),
        (
            lambda data: TabularExplainer(approve, data, model_id="approve"),
            {"delta": 0.1},
            "δ = 0.05",
        ),
    ],
)
def test_another_model_table_or_goal_is_refused(data, bank, other, options, message):
    with pytest.raises(FastAnchorsError, match=message):
        other(data).extend(bank, loans(5), **options)


def test_no_inputs_are_refused(explainer, bank):
    with pytest.raises(FastAnchorsError, match="no inputs"):
        explainer.extend(bank, [])


def test_a_build_hands_out_banks_that_work_and_grow(explainer):
    banks = []
    whole = explainer.pretrain(n=40, interim=banks.append)
    assert [len(bank) for bank in banks] == [8, 32, 40]
    assert explainer.explain(APPROVED, banks[0]).reused
    assert len(banks[0].rules) < len(banks[1].rules) <= len(whole.rules)
    assert timeless(explainer.explain(APPROVED, whole)) == timeless(
        explainer.explain(APPROVED, explainer.pretrain(n=40))
    )


def test_a_learnt_rule_is_tested_on_other_samples_than_those_that_chose_it(data):
    explainer = TabularExplainer(model := Recorder(approve), data)
    model.batches.clear()
    results = explainer.explain_many([APPROVED] * 65, neighbourhood="overwritten")
    chosen_on, tested_on = (model.batches[n]["debt"].tolist()[:40] for n in (1, -1))
    assert results[64].reused and np.mean(np.equal(chosen_on, tested_on)) < 0.3


def test_testing_rows_change_no_rule_on_real_rows_under_any_id(data):
    rows = data.assign(id=[f"L-{n}" for n in data.index])
    explainer = TabularExplainer(approve, rows)
    is_testing = np.array(explainer._domain.only_test(explainer._read_all(rows)))
    free, testing = rows[~is_testing][:20], rows[is_testing][:60].assign(id="new")
    banks = [explainer.extend(None, some) for some in (free, pd.concat([testing, free]))]
    assert banks[0].real_rules == banks[1].real_rules != ()


def test_the_same_rows_again_store_no_more_of_them(explainer):
    bank = explainer.extend(None, rows := loans(80, seed=2))
    assert len(explainer.extend(explainer.extend(bank, rows), rows)) == len(bank)
