"""Ways to another decision."""

import numpy as np
import pandas as pd
import pytest
from planted import APPROVED, DENIED, approve, loans, meets
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier

from fastanchors_core import FastAnchorsError, TabularExplainer, Thresholded

SOUTH = DENIED | {"region": "south"}


def changes(explainer, row, *label, **options):
    return [way.changes for way in explainer.recourse(row, *label, **options)]


def test_the_smallest_change_is_found_and_lands_in_a_certified_rule(explainer, data):
    (way,) = explainer.recourse(SOUTH)
    assert (way.changes, way.label) == ({"income": 61, "region": "north"}, "approve")
    assert set(approve(data[meets(data, way.rule)])) == {"approve"}
    assert meets(pd.DataFrame([SOUTH | way.changes]), way.rule).all()
    assert "inside the certified rule" in str(way)
    assert sorted(map(tuple, changes(explainer, APPROVED))) == [("income",), ("region",)]


def test_three_columns_are_found_without_scores_and_four_are_not(data):
    def model(x):
        return (x["income"] > 80) & (x["debt"] <= 10) & (x["region"] == "north") & x["member"]

    explainer, row = TabularExplainer(model, data), SOUTH | {"debt": 40}
    assert changes(explainer, row) == [{"income": 81, "debt": 10, "region": "north"}]
    none = explainer.recourse(row | {"member": False})
    assert (none, none.blocked_by) == ([], ())
    assert none.reason.startswith("No change to three columns or fewer")


def test_changes_that_only_work_together_are_found(data):
    def parity(x):
        return (x["member"] == (x["debt"] > 24)) & (x["member"] == (x["income"] > 49))

    row = DENIED | {"member": False}
    found = changes(TabularExplainer(lambda x: parity(x) & x["member"], data), row)
    assert found == [{"income": 50, "debt": 25, "member": True}]


def test_a_narrow_island_gives_way_to_where_the_answer_stays(data):
    explainer = TabularExplainer(lambda x: (x["income"] == 30) | (x["income"] > 39), data)
    assert changes(explainer, DENIED) == [{"income": 40}]


def test_a_value_that_never_goes_with_the_rest_of_the_row_comes_last():
    rng = np.random.default_rng(0)
    jobs = rng.choice(["clerk", "pilot", "baker"], 3000, p=[0.4, 0.4, 0.2])
    rows = pd.DataFrame({"job": jobs, "licence": jobs == "pilot"})
    explainer = TabularExplainer(lambda x: x["job"] != "clerk", rows)
    assert changes(explainer, {"job": "clerk", "licence": False}) == [{"job": "baker"}]


@pytest.mark.parametrize(
    ("columns", "blocked", "words"),
    [
        ({"region": {"change": "never"}}, ("region",), "but region never changes"),
        ({"income": {"change": "down", "label": "Pay"}}, ("income",), "but Pay only goes down"),
        ({"region": {"sensitive": True}}, ("region",), "but region is sensitive"),
        (
            {"income": {"barred": True}, "region": {"change": "never"}},
            ("income", "region"),
            "but income is barred and region never changes",
        ),
    ],
)
def test_the_limit_that_is_in_the_way_is_named(data, columns, blocked, words):
    ways = TabularExplainer(approve, data, columns=columns).recourse(SOUTH)
    assert (ways, ways.blocked_by) == ([], blocked)
    assert words in str(ways)


def test_one_call_can_set_or_lift_a_limit_but_not_free_a_sensitive_column(data):
    columns = {"income": {"change": "never"}, "region": {"sensitive": True}}
    explainer = TabularExplainer(approve, data, columns=columns)
    assert changes(explainer, DENIED, change={"income": None}) == [{"income": 61}]
    assert changes(explainer, APPROVED, change={"income": "up", "region": None}) == []


def test_categories_go_up_by_their_order(data):
    order = {"region": {"change": "up", "order": ["south", "north", "east"]}}
    explainer = TabularExplainer(approve, data, columns=order)
    assert changes(explainer, APPROVED | {"region": "south"}) == [{"region": "north"}]
    assert explainer.recourse(APPROVED | {"region": "east"}).blocked_by == ("region",)


def test_every_kind_of_column_keeps_its_kind():
    rng, count = np.random.default_rng(0), 2000
    rows = pd.DataFrame(
        {
            "id": np.arange(count),
            "whole": rng.integers(10**5, size=count).astype(float),
            "share": rng.random(count).astype(np.float32),
            "coded": np.where(rng.random(count) < 0.1, -9, rng.integers(300, size=count)),
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(900, size=count), "D"),
        }
    ).join(pd.get_dummies(rng.choice(list("abc"), count), prefix="area", dtype=int))

    def model(x):
        late, coded = x["day"] > "2021-06-15", x["coded"] < 20
        return (x["whole"] > 61_234) | (x["share"] > 0.7) | late | coded | (x["area_b"] == 1)

    columns = {"area": {"one_hot": ["area_a", "area_b", "area_c"]}, "coded": {"missing": [-9]}}
    explainer, row = TabularExplainer(model, rows, columns=columns), rows[~model(rows)][:1]
    row, found = row.assign(id=-1, whole=7.0, share=np.float32(0.123)), {}
    for name in (names := ["whole", "share", "coded", "day", "area"]):
        (way,) = explainer.recourse(row, change={n: "never" for n in names if n != name})
        assert model(way.apply(row)).all() and way.apply(row).dtypes.equals(row.dtypes)
        found |= way.changes
    assert found["whole"] % 100 == 0 and 61_234 < found["whole"] < 70_000
    assert 0.7 < found["share"] < 0.73 and len(str(np.float32(found["share"]))) <= 5
    assert type(found["coded"]) is int and 15 <= found["coded"] < 20
    assert "2021-06-15" < found["day"] < "2021-09"
    assert way.data_changes == {"area_a": 0, "area_b": 1, "area_c": 0}


