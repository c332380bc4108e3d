"""A short tour of FastAnchors with real files and models, for benchmarks/installing.py.

It runs as a script in the new environment, and writes to the current directory.
"""

import sys
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import skops.io
from PIL import Image
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from xgboost import XGBClassifier

from fastanchors_core import ImageExplainer, RuleBank, TabularExplainer, TextExplainer
from fastanchors_core.cli.main import main
from fastanchors_core.demo import load_adult
from fastanchors_core.demo.common import cache_bank, refreshed_bank_path
from fastanchors_core.readers.table.opening import open_table

_ROWS = 120
_SOME_STOPPED = 4  # the exit status when a budget runs out


def loans() -> pd.DataFrame:
    """Numbers and categories, both with gaps."""
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "income": rng.integers(0, 100, _ROWS),
            "debt": np.where(rng.random(_ROWS) < 0.1, np.nan, rng.integers(0, 50, _ROWS)),
            "region": rng.choice(np.array(["north", "south", "east", np.nan], object), _ROWS),
        }
    )


def outcomes(rows: pd.DataFrame) -> "pd.Series[int]":
    """What the models learn."""
    return ((rows["income"] > 40) & (rows["region"] != "south")).astype(int)


def _run(line: str, status: int = 0) -> None:
    assert main(line.split()) == status, line


def _saved_models(rows: pd.DataFrame) -> dict[str, Any]:
    """Each model's file, and its own answers."""
    answers = {}
    for name, last in [
        ("forest.skops", RandomForestClassifier(5, random_state=0)),
        ("boosted.skops", HistGradientBoostingClassifier(max_iter=10)),
    ]:
        columns = make_column_transformer(
            (OneHotEncoder(), ["region"]), (SimpleImputer(), ["debt"]), remainder="passthrough"
        )
        pipeline = make_pipeline(columns, last).fit(rows, outcomes(rows))
        skops.io.dump(pipeline, name)
        answers[name] = pipeline.predict(rows)
    typed = rows.astype({"region": "category"})
    booster = XGBClassifier(n_estimators=5, enable_categorical=True).fit(typed, outcomes(rows))
    booster.save_model("booster.json")
    assert TabularExplainer(booster, typed).explain(typed.iloc[0]).status == "certified"
    return answers | {"booster.json": booster.predict(typed)}


def _check_reading() -> None:
    """pandas 2 differs from 3 in its gaps in text, its patterns, and its dates' range and zones."""
    text = (
        "plan;since;fee;code\n"
        "gold;2024-01-16 10:00+02:00;1.234.567,50 €;07a\n"
        ";2024-01-17;;1\n"
        "-- none;31.12.9999;2 €;?\n"
    )
    with warnings.catch_warnings(action="error"):
        rows = open_table(text.encode(), "plans.csv").read().frame()
    assert rows["plan"].dtype == pd.read_csv("loans.csv")["region"].dtype
    assert rows.astype(object).where(rows.notna(), None).to_dict("list") == {
        "plan": ["gold", None, "-- none"],
        "since": [*map(pd.Timestamp, ["2024-01-16 08:00", "2024-01-17", "9999-12-31"])],
        "fee": [1234567.5, None, 2],
        "code": ["07a", "1", None],
    }, rows


def use_files() -> None:
    """Every label must be the model's own, whatever file the rows and the model come from."""
    rows = loans()
    rows.assign(outcome=outcomes).to_csv("loans.csv", index=False)
    rows.assign(outcome=outcomes).to_parquet("loans.parquet")
    _check_reading()
    tables = ("loans.xlsx", "loans.csv", "loans.parquet")
    for table, (model, answers) in zip(tables, _saved_models(rows).items(), strict=True):
        source = f"--data {table} --target outcome --model {model}"
        _run(f"explain {source} --all --max-samples 30 --jobs 1 --out rules.csv", _SOME_STOPPED)
        assert pd.read_csv("rules.csv")["label"].tolist() == answers.tolist(), source
    _run(f"bank build {source} --n 3 --jobs 2 --out loans.bank")
    assert RuleBank.load("loans.bank").rules
    _run(f"report {source} --bank loans.bank --rows 0 1 --out report.html")
    assert "Certified" in Path("report.html").read_text("utf-8")
    for kind in ("gbt", "nn"):
        _run(f"lime --data loans.csv --target outcome --model {kind} --row 0 --samples 200")
    praised = TextExplainer(lambda texts: ["good" in text for text in texts]).explain("a good film")
    assert '"good"' in praised.text, praised
    Image.linear_gradient("L").resize((32, 32)).save("picture.png")
    bright = ImageExplainer(lambda pictures: pictures[:, -1, 0, 0] > 200, fill="grey")
    assert len(bright.explain("picture.png").conditions) == 1


def stand_in_for_demo_bank() -> None:
    """Other versions train another forest, and refreshing its whole bank would take minutes."""
    demo = load_adult("rf")
    cache_bank(demo.explainer.pretrain(n=3), refreshed_bank_path(demo.shipped_bank_path))


def use_cluster() -> None:
    """A Dask worker must give what this process gives."""
    from distributed import LocalCluster

    rows = loans()
    explainer = TabularExplainer(lambda some: some["income"] > 40, rows)
    options: Any = {"host": "127.0.0.1", "dashboard_address": None, "protocol": "tcp"}
    with LocalCluster(n_workers=1, processes=False, **options) as cluster:  # type: ignore[no-untyped-call]
        remote = explainer.explain_many(rows[:3], scheduler=cluster.scheduler_address)
    assert remote == explainer.explain_many(rows[:3])


if __name__ == "__main__":
    {"files": use_files, "demo": stand_in_for_demo_bank, "cluster": use_cluster}[sys.argv[1]]()
