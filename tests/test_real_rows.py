"""Short rules on real rows: what they say, and the promise behind them."""

import json

import numpy as np
import pandas as pd
import pytest
from planted import APPROVED, Recorder, approve, columns_of, loans, meets, timeless

from fastanchors_core import (
    Borrowed,
    FastAnchorsError,
    RuleBank,
    Step,
    TabularExplainer,
    TextExplainer,
    rows_report,
)
from fastanchors_core.cli.main import main
from fastanchors_core.domains.tabular.real.rows import Count, Split

BOTH = pytest.mark.parametrize("neighbourhood", ["real", "overwritten"])


def drawn(count=4000, seed=0, **columns):
    rng = np.random.default_rng(seed)
    return pd.DataFrame({name: make(rng, count) for name, make in columns.items()})


def uniform(rng, count):
    return rng.random(count).round(4) * 100


def first_flagged(model, rows, **where):
    chosen = rows[np.asarray(model(rows), bool)]
    return chosen.query(where["query"]).iloc[0] if where else chosen.iloc[0]


def test_the_default_is_the_planted_rule_on_real_rows_for_one_model_call(data):
    explainer = TabularExplainer(model := Recorder(approve), data)
    model.batches.clear()
    result = explainer.explain(APPROVED)
    assert str(result) == 'IF region = "north" AND income > 60 THEN the model predicts approve'
    assert (result.status, result.neighbourhood, result.short) == ("certified", "real-rows", None)
    assert (result.rows, len(model.batches)) == (meets(data, result.conditions).sum(), 1)
    assert [step.kind for step in result.steps] == ["add", "add"]
    assert result.steps[-1].rule == result.conditions
    other = explainer.explain(APPROVED, seed=5)
    assert timeless(other) == timeless(result) | {"seed": 5}


def test_a_copy_that_the_model_never_reads_is_never_named():
    rows = drawn(a=uniform, b=uniform)
    rows = rows.assign(both=np.minimum(rows["a"], rows["b"]), copy=rows["a"].round())
    explainer = TabularExplainer(lambda x: (x["a"] > 50) & (x["b"] > 50), rows)
    for _, row in rows[:15].iterrows():
        for rule in [explainer.explain(row), *explainer.short_rules(row)]:
            assert columns_of(rule) <= {"a", "b"}


@BOTH
def test_no_set_is_stretched_over_an_exception(neighbourhood):
    def grades(rng, count):
        return rng.choice([*"ABCDF"], count, p=[0.25, 0.25, 0.25, 0.24, 0.01])

    def model(x):
        return x["grade"].isin(["A", "B"]) | ((x["grade"] == "F") & x["vip"])

    rows = drawn(8000, grade=grades, vip=lambda rng, n: rng.random(n) < 0.5, noise=uniform)
    explainer = TabularExplainer(model, rows)
    exception = explainer.explain(
        {"grade": "F", "vip": True, "noise": 3}, neighbourhood=neighbourhood
    )
    assert columns_of(exception) == {"grade", "vip"}
    usual = explainer.explain({"grade": "A", "vip": True, "noise": 3}, neighbourhood=neighbourhood)
    assert usual.text.startswith('IF grade is "A" or "B" THEN')


@pytest.mark.parametrize("income", [45, 49, 49.95])
def test_no_threshold_is_stretched_to_take_the_input_in(income):
    rows = drawn(8000, income=uniform, vip=lambda rng, n: rng.random(n) < 0.1)
    explainer = TabularExplainer(lambda x: (x["income"] > 50) | x["vip"], rows)
    assert columns_of(explainer.explain({"income": income, "vip": True})) == {"vip"}
    assert explainer.explain({"income": 50.05, "vip": False}).text.startswith("IF income > 50 THEN")


@BOTH
def test_twenty_of_fifty_states_come_out_as_a_set(neighbourhood):
    rows = drawn(
        8000, state=lambda rng, n: [f"S{k:02}" for k in rng.integers(50, size=n)], amount=uniform
    )
    states = [f"S{k:02}" for k in range(0, 40, 2)]

    def model(x):
        return x["state"].isin(states) & (x["amount"] > 50)

    result = TabularExplainer(model, rows).explain(
        first_flagged(model, rows), neighbourhood=neighbourhood
    )
    (state,) = (one for one in result.to_dict()["conditions"] if one["column"] == "state")
    assert (result.status, state["op"]) == ("certified", "in")
    assert set(state["value"]) <= set(states)
    assert result.coverage > 0.85 * model(rows).mean()