def test_an_extreme_or_a_contrary_change_comes_last_and_is_marked():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({name: rng.integers(1000, size=4000) for name in ("pay", "loan", "cash")})

    def model(x):
        quirk = x["loan"].between(905, 960) & (x["cash"] < 300)
        return (x["pay"] > 995) | (x["loan"] < 750) | quirk

    explainer, row = TabularExplainer(model, rows), {"pay": 900, "loan": 900, "cash": 100}
    plain, extreme = explainer.recourse(row)
    assert (plain.changes["loan"] < 750, plain.cautions) == (True, ())
    assert extreme.cautions == ("Under 1% of the rows have pay above that.",)
    (quirk,) = explainer.recourse(row, change={"loan": "up", "pay": "never"})
    assert "moves the other way with loan" in str(quirk)


def test_the_true_cause_is_given_where_no_way_is_plain_to_see(data):
    order = {"region": {"change": "up", "order": ["west", "south", "north", "east"]}}
    explainer = TabularExplainer(approve, data, columns=order | {"income": {"change": "up"}})
    assert changes(explainer, APPROVED | {"region": "west"}) == [{"region": "north"}]
    assert "income is missing, and so cannot go up" in str(
        explainer.recourse(DENIED | {"income": None})
    )
    keyed = data.assign(sort_key=np.arange(len(data)) // 2)
    none = TabularExplainer(lambda x: x["sort_key"] > 99, keyed).recourse(keyed.iloc[0])
    assert none.blocked_by == ("sort_key",)


def test_a_class_can_be_asked_for(data):
    explainer = TabularExplainer(lambda x: x["income"] // 34, data)
    assert changes(explainer, DENIED) == [{"income": 34}, {"income": 68}]
    assert changes(explainer, DENIED, 2) == [{"income": 68}]
    assert explainer.recourse(DENIED, 0).reason == "The model predicts 0 already."


def test_ways_follow_the_models_own_decision_and_not_its_highest_score():
    rows = loans(1000)[["income", "debt"]]
    gap = rows["debt"] - rows["income"]
    outcomes = gap + np.random.default_rng(0).logistic(0, 10, len(rows)) > 0
    strict = FixedThresholdClassifier(LogisticRegression(), threshold=0.1).fit(rows, outcomes)
    for model in (strict, Thresholded(LinearRegression().fit(rows, gap), -10.5)):
        explainer, some = TabularExplainer(model, rows), rows[:12]
        for (number, own), ways in zip(some.iterrows(), explainer.recourse_many(some), strict=True):
            assert ways
            for way in ways:
                changed = some.loc[[number]].assign(**way.changes)
                assert explainer.predict(changed) == [way.label] != explainer.predict([own])


def test_the_demo_keeps_its_limits_and_every_change_is_needed(adult):
    explainer, rows = adult.explainer, adult.test.rows[:25]
    free = {"workclass", "education", "occupation", "capital_gain", "capital_loss"}
    schooling, found = adult.columns["education"]["order"], explainer.recourse_many(rows)
    assert sum(map(bool, found)) >= 22
    for own, label, ways in zip(
        rows.to_dict("records"), explainer.predict(rows), found, strict=True
    ):
        assert len({frozenset(way.changes) for way in ways}) == len(ways) <= 3
        for way in ways:
            new = own | way.changes
            assert way.changes.keys() <= free | {"hours_per_week"}
            assert schooling.index(new["education"]) >= schooling.index(own["education"])
            assert new["capital_loss"] <= own["capital_loss"]
            lesser = [new | {name: own[name]} for name in way.changes]
            assert explainer.predict([new, *lesser]) == [way.label] + [label] * len(lesser)


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"salary": {"change": "up"}}, "names 'salary', which the data lacks"),
        ({"income": {"change": "more"}}, "one of never, up, down"),
        ({"income": {"sensitive": "no"}}, "True or False"),
        ({"income": {"order": [1, 2]}}, "takes no order"),
        ({"region": {"change": "up"}}, "have no order"),
        ({"region": {"order": ["north", "South", "east"]}}, "lacks 'south'"),
    ],
)
def test_a_wrong_limit_is_named(data, columns, message):
    with pytest.raises(FastAnchorsError, match=message):
        TabularExplainer(approve, data, columns=columns)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"label": "Approve"}, "gives 'deny', 'approve'"),
        ({"change": {"salary": "up"}}, "no column 'salary'"),
        ({"change": {"region": "up"}}, "have no order"),
        ({"change": ["income"]}, "must look like"),
    ],
)
def test_a_wrong_request_is_named(explainer, options, message):
    with pytest.raises(FastAnchorsError, match=message):
        explainer.recourse(DENIED, **options)
