"""Every label that we report is the saved model's own on the frame that it was trained on."""

import datetime
import io
import pickle
from decimal import Decimal
from functools import cache

import catboost
import joblib
import lightgbm
import numpy as np
import pandas as pd
import pytest
import skops.io
import xgboost
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, OrdinalEncoder
from sklearn.tree import DecisionTreeClassifier

from fastanchors_core import FastAnchorsError
from fastanchors_core.readers.models.formats import read_model
from fastanchors_core.readers.table.dictionary import Entry
from fastanchors_core.readers.table.opening import open_table
from fastanchors_core.support.text_columns import as_text
from fastanchors_core.workspace.columns import rows_with_ids
from fastanchors_core.workspace.plan import Choices, Plan
from fastanchors_core.workspace.tabular import own_table

TEXTS, NUMBERS = ["job", "city", "zip", "plan"], ["monthly income", "debt"]


def applicants(count=900):
    draw = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "monthly income": draw.integers(10, 90, count),
            "debt": np.where(draw.random(count) < 0.15, np.nan, draw.normal(size=count).round(2)),
            "job": draw.choice([" clerk", " nurse", " ?", "cook "], count),
            "city": draw.choice(["Aalen", "Bonn", "Celle", "München", "Zürich"], count),
            "zip": draw.choice(["010", "10", "020", "7"], count),
            "plan": draw.choice(np.array(["basic", "gold", np.nan], dtype=object), count),
            "start": pd.Timestamp("2020-01-01") + pd.to_timedelta(draw.integers(0, 99, count), "D"),
        }
    ).assign(plan=lambda rows: as_text(rows["plan"]))
    votes = [
        frame["monthly income"] > 50,
        frame["debt"].isna() | (frame["debt"] > 0.5),
        frame["job"].isin([" ?", "cook "]),
        frame["city"].isin(["München", "Bonn"]),
        frame["zip"].isin(["010", "7"]),
        frame["plan"].isna(),
        frame["start"].dt.day > 15,
    ]
    return frame, (sum(votes) > 3).astype(int).to_numpy()


FRAME, OUTCOMES = applicants()
UNDATED = FRAME.drop(columns="start")
AS_CATEGORIES = UNDATED.astype(dict.fromkeys(TEXTS, "category"))
FILLED = UNDATED.fillna({"plan": "nan"})


def day_of_month(dates):
    return dates["start"].dt.day.to_frame()


def encoded(encoder, estimator, *more):
    numbers = SimpleImputer(strategy="constant", fill_value=9), NUMBERS
    return make_pipeline(make_column_transformer((encoder, TEXTS), numbers, *more), estimator)


def passing(estimator):
    first = make_column_transformer(("passthrough", TEXTS), remainder="passthrough")
    return make_pipeline(first.set_output(transform="pandas"), estimator)


def xgb():
    return xgboost.XGBClassifier(n_estimators=30, enable_categorical=True, n_jobs=1)


def lgb():
    return lightgbm.LGBMClassifier(n_estimators=30, verbose=-1, n_jobs=1, min_data_per_group=5)


def cat(places):
    return catboost.CatBoostClassifier(
        60, cat_features=places, verbose=0, thread_count=1, allow_writing_files=False
    )


def forest():
    return RandomForestClassifier(10, random_state=0)


def one_hot():
    return OneHotEncoder(handle_unknown="ignore")


PICKLES, SKOPS, NATIVE = ["joblib", "pickle"], ["skops"], ["json", "ubj"]
DATED = FunctionTransformer(day_of_month), ["start"]
IMPUTED = make_pipeline(SimpleImputer(strategy="constant"), OrdinalEncoder())
MODELS = {
    "one-hot forest": (lambda: encoded(one_hot(), forest()), UNDATED, PICKLES + SKOPS),
    "dates": (lambda: encoded(one_hot(), forest(), DATED), FRAME, PICKLES),
    "imputed": (lambda: encoded(IMPUTED, DecisionTreeClassifier()), UNDATED, PICKLES + SKOPS),
    "dummies": (forest, pd.get_dummies(UNDATED, dummy_na=True), PICKLES + SKOPS),
    "histograms": (lambda: HistGradientBoostingClassifier(max_iter=20), AS_CATEGORIES, PICKLES),
    "xgboost": (xgb, AS_CATEGORIES, PICKLES + SKOPS + NATIVE),
    "xgboost in a pipeline": (lambda: passing(xgb()), AS_CATEGORIES, PICKLES + SKOPS),
    "xgboost in a search": (
        lambda: GridSearchCV(xgb(), {"max_depth": [5]}, cv=2),
        AS_CATEGORIES,
        PICKLES,
    ),
    "lightgbm": (lgb, AS_CATEGORIES, [*PICKLES, *SKOPS, "txt"]),
    "lightgbm in a pipeline": (lambda: passing(lgb()), AS_CATEGORIES, PICKLES),
    "catboost": (lambda: cat(TEXTS), FILLED, [*PICKLES, "cbm"]),
}