@BOTH
def test_the_shorter_of_in_and_not_in_is_used_and_an_order_gives_a_range(neighbourhood):
    def levels(rng, count):
        return pd.Categorical.from_codes(rng.integers(6, size=count), [*"FEDCBA"], ordered=True)

    rows = drawn(grade=levels, shop=lambda rng, n: rng.choice([*"pqrstu", None], n))
    explainer = TabularExplainer(
        lambda x: (x["grade"] >= "C") & (x["shop"] != "p") & x["shop"].notna(), rows
    )
    result = explainer.explain({"grade": "B", "shop": "q"}, neighbourhood=neighbourhood)
    assert result.text.startswith('IF grade is at least "C" AND shop is not "p" THEN')
    others = pd.DataFrame({"grade": ["A"] * 3, "shop": ["new", None, "p"]})
    assert explainer.apply(result, others).meets.tolist() == [True, False, False]


@BOTH
def test_ten_thousand_levels_stay_readable(neighbourhood):
    rows = drawn(
        30_000, shop=lambda rng, n: [f"s{k}" for k in rng.zipf(1.1, n) % 10_000], x=uniform
    )

    def model(x):
        return x["shop"].str[-1].isin([*"1357"])

    result = TabularExplainer(model, rows).explain(
        {"shop": "s3", "x": 5}, neighbourhood=neighbourhood
    )
    assert result.status == "certified"
    assert 3 < len(result.conditions[0].value) <= 30


def smooth(rows):
    return rows.to_numpy() @ (1 / np.arange(1, 7)) > 2.6


def correlated(count, seed):
    rng = np.random.default_rng(seed)
    return (
        pd.DataFrame(rng.normal(size=(count, 6)) + rng.normal(size=(count, 1)))
        .round(2)
        .add_prefix("x")
    )


def test_a_small_table_leads_with_the_best_rung_of_the_ladder():
    rows = correlated(500, 0)
    explainer, row = TabularExplainer(smooth, rows), rows[smooth(rows)].iloc[1]
    result, ladder = explainer.explain(row), explainer.short_rules(row)
    assert (result.status, result.neighbourhood) == ("certified", "overwrite-reference-rows")
    assert result.short == ladder[-1]
    assert result.lead is result.short
    assert "not certified" in str(result)
    assert (
        json.loads(json.dumps(result.to_dict()))["short"]["rows"]
        == meets(rows, result.short.conditions).sum()
    )
    assert np.all(np.diff([len(columns_of(rule)) for rule in ladder]) > 0)
    assert np.all(np.diff([rule.precision_lower for rule in ladder]) > 0)
    alone = explainer.explain(row, neighbourhood="real")
    assert (alone.status, alone.conditions, alone.short) == (
        "unreached",
        result.short.conditions,
        None,
    )
    for page in (result._repr_html_(), rows_report(explainer, row.to_frame().T)):
        assert page.index("Not certified at 95%") < page.index("Certified</b>")


def test_bounds_hold_on_a_population_whose_truth_is_known():
    population, delta, trials, below, certified = correlated(100_000, 0), 0.2, 60, 0, 0
    truth = smooth(population)
    for seed in range(1, trials + 1):
        rows = correlated(1501, seed)
        explainer = TabularExplainer(smooth, rows[1:])
        result = explainer.explain(rows[:1], neighbourhood="real", delta=delta)
        certified += result.status == "certified"
        for rules in ([result], explainer.short_rules(rows[:1], delta=delta)):
            shares = [(truth[meets(population, r.conditions)] == r.label).mean() for r in rules]
            below += any(s < (r.precision_lower or 0) for s, r in zip(shares, rules, strict=True))
    assert certified > trials / 2
    assert below <= delta * trials


@pytest.mark.parametrize(("inflation", "holds"), [(1, True), (3, False)])
def test_the_promise_on_real_rows_would_not_hold_with_three_times_delta(inflation, holds):
    """Its only rule is right on the choosing rows, and on the others with chance just below τ."""
    delta, trials, count, wrong = 0.1, 80, 1000, 0
    rows = pd.DataFrame({"a": np.arange(count) % 2 == 0, "z": np.arange(count)})
    options = {"columns": {"z": {"barred": True}}}
    testing = TabularExplainer(lambda x: x["a"], rows, **options)._domain.real.split.testing
    for seed in range(trials):
        fatal = testing[np.random.default_rng(seed).random(len(testing)) < 0.301]
        explainer = TabularExplainer(lambda x, f=fatal: x["a"] & ~x["z"].isin(f), rows, **options)
        result = explainer.explain(
            {"a": True, "z": -1}, neighbourhood="real", precision=0.7, delta=inflation * delta
        )
        wrong += result.status == "certified"
    assert wrong > 0
    assert (wrong <= delta * trials) == holds


