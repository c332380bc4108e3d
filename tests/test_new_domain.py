"""A fourth kind of input, as docs/development.md describes it: shopping baskets."""

import zlib
from dataclasses import dataclass, field

import numpy as np
import pytest

from fastanchors_core import FastAnchorsError, RuleBank
from fastanchors_core.domains.masked import MaskedDomain, MaskNeighbourhood
from fastanchors_core.domains.stored import STORED_FORMS
from fastanchors_core.explainers.base import Explainer
from fastanchors_core.models.predictor import Predictor
from fastanchors_core.search.guided.tuning import QUICK_LABELS


@dataclass(frozen=True)
class Has:
    product: str

    def to_dict(self):
        return {"product": self.product}


@dataclass(frozen=True)
class Basket:
    products: tuple
    encoding: dict = field(default_factory=dict, compare=False)


def vector(product):
    """Products with the same last word are alike."""
    return np.random.default_rng(zlib.crc32(product.split()[-1].encode())).normal(size=8)


class Baskets(MaskedDomain):
    name, neighbourhood_name, encoder_name, tuning = (
        "basket",
        "half-left-out",
        "last-word",
        QUICK_LABELS,
    )

    def read(self, x):
        return Basket(tuple(x))

    def read_many(self, xs):
        return [self.read(x) for x in xs]

    def batches(self, items):
        yield list(range(len(items))), [item.products for item in items]

    def parts(self, item):
        return [Has(product) for product in item.products]

    def neighbourhood(self, item, label, fine, borrowed):
        def render(kept, seeds):
            return [tuple(np.compress(flags, item.products).tolist()) for flags in kept]

        return MaskNeighbourhood(self.parts(item), render)

    def neighbourhood_of(self, item):
        return self.neighbourhood_name

    def blank(self, item):
        return Basket(())

    def call_size(self, item, asked):
        return asked

    def notes(self, item, needs_nothing):
        return []

    def read_conditions(self, conditions):
        return tuple(one if isinstance(one, Has) else Has(**one) for one in conditions)

    def phrases(self, conditions):
        return [f"it has {one.product}" for one in conditions]

    def identity(self, item):
        return repr(item.products)

    def to_record(self, item):
        return list(item.products)

    def from_records(self, records, signature):
        return self.read_many(records)

    def _encodings(self, items):
        for item in items:
            parts = np.array([vector(product) for product in item.products])
            yield parts.mean(axis=0), parts

    def _not_a_part(self, condition, item):
        return FastAnchorsError(f"The basket has no {condition.product}.")


class StoredBaskets:
    noun, feature = "basket", "product"

    def __init__(self, signature):
        pass

    def conditions(self, record, stored):
        return tuple(Has(**one) for one in stored)

    def check_arrays(self, arrays, rules, width):
        assert not arrays


def is_party(baskets):
    return [any("wine" in one for one in basket) and "crisps" in basket for basket in baskets]


@pytest.fixture
def baskets():
    return Explainer(is_party, Predictor(is_party), Baskets(), model_id=None)


BASKET = ["milk", "white wine", "soap", "crisps", "eggs", "rice", "tea", "salt", "oil"]
RULE = {Has("white wine"), Has("crisps")}


def test_it_is_explained_without_a_bank(baskets):
    result = baskets.explain(BASKET)
    assert (set(result.conditions), result.status) == (RULE, "certified")
    assert "it has crisps" in result.text
    assert baskets.measure(BASKET, [Has("crisps")]).precision == pytest.approx(0.5, abs=0.05)


@pytest.mark.parametrize("method", ["fast", "paper"])
def test_it_borrows_from_a_saved_bank(baskets, method, tmp_path, monkeypatch):
    monkeypatch.setitem(STORED_FORMS, "basket", StoredBaskets)
    baskets.pretrain([["crisps", "bread", "red wine"]]).save(tmp_path / "baskets.bank")
    result = baskets.explain(
        BASKET, RuleBank.load(tmp_path / "baskets.bank"), method=method, reuse=False
    )
    moves = {(match.source.product, match.target.product) for match in result.borrowed.matches}
    assert moves == {("red wine", "white wine"), ("crisps", "crisps")}
    assert set(result.conditions) == RULE
