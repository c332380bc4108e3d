"""Explaining many inputs at once."""

import csv
import io
import json
import time
from itertools import count

import numpy as np
import pandas as pd
import pytest
from planted import APPROVED, Recorder, approve, loans

from fastanchors_core import FastAnchorsError, ImageExplainer, TabularExplainer, TextExplainer


@pytest.mark.parametrize(
    "options", [{}, {"reuse": False}, {"method": "paper"}, {"max_samples": 90}]
)
def test_the_results_are_those_of_explain_from_far_fewer_calls(data, bank, options):
    model, rows = Recorder(approve), loans(30, seed=1)
    explainer = TabularExplainer(model, data, model_id="approve")
    alone = [explainer.explain(rows.iloc[n], bank, **options) for n in range(len(rows))]
    model.batches.clear()
    assert explainer.explain_many(rows, bank, **options) == alone
    assert sum(map(len, model.batches)) == sum(result.samples for result in alone)
    assert len(model.batches) < sum(result.model_calls for result in alone) / 4


def test_a_row_that_widens_a_dtype_does_not_do_so_for_the_others(data):
    model = Recorder(lambda rows: rows["income"].fillna(99) > 60)
    rows = [APPROVED, APPROVED | {"income": None}]
    explainer = TabularExplainer(model, data)
    model.batches.clear()
    explainer.explain_many(rows, neighbourhood="overwritten")
    widened = [batch["income"] for batch in model.batches if batch["income"].dtype.kind == "f"]
    assert len(widened) > 1
    assert len(model.batches) > len(widened) + 1
    assert all(column.isna().any() for column in widened)


def test_texts_and_pictures_share_calls_within_their_limits():
    def likes(texts):
        return ["good" in text for text in texts]

    model, texts = Recorder(likes), [f"a good film number {n}" for n in range(6)]
    explainer = TextExplainer(model)
    alone = [explainer.explain(text) for text in texts]
    model.batches.clear()
    assert explainer.explain_many(iter(texts)) == alone
    assert len(model.batches) < sum(result.model_calls for result in alone) / 4
    model = Recorder(lambda batch: batch[:, 0, 0, 0] > 200)
    pictures = [np.full((size, 8, 3), 255, np.uint8) for size in (8, 8, 8, 12)]
    explainer = ImageExplainer(model, lambda p: np.indices(p.shape[:2])[1], "grey")
    assert explainer.explain_many(pictures) == [explainer.explain(p) for p in pictures]
    assert max(map(len, model.batches)) <= 64


def test_an_inputs_clock_leaves_out_the_others_work(explainer):
    started = time.perf_counter()
    results = explainer.explain_many(loans(20, seed=1))
    assert 0 < sum(result.seconds for result in results) <= time.perf_counter() - started


def test_files_hold_a_line_per_input_and_say_which_could_not_be_read(explainer, bank, tmp_path):
    rows = loans(5, seed=1).astype({"income": object})
    rows.loc[2, "income"] = "lots"
    for name in ("all.csv", "all.jsonl"):
        with pytest.warns(UserWarning, match="1 of 5 inputs.*Input 2.*'lots'"):
            assert explainer.explain_many(rows, bank, out=tmp_path / name) == 4
    assert sorted(path.name for path in tmp_path.iterdir()) == ["all.csv", "all.jsonl"]
    lines = [json.loads(line) for line in (tmp_path / "all.jsonl").read_text().splitlines()]
    table, expected = pd.read_csv(tmp_path / "all.csv"), explainer.explain(rows.iloc[4], bank)
    assert [line["input"] for line in lines] == table["input"].tolist() == [0, 1, 2, 3, 4]
    assert lines[2]["status"] == table["status"][2] == "error"
    assert (
        lines[4]["conditions"]
        == json.loads(table["conditions"][4])
        == expected.to_dict()["conditions"]
    )
    assert (table["text"][4], table["coverage"][4]) == (
        expected.text,
        pytest.approx(expected.coverage),
    )


def test_a_label_that_looks_like_a_formula_stays_text(data, tmp_path):
    explainer = TabularExplainer(approve, data, class_names={"approve": "=1+1", "deny": "no"})
    explainer.explain_many([APPROVED], out=tmp_path / "one.csv")
    (line,) = csv.DictReader((tmp_path / "one.csv").read_text().splitlines())
    assert line["label"] == "'=1+1"


def test_an_endless_stream_is_written_as_it_is_read_and_a_stop_loses_nothing(
    explainer, bank, tmp_path
):
    (path := tmp_path / "all.jsonl").write_text("the old file")
    taken = count()

    def stop_at_2000(done, total):
        if done >= 2000:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        explainer.explain_many((APPROVED for _ in taken), bank, out=path, progress=stop_at_2000)
    written = len((tmp_path / "all.unfinished.jsonl").read_text().splitlines())
    assert path.read_text() == "the old file"
    assert 2000 <= written <= next(taken) <= 3100


@pytest.mark.parametrize(
    ("inputs", "out", "message"),
    [
        (loans(3), "all.xlsx", "a .jsonl or a .parquet"),
        (loans(3), "nowhere/all.csv", "cannot be written"),
        (loans(3).drop(columns="debt"), "all.csv", "lacks the columns 'debt'"),
        (APPROVED, "all.csv", "collection"),
        (np.array(3), "all.csv", "collection"),
        ([{"x": 1}], "all.csv", "No input could be explained"),
    ],
)
def test_bad_arguments_are_named(explainer, tmp_path, inputs, out, message):
    with pytest.raises(FastAnchorsError, match=message):
        explainer.explain_many(inputs, out=tmp_path / out)


def test_no_inputs_give_no_results(explainer):
    assert explainer.explain_many([]) == []
    assert explainer.explain_many(loans(0), out=io.StringIO()) == 0


def test_a_row_that_the_model_rejects_costs_only_its_own_line(data, bank):
    def fussy(rows):
        if (rows["income"] > 9000).any():
            raise ValueError("too rich")
        return approve(rows)

    explainer, rows = TabularExplainer(fussy, data, model_id="approve"), loans(9, seed=1)
    rows.loc[4, "income"] = 9999
    with pytest.warns(UserWarning, match="1 of 9 inputs.*too rich"):
        assert explainer.explain_many(rows, bank, out=io.StringIO()) == 8
    with pytest.raises(FastAnchorsError, match=r"Input 4.*too rich"):
        explainer.explain_many(rows, bank)
    summary = explainer.evaluate(bank, rows, searches=9).summary
    assert (summary["inputs"], summary["rejected"], summary["searched"]) == (8, 1, 8)


def test_the_file_is_blamed_for_its_own_failures_only(explainer, tmp_path):
    def unreadable():
        yield APPROVED
        raise ConnectionError

    with pytest.raises(ConnectionError):
        explainer.explain_many(unreadable(), out=tmp_path / "all.csv")
    with pytest.raises(FastAnchorsError, match="open text file"):
        explainer.explain_many([APPROVED], out=io.BytesIO())


def test_few_searches_on_a_wide_table_share_a_call():
    rows, sizes = np.random.default_rng(0).integers(2, size=(200, 1600)), []

    def model(batch):
        sizes.append(len(batch))
        return batch[:, 0] & batch[:, 1]

    explainer, ones = TabularExplainer(model, rows), np.ones((12, 1600), dtype=int)
    sizes.clear()
    explainer.explain_many(ones, neighbourhood="overwritten", max_samples=100)
    assert 100 < max(sizes) <= 4 * 100
