"""What a scheduled job needs: ids, Parquet, results that load again, and a summary."""

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from PIL import Image
from planted import approve

from fastanchors_core import (
    Explanation,
    FastAnchorsError,
    ImageExplainer,
    LimeExplainer,
    TabularExplainer,
    TextExplainer,
)
from fastanchors_core.cli.main import main

STORED = Path(__file__).parent / "banks"


def praises(texts):
    return ["good" in text for text in texts]


def is_bright(pictures):
    return pictures[:, 0, 0, 0] > 200


def counting(calls):
    return lambda rows: calls.append(len(rows)) or approve(rows)


def lines(path):
    return list(map(json.loads, path.read_text().splitlines()))


def test_every_line_has_its_id(explainer, data, tmp_path):
    out, rows = tmp_path / "out.jsonl", data[5:8]

    def ids(xs, **options):
        explainer.explain_many(xs, out=out, **options)
        return [line["id"] for line in lines(out)]

    assert ids(rows) == [5, 6, 7] and ids(rows.to_dict("records")) == [0, 1, 2]
    assert ids(rows, ids=np.array(["a", "=b", None])) == ["a", "=b", None]
    assert ids(pl.DataFrame(rows.assign(key=[2**60, 2, 3])), ids="key") == [2**60, 2, 3]
    assert (
        ids(rows.set_index(["region", "member"], drop=False))[0]
        == rows.iloc[0][["region", "member"]].tolist()
    )
    for given, cause in (([1], "3 inputs, but 1 ids"), ("key", "no column 'key'")):
        with pytest.raises(FastAnchorsError, match=cause):
            ids(rows, ids=given)
    Image.new("RGB", (32, 32), "white").save(path := tmp_path / "white.png")
    ImageExplainer(is_bright).explain_many([path], out=out)
    assert lines(out)[0]["id"] == str(path)


def test_further_columns_are_ignored_with_a_note(explainer, data):
    with pytest.warns(UserWarning, match="'name' are not among the model's inputs"):
        assert explainer.explain(data[:1].assign(name="Li")) == explainer.explain(data[:1])
    with pytest.raises(FastAnchorsError, match=r"lacks the columns 'debt'\. It has 'dept'"):
        explainer.explain(data[:1].rename(columns={"debt": "dept"}))


def test_parquet_has_typed_columns_and_whole_results(explainer, data, tmp_path):
    rows = data[:3].astype({"income": object}).set_axis([70, 80, 90])
    rows.loc[80, "income"] = "much"
    with pytest.warns(UserWarning, match="1 of 3"):
        summary = explainer.explain_many(rows, out=tmp_path / "out.parquet", reasons=True)
    assert (summary, summary.text) == (2, "2 certified, 0 stopped, 1 failed")
    assert pickle.loads(pickle.dumps(summary)).text == summary.text
    table = pd.read_parquet(tmp_path / "out.parquet")
    assert table[["id", "status"]].to_numpy().tolist() == [
        [70, "certified"],
        [80, "error"],
        [90, "certified"],
    ]
    expected = explainer.explain(data.iloc[2], reasons=True)
    assert Explanation.from_dict(json.loads(table["result"][2])) == expected
    assert table["precision"][2] == expected.precision
    assert [path.name for path in tmp_path.iterdir() if "unfinished" in path.name] == []


def test_a_result_comes_back_from_its_json(adult):
    picture = np.random.default_rng(0).integers(100, size=(32, 32, 3), dtype=np.uint8)
    picture[0, 0] = 255
    results = [
        *adult.explainer.explain_many(
            adult.test.rows[:25], adult.bank(), reasons=True, recourse=True
        ),
        TextExplainer(praises).explain("a good film " * 30),
        TextExplainer(praises, units="sentences").explain("It is good here. It is not there."),
        ImageExplainer(is_bright).explain(picture),
    ]
    for result in results:
        again = Explanation.from_dict(json.loads(json.dumps(result.to_dict())))
        assert again.to_dict() == result.to_dict() and str(again) == str(result)
        assert (again.conditions, again.steps) == (result.conditions, result.steps)
        assert "fa-rule" in again._repr_html_()