@cache
def fitted(kind):
    make, frame, _ = MODELS[kind]
    return make().fit(frame, OUTCOMES)


def reloaded(model, form, folder):
    path = folder / f"model.{form}"
    savers = {
        "joblib": joblib.dump,
        "pickle": lambda model, path: path.write_bytes(pickle.dumps(model)),
        "skops": skops.io.dump,
        "txt": lambda model, path: model.booster_.save_model(path),
    }
    savers.get(form, lambda model, path: model.save_model(path))(model, path)
    return read_model(path.read_bytes(), path.name, allow_pickle=True)


def saved(frame, form):
    file = io.BytesIO()
    {"csv": frame.to_csv, "xlsx": frame.to_excel, "parquet": frame.to_parquet}[form](
        file, index=False
    )
    return file.getvalue()


@cache
def shuffled(form):
    return saved(FRAME[["zip", "debt", "start", "plan", "city", "monthly income", "job"]], form)


def loaded(model, content, **choices):
    return own_table(Plan(open_table(content, "rows"), Choices(model=model, **choices)))


def assert_same_labels(own, expected):
    expected = np.ravel(expected).tolist()
    assert len(set(expected)) > 1
    assert own.explainer.predict(own.inputs) == expected
    reference = own.explainer.matching_rows(())
    assert reference.tolist() == [expected[row] for row in reference.index]


@pytest.mark.parametrize(
    ("kind", "form"), [(kind, form) for kind in MODELS for form in MODELS[kind][2]]
)
def test_a_saved_model_gives_its_own_labels_on_every_kind_of_file(kind, form, tmp_path):
    model, expected = reloaded(fitted(kind), form, tmp_path), fitted(kind).predict(MODELS[kind][1])
    for file in ("csv", "xlsx", "parquet"):
        own = loaded(model, shuffled(file))
        assert_same_labels(own, expected)
        more = own.read_rows(shuffled("csv").replace(b"zip", b"ZIP"), "more.csv", None)
        assert own.explainer.predict(more.rows) == np.ravel(expected).tolist()


@pytest.mark.parametrize("file", ["csv", "xlsx", "parquet"])
def test_boosters_are_matched_by_name_and_arrays_by_place(file):
    for kind, booster in [("lightgbm", "booster_"), ("xgboost", "_Booster")]:
        own = loaded(getattr(fitted(kind), booster), shuffled(file), threshold=0.3)
        assert_same_labels(own, fitted(kind).predict_proba(AS_CATEGORIES)[:, 1] > 0.3)
    model = cat([2, 3, 4, 5]).fit(FILLED.to_numpy(), OUTCOMES)
    own = loaded(model, saved(UNDATED, file))
    assert_same_labels(own, model.predict(FILLED.to_numpy()))
    assert "in the file's order" in own.warnings[-1]


@pytest.mark.parametrize("file", ["csv", "xlsx", "parquet"])
def test_a_model_behind_a_function_gets_the_spelling_that_it_knows(file):
    model = fitted("dates")
    own = loaded(lambda rows: model.predict(rows), shuffled(file))
    assert_same_labels(own, model.predict(FRAME))
    assert set(own.inputs["job"]) == {"clerk", "nurse", "?", "cook"}


def test_a_model_behind_a_function_gets_a_parquet_files_gaps_as_it_read_them():
    frame = pd.read_parquet(io.BytesIO(UNDATED.to_parquet()))
    model = encoded(one_hot(), forest()).fit(frame, OUTCOMES)
    own = loaded(lambda rows: model.predict(rows), saved(frame, "parquet"))
    assert_same_labels(own, model.predict(frame))


def test_a_function_written_for_tidied_values_gets_those():
    def tidy(rows):
        return (rows["job"] == "clerk") | rows["job"].isna()

    assert_same_labels(loaded(tidy, shuffled("csv")), FRAME["job"].isin([" clerk", " ?"]))