def test_the_testing_rows_have_no_part_in_choosing(data, monkeypatch):
    tested = []
    monkeypatch.setattr(Split, "certify", lambda self, rules, *_: tested.append(rules))
    rows = data.assign(z=data.index)
    options = {"columns": {"z": {"barred": True}}}
    testing = TabularExplainer(approve, rows, **options)._domain.real.split.testing

    def denying(flipped):
        return lambda x: np.where(x["z"].isin(flipped), "deny", approve(x))

    # Both read z, since an id that only one ignores would change which rows count as equal.
    one, other = (TabularExplainer(denying(testing[n::3]), rows, **options) for n in (0, 1))
    for explainer in (one, other):
        explainer.explain(APPROVED | {"z": -1}, neighbourhood="real")
    assert tested[0] == tested[1] != []
    assert one.pretrain(n=4).real_rules == other.pretrain(n=4).real_rules != ()


def test_the_inputs_own_row_is_no_evidence(explainer, data):
    split, table = explainer._domain.real.split, explainer._domain.table
    own = table.row(int(next(n for n in split.testing if approve(data)[n] == "approve")))
    rule = explainer.explain(own).conditions
    rows = int(meets(data, rule).to_numpy()[split.testing].sum())
    assert split.evidence(rule, "approve", own) == Count(rows - 1, rows - 1)
    assert (
        explainer.measure(APPROVED | {"income": 80.5}, rule, neighbourhood="real").samples
        == rows + 1
    )


def test_only_held_out_rows_do_the_testing():
    rows = loans(1000)
    for held_out, count in [(range(900, 1000), 100), (range(100, 1000), 600)]:
        testing = TabularExplainer(approve, rows, held_out=held_out)._domain.real.split.testing
        assert (len(testing), set(testing) <= set(held_out)) == (count, True)
    with pytest.raises(FastAnchorsError, match="positions in data"):
        TabularExplainer(approve, rows, held_out=[12_000])


def test_a_bank_lends_and_answers_on_real_rows(explainer, bank, data, tmp_path):
    bank.save(tmp_path / "a.bank")
    bank = RuleBank.load(tmp_path / "a.bank")
    reused = explainer.explain(APPROVED, bank)
    assert (reused.reused, reused.neighbourhood, reused.model_calls) == (True, "real-rows", 1)
    events = list(explainer.stream(APPROVED, bank, reuse=False))
    kinds = [type(event) for event in events if isinstance(event, Borrowed | Step)]
    assert (kinds[:2], events[-1].conditions) == ([Borrowed, Step], reused.conditions)
    # Under another split, the bank's rules have seen the testing rows.
    shuffled = TabularExplainer(approve, data[::-1], model_id="approve").explain(APPROVED, bank)
    assert (shuffled.neighbourhood, shuffled.borrowed, shuffled.reused) == (
        "real-rows",
        None,
        False,
    )


@pytest.mark.parametrize(
    ("rows", "x"),
    [
        (loans(2), APPROVED),
        (loans(12), APPROVED),
        (pd.concat([loans(900).query("income <= 60"), loans(20)]), APPROVED),
        (loans(), APPROVED | {"region": "moon"}),
        (loans(), APPROVED | {"income": 5000}),
        (loans().assign(debt=np.nan), APPROVED),
    ],
)
def test_hard_tables_and_inputs_still_get_a_rule_with_true_figures(rows, x):
    explainer = TabularExplainer(approve, rows)
    result = explainer.explain(x)
    assert result.status == "certified"
    for rule in [result, explainer.explain(x, neighbourhood="real"), *explainer.short_rules(x)]:
        assert meets(pd.DataFrame([x]), rule.conditions).all()
        assert rule.rows == meets(rows, rule.conditions).sum()


def test_wrong_choices_are_named(explainer):
    for call, message in [
        (lambda: explainer.explain(APPROVED, neighbourhood="near"), "auto, real, overwritten"),
        (
            lambda: explainer.explain(APPROVED, neighbourhood="real", method="vanilla"),
            "as published",
        ),
        (
            lambda: TextExplainer(lambda x: [1] * len(x)).explain("a", neighbourhood="real"),
            "for tables",
        ),
        (
            lambda: explainer.measure(APPROVED, [{"column": "region", "op": "in", "value": []}]),
            "list of categories",
        ),
        (
            lambda: explainer.measure(APPROVED, [{"column": "debt", "op": "in", "value": [1]}]),
            "is for categories",
        ),
    ]:
        with pytest.raises(FastAnchorsError, match=message):
            call()


