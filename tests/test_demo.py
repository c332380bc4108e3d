"""The Adult demo, its shipped banks and its cache."""

import pytest
from planted import APPROVED, approve

from fastanchors_core import RuleBank, TabularExplainer
from fastanchors_core.demo import load_adult
from fastanchors_core.demo.common import cached_model, current_bank
from fastanchors_core.models.training import Trained


@pytest.mark.parametrize("kind", ["rf", "gbt", "nn"])
def test_each_model_is_accurate_and_has_a_bank_whose_rules_hold(kind):
    demo = load_adult(kind)
    assert (demo.explainer.predict(demo.test.rows) == demo.test.outcomes).mean() > 0.83
    bank = RuleBank.load(demo.shipped_bank_path)
    assert len(bank) == 1000
    rows = demo.test.rows.head(15)
    for (_, row), result in zip(
        rows.iterrows(), demo.explainer.explain_many(rows, bank), strict=True
    ):
        assert result.status == "certified"
        where = "real" if result.neighbourhood == "real-rows" else "overwritten"
        assert (
            demo.explainer.measure(row, result.conditions, neighbourhood=where).precision_upper
            >= 0.95
        )


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("FASTANCHORS_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def test_a_model_trains_once_and_again_when_its_file_is_damaged(cache):
    trainings = []

    def train():
        trainings.append(len(trainings))
        return Trained(None, trainings.copy())

    assert [cached_model("m", train).labels for _ in range(2)] == [[0], [0]]
    (path,) = cache.iterdir()
    path.write_bytes(b"damaged")
    assert cached_model("m", train).labels == [0, 1]


def test_a_cache_that_cannot_be_written_costs_only_time(cache):
    cache.write_text("a file where the folder should be")
    assert cached_model("m", lambda: Trained(None, ["x"])).labels == ["x"]


def test_a_bank_for_a_slightly_different_model_refreshes_once(cache, tmp_path, bank, data):
    shipped = tmp_path / "shipped.bank"
    bank.save(shipped)
    explainer = TabularExplainer(approve, data, model_id="another version")
    reports = []
    first = current_bank(explainer, shipped, lambda done, total: reports.append(done / total))
    assert reports == sorted(reports)
    assert reports[-1] == 1
    second = current_bank(explainer, shipped, lambda *_: pytest.fail("refreshed twice"))
    assert first.rules == second.rules
    assert explainer.explain(APPROVED, second).reused