@pytest.mark.parametrize("file", ["csv", "parquet"])
@pytest.mark.parametrize("wrap", [lambda model: model, lambda model: lambda x: model.predict(x)])
def test_levels_that_look_alike_stay_apart_for_a_model_that_tells_them_apart(file, wrap):
    frame = pd.DataFrame({"job": ["cook", "cook ", "co\u200bok", "nurse"] * 10, "n": range(40)})
    outcomes = frame["job"].isin(["cook ", "co\u200bok"]).astype(int)
    model = make_pipeline(make_column_transformer((one_hot(), ["job"])), forest())
    own = loaded(wrap(model.fit(frame, outcomes)), saved(frame, file))
    assert_same_labels(own, outcomes)
    assert r'"co\u200bok"' in str(own.explainer.explain(own.inputs.iloc[2]))
    trained = loaded("rf", saved(frame.assign(y=outcomes), file), target="Y")
    assert set(trained.inputs["job"]) == {"cook", "nurse"}


@pytest.mark.parametrize("file", ["csv", "parquet"])
def test_gaps_reach_an_encoder_as_it_knows_them(file):
    frame = UNDATED.astype({"plan": object}).assign(
        plan=lambda rows: rows["plan"].where(rows["plan"].notna(), None)
    )
    model = encoded(one_hot(), forest()).fit(frame, OUTCOMES)
    assert_same_labels(loaded(model, saved(frame, file)), model.predict(frame))
    frame.loc[frame.index[frame["plan"].isna()][:9], "plan"] = np.nan
    with pytest.raises(FastAnchorsError, match="tells the gaps None, nan apart in 'plan'"):
        loaded(model.fit(frame, OUTCOMES), saved(frame, file))


def test_a_respelt_column_of_gaps_alone_is_not_sent_as_numbers():
    frame = UNDATED.assign(plan=UNDATED["plan"] + " ")
    model, gaps = encoded(one_hot(), forest()).fit(frame, OUTCOMES), frame["plan"].isna()
    own = loaded(model, saved(frame, "csv"))
    assert own.explainer.predict(own.inputs[gaps]) == model.predict(frame[gaps]).tolist()


def test_catboost_is_not_sent_a_gap_that_was_filled_for_its_training():
    model = cat(TEXTS).fit(UNDATED.fillna({"plan": "unknown"}), OUTCOMES)
    with pytest.raises(FastAnchorsError, match="'plan' has gaps"):
        loaded(model, shuffled("csv"))


def test_a_parquet_files_values_reach_a_function_unchanged():
    count = np.arange(60)
    frame = pd.DataFrame(
        {
            "zoned": pd.date_range("2024-03-30", periods=60, freq="h", tz="Europe/Berlin"),
            "day": [datetime.date(2024, 1, 1 + n % 9) if n else None for n in range(60)],
            "money": [Decimal(n % 7) / 4 if n else None for n in range(60)],
            "narrow": (count % 7 / 10).astype("float32"),
            "whole": (count % 3).astype(float),
            "nullable": pd.array([None, 1, 2] * 20, "Int64"),
            "flag": [True, None, False] * 20,
            "grade": pd.Categorical(["b", "a"] * 30, ["b", "unused", "a"], ordered=True),
            "code": ["007", "NA", " x", "", None] * 12,
            "written": ["2024-01-01", "2024-02-01"] * 30,
            "wait": pd.to_timedelta(count % 4, "h"),
        }
    )
    content, seen = saved(frame, "parquet"), []

    def model(rows):
        seen.append(rows)
        return rows["zoned"].dt.hour > 11

    own = loaded(model, content)
    assert_same_labels(own, frame["zoned"].dt.hour > 11)
    own.explainer.predict(own.inputs)
    pd.testing.assert_frame_equal(seen[-1], pd.read_parquet(io.BytesIO(content)))


def test_times_in_a_text_file_keep_their_offset_or_are_refused():
    def afternoon(rows):
        return rows["at"].dt.hour > 11

    def times(start):
        return pd.DataFrame({"at": pd.date_range(start, periods=60, freq="h", tz="Europe/Berlin")})

    winter, spring = times("2024-01-10"), times("2024-03-30")
    assert_same_labels(loaded(afternoon, saved(winter, "csv")), afternoon(winter))
    with pytest.raises(FastAnchorsError, match="local time of 'at'"):
        loaded(afternoon, saved(spring, "csv"))
    moment = spring["at"][40]
    own = loaded(lambda rows: rows["at"] > moment, saved(spring, "csv"))
    assert_same_labels(own, spring["at"] > moment)