def test_the_command_and_its_csv_carry_the_short_rule(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    rows = correlated(400, 0)
    rows.to_csv("rows.csv", index=False)
    rows[smooth(rows)][:4].to_csv("some.csv", index=False)
    source = [
        "explain",
        "--data",
        "rows.csv",
        "--inputs",
        "some.csv",
        "--model",
        "test_real_rows:smooth",
    ]
    assert main([*source, "--all", "--jobs", "1", "--out", "rules.csv"]) == 0
    lines = pd.read_csv("rules.csv")
    capsys.readouterr()
    number = int(lines["leads_with_short"].idxmax())
    assert main([*source, "--row", str(number)]) == 0
    assert capsys.readouterr().out.startswith(
        f"{lines['short'][number]}\n\nShort rule Not certified"
    )
    assert main([*source, "--row", "0", "--neighbourhood", "overwritten", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["short"] is None


def test_a_rule_on_overwritten_rows_is_not_stretched_over_the_input_either():
    rows = drawn(5000, income=uniform, age=uniform)

    def model(r):
        return (r["income"] > 40) | (r["age"] > 99.5)

    explainer = TabularExplainer(model, rows)
    for seed in range(3):
        *events, result = explainer.stream({"income": 39.0, "age": 99.9}, seed=seed)
        assert (result.status, columns_of(result)) == ("certified", {"age"})
        assert tuple(event for event in events if isinstance(event, Step)) == result.steps


def test_an_input_between_the_choosing_rows_at_a_threshold_gets_the_rule():
    rows = drawn(income=uniform)
    explainer = TabularExplainer(lambda r: r["income"] > 61.23456, rows)
    for income in (61.2345, 61.2346):
        result = explainer.explain({"income": income}, neighbourhood="real")
        assert result.status == "certified"
        assert result.conditions[0].holds(income)


def test_a_short_rule_that_says_no_more_than_the_base_rate_does_not_lead():
    rows = drawn(state=lambda rng, n: rng.choice(list("abcde"), n), amount=uniform)
    explainer = TabularExplainer(lambda r: r["state"].isin(["a", "b"]) & (r["amount"] > 50), rows)
    assert 'state = "z"' in str(explainer.explain({"state": "z", "amount": 90.0}))


def test_a_run_of_levels_does_not_cross_those_that_never_have_the_label():
    grades = pd.CategoricalDtype(list("ABCDEF"), ordered=True)
    rows = drawn(
        grade=lambda rng, n: rng.choice(list("ABCDEF"), n, p=[0.4, 0.4, 0.06, 0.06, 0.06, 0.02])
    )
    explainer = TabularExplainer(lambda r: r["grade"].isin(list("ABF")), rows.astype(grades))
    (rung,) = explainer.short_rules({"grade": "F"})
    assert rung.rows_agree == 1


@BOTH
def test_a_set_neither_lists_nor_takes_in_one_persons_level(neighbourhood):
    rows = drawn(employer=lambda rng, n: rng.choice([f"E{k}" for k in range(12)], n))
    rows.loc[:11, "employer"] = [f"Sole trader {k}" for k in range(12)]
    liked = [f"E{k}" for k in range(2, 12)]
    explainer = TabularExplainer(lambda r: r["employer"].isin(liked), rows)
    result = explainer.explain({"employer": "E5"}, neighbourhood=neighbourhood)
    assert (result.conditions[0].op, result.rows_agree) == ("in", 1)


def test_no_proxy_is_named_when_the_model_refuses_some_made_up_rows():
    rows = drawn(a=uniform, b=uniform, start=uniform)
    rows = rows.assign(end=rows["start"] + 1, total=(rows["a"] + rows["b"]).round())

    def model(r):
        if (r["end"] < r["start"]).any():
            raise ValueError("It ends before it starts.")
        return r["a"] + r["b"] > 100

    row = first_flagged(model, rows, query="a > 80 and b > 80")
    result = TabularExplainer(model, rows).explain(row, neighbourhood="real")
    assert columns_of(result) <= {"a", "b"}
    assert result.status == "certified"


def test_common_rows_can_be_prototypes_though_they_are_among_the_testing_rows():
    rows = drawn(a=lambda rng, n: rng.geometric(0.6, n), b=lambda rng, n: rng.geometric(0.6, n))
    bank = TabularExplainer(lambda r: r["a"] > 1, rows).pretrain(n=5)
    assert [1, 1] in [prototype.record for prototype in bank.prototypes]