@pytest.mark.parametrize(
    "stored", lines(STORED / "format-1-results.jsonl"), ids=lambda one: one["neighbourhood"]
)
def test_results_of_format_1_open_whole(stored):
    def is_within(old, new):
        if isinstance(old, dict):
            return all(is_within(value, new[key]) for key, value in old.items())
        return (
            len(old) == len(new) and all(map(is_within, old, new))
            if isinstance(old, list)
            else old == new
        )

    assert is_within(stored, Explanation.from_dict(stored).to_dict())


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ("{}", "no result"),
        ({"format": 2}, "Update"),
        ({"format": 1}, "damaged"),
        ({"format": 1, "status": "error", "reason": "Why"}, "Why"),
    ],
)
def test_what_is_no_result_is_named(data, cause):
    with pytest.raises(FastAnchorsError, match=cause):
        Explanation.from_dict(data)


def test_explainers_can_be_pickled_after_use(explainer, bank, data, adult):
    picture, row = np.full((32, 32, 3), 255, np.uint8), adult.test.rows.iloc[0]
    cases = [
        (explainer, [data.iloc[0], bank]),
        (adult.explainer, [row, adult.bank()]),
        (TextExplainer(praises), ["a good film"]),
        (ImageExplainer(is_bright), [picture]),
    ]
    for one, arguments in cases:
        expected = one.explain(*arguments)
        assert pickle.loads(pickle.dumps(one)).explain(*arguments) == expected
    lime = LimeExplainer(adult.model, adult.train.rows[:300])
    weights = lime.explain(row, samples=99).weights
    assert pickle.loads(pickle.dumps(lime)).explain(row, samples=99).weights == weights


def test_given_predictions_spare_the_calls_and_wrong_ones_are_refused(data):
    rows, asked, spared = pd.concat([data] * 9, ignore_index=True), [], []
    labels, plain = pd.Series(approve(rows)), TabularExplainer(counting(asked), rows)
    given = TabularExplainer(counting(spared), rows, predictions=labels.astype(str).str.upper())
    assert sum(asked) - sum(spared) > len(rows) - 1010 > 1000
    assert given.explain(rows.iloc[0]) == plain.explain(rows.iloc[0])
    assert given._subject.data_identity() == plain._subject.data_identity()
    assert len(TabularExplainer(approve, rows, reference_rows=99).matching_rows(())) == 99
    for wrong, cause in (
        (labels.to_numpy()[::-1], "not this model's on"),
        (labels[:9], "but 9 predictions"),
    ):
        with pytest.raises(FastAnchorsError, match=cause):
            TabularExplainer(approve, rows, predictions=wrong)


def test_the_budget_covers_reasons_and_recourse(data):
    explainer, options = (
        TabularExplainer(counting(calls := []), data),
        {"reasons": True, "recourse": True},
    )
    whole = explainer.explain(data.iloc[0], **options)
    for budget in (needed := whole.samples + whole.further_samples, needed - 1):
        calls.clear()
        result = explainer.explain(data.iloc[0], max_samples=budget, **options)
        assert sum(calls) == result.samples + result.further_samples <= budget
        assert (
            (result.recourse is None)
            == ("budget does not cover" in "".join(result.notes))
            == (budget < needed)
        )


def test_the_command_ends_with_a_summary_that_its_status_follows(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("t.csv").write_text("key,text\n007,a good film\n8,a long film that is so very good\n")
    Path("gap.csv").write_text("key,text\n007,a good film\n8,?!\n")
    command = ["explain", "--all", "--jobs", "1", "--model", "test_nightly:praises"]
    command += ["--data", "t.csv", "--text-column", "text", "--id-column", "key"]
    cases = {
        (): (0, "2 certified, 0 stopped, 0 failed"),
        ("--max-samples", "40"): (4, "1 certified, 1 stopped, 0 failed"),
        ("--inputs", "gap.csv"): (3, "1 certified, 0 stopped, 1 failed"),
    }
    for flags, (status, counts) in cases.items():
        assert main([*command, *flags]) == status
        printed = capsys.readouterr()
        assert printed.err.splitlines()[-1] == f"Of 2 inputs: {counts}."
        assert [json.loads(line)["id"] for line in printed.out.splitlines()] == ["007", "8"]