def test_a_missing_code_that_xgboosts_file_forgot_is_asked_for(tmp_path):
    frame = FRAME[NUMBERS].assign(debt=FRAME["debt"].abs().fillna(-9))
    outcomes = (frame["debt"] == -9) | (frame["debt"] > 1)
    model = xgboost.XGBClassifier(n_estimators=5, missing=-9).fit(frame, outcomes)
    opened, content = reloaded(model, "json", tmp_path), saved(frame, "csv")
    with pytest.raises(FastAnchorsError, match="missing=-9"):
        loaded(opened, content)
    own = loaded(opened, content, entries={"Debt": Entry(missing=("-9",))})
    assert_same_labels(own, model.predict(frame))
    model = xgboost.XGBClassifier(n_estimators=5).fit(frame, frame["debt"] == -9)
    own = loaded(reloaded(model, "json", tmp_path), content, entries={"debt": Entry("number")})
    assert_same_labels(own, model.predict(frame))


def test_numbered_classes_are_named_only_where_the_outcomes_bear_the_order_out():
    model = forest().fit(FRAME[NUMBERS[:1]], OUTCOMES)

    def with_names(names, **choices):
        content = saved(FRAME[NUMBERS[:1]].assign(late=np.array(names)[OUTCOMES]), "csv")
        return loaded(model, content, target="LATE", **choices)

    expected = model.predict(FRAME[NUMBERS[:1]])
    assert_same_labels(with_names(["no", "yes"]), np.array(["no", "yes"])[expected])
    with pytest.raises(FastAnchorsError, match=r"named 'nein', 'ja' on .* class names"):
        with_names(["nein", "ja"])
    own = with_names(["nein", "ja"], class_names=["nein", "ja"])
    assert_same_labels(own, np.array(["nein", "ja"])[expected])


def drawn(**choices):
    draw = np.random.default_rng(0)
    return pd.DataFrame({name: draw.choice(values, 200) for name, values in choices.items()})


def on_levels(*steps):
    return make_pipeline(make_column_transformer((make_pipeline(*steps), ["c"])), forest())


@pytest.mark.parametrize("rare", [" z", "?"])
@pytest.mark.parametrize("kind", ["pipeline", "function", "dummies", "catboost"])
def test_a_level_that_only_a_later_file_has_is_sent_as_the_model_knows_it(kind, rare):
    frame = drawn(c=[" a", " b", rare])
    outcomes = (frame["c"] != " a").astype(int) + (frame["c"] == rare)
    model = {
        "pipeline": lambda: on_levels(one_hot()).fit(frame, outcomes),
        "function": lambda: lambda rows: (rows["c"] != " a").astype(int) + (rows["c"] == rare),
        "dummies": lambda: forest().fit(pd.get_dummies(frame), outcomes),
        "catboost": lambda: cat(["c"]).fit(frame, outcomes),
    }[kind]()
    own = loaded(model, saved(frame[outcomes < 2].assign(n=1), "csv"))
    more = own.read_rows(saved(frame.assign(n=1), "csv"), "more.csv", None)
    assert own.explainer.predict(more.rows) == outcomes.tolist()


def test_an_encoders_levels_are_not_forced_on_other_values():
    frame = drawn(c=[1, 2, 3], n=[1, 2])
    named = FunctionTransformer(lambda rows: rows.map({1: "lo", 2: "mid", 3: "hi"}.get))
    model = on_levels(named, one_hot()).fit(frame, frame["c"] == 2)
    assert_same_labels(loaded(model, saved(frame, "csv")), frame["c"] == 2)
    frame = drawn(c=["1.1", "2.0", "beta"], n=[1, 2])
    model = on_levels(one_hot()).fit(frame, frame["c"] == "1.1")
    frame = drawn(c=["1.1", "1.10", "beta"], n=[1, 2])
    assert_same_labels(loaded(model, saved(frame, "csv")), model.predict(frame))


@pytest.mark.parametrize(
    ("frame", "function"),
    [
        (drawn(a=["x", "None"], b=[1, 2]), lambda rows: rows["a"].isin([np.nan, None])),
        (drawn(a=["010", "020"], b=["01", "02"]), lambda r: (r["a"] == "010") & (r["b"] == "01")),
        (drawn(a=["12%", "30%"], b=[1, 2]), lambda rows: rows["a"] == "12%"),
        (drawn(a=["2020-01-01", "2021-05-05"], b=[1, 2]), lambda r: r["a"].str[3] == "0"),
    ],
)
def test_a_function_gets_as_text_what_it_only_knows_as_text(frame, function):
    expected = function(frame.mask(frame == "None"))
    assert_same_labels(loaded(function, saved(frame, "csv")), expected)


