"""What holds on any table."""

import json
import zlib

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from planted import Recorder, meets

from fastanchors_core import RuleBank, TabularExplainer
from fastanchors_core.support.text_columns import TEXT

CELLS = {
    "int64": st.integers(-(2**62), 2**62) | st.integers(-3, 3),
    "Int64": st.none() | st.integers(0, 5),
    "float64": st.floats(allow_infinity=False) | st.sampled_from([0.0, 0.1, 0.2]),
    "float32": st.floats(width=32, allow_infinity=False),
    TEXT: st.none() | st.sampled_from(["", "a", "é", "<5", "O'Brien"]),
    "category": st.sampled_from(["x", "y", "z"]),
    "bool": st.booleans(),
}


@st.composite
def tables(draw):
    """A table whose last row is kept out of the reference, so it may hold new values."""
    rows = draw(st.integers(3, 18))
    dtypes = draw(st.lists(st.sampled_from(list(CELLS)), min_size=1, max_size=4))
    return pd.DataFrame(
        {
            f"c{place}": pd.Series(
                draw(st.lists(CELLS[dtype], min_size=rows, max_size=rows)), dtype=dtype
            )
            for place, dtype in enumerate(dtypes)
        }
    )


def erratic(rows):
    """Three classes from a hash of the first two columns."""
    cells = rows.iloc[:, :2].astype(object).to_numpy().tolist()
    return [
        zlib.crc32(repr([0 if cell == 0 else cell for cell in map(text_or_number, row)]).encode())
        % 3
        for row in cells
    ]


def text_or_number(cell):
    return "missing" if pd.isna(cell) else cell


@given(tables(), st.sampled_from(["fast", "paper", "vanilla"]))
def test_the_input_meets_its_rule_and_counts_are_direct_counts(table, method):
    reference, row = table.iloc[:-1], table.iloc[[-1]]
    explainer = TabularExplainer(erratic, reference)
    bank = explainer.pretrain(n=1) if method == "paper" else None
    result = explainer.explain(row, bank, method=method)
    assert result.label == erratic(row)[0]
    assert meets(row, result.conditions).all()
    assert all(meets(row, step.rule).all() for step in result.steps)
    matching = reference[meets(reference, result.conditions)]
    assert result.coverage == len(matching) / len(reference)
    assert all(step.coverage == meets(reference, step.rule).mean() for step in result.steps)
    if len(matching):
        assert result.rows_agree == pytest.approx(
            np.mean(np.equal(erratic(matching), result.label))
        )
    assert method != "fast" or result.status == "certified"
    json.dumps(result.to_dict(), allow_nan=False)


@given(tables())
def test_samples_meet_the_rule(table):
    model = Recorder(erratic)
    explainer = TabularExplainer(model, table.iloc[:-1])
    conditions = explainer.explain(table.iloc[[-1]]).conditions
    explainer.measure(table.iloc[[-1]], conditions, samples=50)
    assert meets(model.batches[-1], conditions).all()


@given(tables())
def test_a_bank_survives_saving(tmp_path_factory, table):
    explainer = TabularExplainer(erratic, table.iloc[:-1])
    bank = explainer.pretrain(n=2)
    path = tmp_path_factory.mktemp("banks") / "any.bank"
    bank.save(path)
    loaded = RuleBank.load(path)
    assert (loaded.provenance, loaded.prototypes, loaded.rules) == (
        bank.provenance,
        bank.prototypes,
        bank.rules,
    )
    assert (loaded.embeddings == bank.embeddings).all()
    assert explainer.explain(table.iloc[[0]], loaded) == explainer.explain(table.iloc[[0]], bank)