@pytest.mark.parametrize(
    "values",
    [
        pd.cut(np.arange(200) % 4, 3).astype(object),
        np.float32([0.1, 0.2, 0.7, 0.1] * 50),
        [datetime.time(hour) for hour in (1, 2, 13, 1)] * 50,
        [10**18 + n for n in (1, 2, 3, 1)] * 50,
    ],
)
def test_levels_that_a_text_file_spells_out_reach_an_encoder_as_they_were(values):
    frame = drawn(n=[1, 2]).assign(c=values)
    outcomes = frame["c"] == frame["c"][0]
    assert_same_labels(
        loaded(on_levels(one_hot()).fit(frame, outcomes), saved(frame, "csv")), outcomes
    )


@pytest.mark.parametrize("file", ["csv", "xlsx", "parquet"])
def test_catboost_gets_a_flag_as_it_hashed_it(file):
    frame = drawn(c=[True, False], n=[1, 2])
    model = cat(["c"]).fit(frame, frame["c"].astype(int))
    assert_same_labels(loaded(model, saved(frame, file)), model.predict(frame))


def test_the_scale_of_percentages_is_asked_for():
    frame = drawn(c=[10, 30], n=[1, 2])
    model, content = (
        forest().fit(frame, frame["c"] > 20),
        saved(frame.assign(c=frame["c"].map("{}%".format)), "csv"),
    )
    with pytest.raises(FastAnchorsError, match=r"12 or 0\.12"):
        loaded(model, content)
    assert_same_labels(loaded(model, content, entries={"c": Entry("number")}), frame["c"] > 20)


@pytest.mark.parametrize("file", ["csv", "parquet"])
def test_a_later_files_look_alikes_are_tidied_only_if_the_first_files_were(file):
    frame = drawn(c=["north", "south"], n=[1, 2])
    model = on_levels(one_hot()).fit(frame, frame["c"] == "north")
    later = pd.DataFrame({"c": ["north", "north ", "north\xa0", "south "], "n": 1})
    own = loaded(model, saved(frame, file))
    more = own.read_rows(saved(later, file), "more")
    assert more.rows["c"].tolist() == later["c"].tolist() and "stay apart" in more.notes[-1]
    assert own.explainer.predict(more.rows) == model.predict(later).tolist()
    own = loaded(model, saved(pd.concat([frame, later[1:2]]), file))
    more = own.read_rows(saved(later, file), "more")
    assert own.explainer.predict(more.rows) == [True, True, True, False]
    assert "its own spelling" in own.warnings[0] and "its own spelling" in more.notes[-1]


@pytest.mark.parametrize(
    ("ids", "file"),
    [(["NA", "NULL", " b ", "007"], "csv"), ([2**60 + 1, 2, 3, 4], "parquet")],
)
def test_ids_stay_as_the_file_has_them_and_unclear_further_columns_are_named(ids, file):
    frame = pd.DataFrame({"key": ids, "n": range(4)})
    own = loaded(lambda rows: rows["n"] > 1, saved(frame, file), entries={"key": Entry(type="id")})
    more = own.read_rows(saved(frame.assign(when="01/02/2024"), file), "more")
    assert own.own_ids.tolist() == more.ids.tolist() == ids
    assert own.ids.tolist() == [str(one).strip() for one in ids]
    assert rows_with_ids(frame.set_axis(pd.Index(more.ids)), [own.ids[2]])["n"].tolist() == [2]
    assert "'when' are not among the model's inputs" in more.notes[-1]


def test_given_predictions_are_no_input_of_a_second_model():
    frame = drawn(a=[1, 2], b=[1, 2]).assign(y=lambda rows: rows["a"] - 1, said=lambda r: r["y"])
    own = loaded(lambda rows: rows["a"] - 1, saved(frame, "csv"), target="y", predictions="said")
    for second in ("rf", lambda rows: rows["b"] - 1):
        assert list(own.with_model(second).inputs) == ["a", "b"]


@pytest.mark.parametrize("form", ["%Y-%m-%d", "%d.%m.%Y", "%d %b %Y"])
def test_dates_that_a_function_takes_as_text_stay_dates_or_get_a_note(form):
    days = pd.Series(pd.date_range("2021-12-01", periods=60).insert(60, pd.NaT))
    frame = pd.DataFrame({"opened": days.dt.strftime(form), "n": np.arange(61) % 2})
    own = loaded(
        lambda rows: pd.to_datetime(rows["opened"].str[:], format=form) > "2022-01-01",
        saved(frame, "csv"),
    )
    assert_same_labels(own, days > "2022-01-01")
    is_named = "%b" in form
    assert (own.inputs["opened"].dtype.kind != "M") == bool(own.warnings) == is_named
