"""Banks of pictures, in ResNet-50's space."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from planted import timeless

from fastanchors_core import FastAnchorsError, ImageExplainer, RuleBank
from fastanchors_core.demo import load_pictures
from fastanchors_core.demo.pictures import gallery
from fastanchors_core.domains.image.prior import is_background
from fastanchors_core.support.pixels import read_pixels

QUARTERS = np.kron([[3, 500], [70000, 9]], np.ones((64, 64), dtype=int))


def collage(*names):
    a, b, c, d = (read_pixels(gallery()[name])[::4, ::4] for name in names)
    return np.vstack([np.hstack([a, b]), np.hstack([c, d])])


def has_strawberry(batch):
    return ((batch[..., 0] > 150) & (batch[..., 1] < 40)).sum(axis=(1, 2)) > 100


PROTOTYPE = collage("strawberry", "zebra", "koala", "camera")
INPUT = collage("camera", "koala", "strawberry", "zebra")


@pytest.fixture(scope="module")
def explainer():
    return ImageExplainer(has_strawberry, lambda _: QUARTERS, "grey")


@pytest.fixture(scope="module")
def image_bank(explainer):
    return explainer.pretrain([PROTOTYPE])


@pytest.mark.parametrize("method", ["fast", "paper"])
def test_ht_finds_the_same_thing_in_another_place(explainer, image_bank, method):
    result = explainer.explain(INPUT, image_bank, method=method, reuse=False)
    (match,) = result.borrowed.matches
    assert (match.source.segment, match.target.segment) == (3, 70000)
    assert result.conditions == (match.target,)


def test_a_match_that_lands_on_the_same_id_has_still_moved(explainer, image_bank):
    other = collage("strawberry", "duck", "dog", "violin")
    assert explainer.explain(other, image_bank, reuse=False).borrowed.matches[0].fate == "moved"
    assert explainer.explain(PROTOTYPE, image_bank, reuse=False).borrowed.matches[0].fate == "kept"


def test_a_bank_survives_saving_and_format_1_still_opens(explainer, image_bank, tmp_path):
    image_bank.save(tmp_path / "i.bank")
    result = explainer.explain(INPUT, RuleBank.load(tmp_path / "i.bank"), reuse=False)
    assert timeless(result) == timeless(explainer.explain(INPUT, image_bank, reuse=False))
    old = RuleBank.load(Path(__file__).parent / "banks" / "format-1-image.bank")
    borrowed = explainer.explain(INPUT, old, reuse=False).borrowed
    assert (borrowed.prototype_input.segmentation == QUARTERS).all()
    assert borrowed.prototype_input.pixels == pytest.approx(PROTOTYPE, abs=3)
    assert borrowed.matches[0].target.segment == 70000


def test_a_refresh_cuts_the_prototypes_as_the_new_explainer_does(image_bank):
    halves = ImageExplainer(has_strawberry, lambda _: np.indices((128, 128))[0] // 64, "grey")
    with pytest.warns(UserWarning, match="prototypes alone"):
        (prototype,) = halves.refresh(image_bank).prototypes
    assert [condition.segment for condition in prototype.conditions] == [0]


@pytest.mark.parametrize("damage", [{"pixels": "bm8="}, {"ids": [3]}, {"ids": [1, 2, 4, 5]}])
def test_a_damaged_picture_is_refused(image_bank, damage, tmp_path):
    (prototype,) = image_bank.prototypes
    damaged = replace(prototype, record=prototype.record | damage)
    replace(image_bank, prototypes=(damaged,)).save(tmp_path / "i.bank")
    with pytest.raises(FastAnchorsError, match="damaged"):
        RuleBank.load(tmp_path / "i.bank")


def test_the_shipped_bank_holds_no_gallery_picture():
    demo = load_pictures()
    opened = demo.explainer._open(demo.bank())
    assert len(opened.items) == 200 and demo.shipped_bank_path.stat().st_size < 25e6
    for path in demo.gallery.values():
        pixels = demo.model.prepare(path).astype(int)
        assert min(abs(pixels - item.pixels).mean() for item in opened.items) > 5


def test_a_class_without_prototypes_borrows_a_rule_and_it_lands_on_the_animal():
    demo = load_pictures()
    bank, tiger = demo.bank(), demo.gallery["tiger"]
    nearest = demo.explainer.explain(tiger, bank, method="paper", max_samples=3).borrowed
    assert nearest.matches == ()
    (match,) = demo.explainer.explain(tiger, bank, max_samples=3, reuse=False).borrowed.matches
    pixels, ids = demo.explainer.view(tiger)
    assert pixels[ids == match.target.segment].mean() < 200  # the background is white


def test_the_shipped_bank_lends_a_head_to_a_head_and_calls_no_bird_like_a_zebra():
    demo = load_pictures()
    squirrel, zebra = (
        demo.explainer.explain(demo.gallery[name], demo.bank(), max_samples=3, reuse=False).borrowed
        for name in ("squirrel", "zebra")
    )
    assert (squirrel.is_alike, zebra.is_alike) == (True, False)
    ids = demo.explainer.view(demo.gallery["squirrel"])[1]
    assert [match.target.segment for match in squirrel.matches] == [ids[80, 105]]  # its eye


def test_a_picture_bank_is_resumed_evaluated_audited_and_repaired(tmp_path):
    explainer = ImageExplainer(has_strawberry, lambda _: QUARTERS, "grey", model_id="berry")
    bare = collage("duck", "dog", "violin", "zebra")
    bank, again = (explainer.pretrain([PROTOTYPE, bare], checkpoint=tmp_path) for _ in range(2))
    assert (again.prototypes, again.arrays["salience"].tolist()) == (
        bank.prototypes,
        bank.arrays["salience"].tolist(),
    )
    report = explainer.evaluate(bank, [INPUT, PROTOTYPE])
    assert (report.summary["left_out"], report.summary["survived"]) == (1, 1)
    assert explainer.audit(bank).summary["stale_general"] == 0
    blind = ImageExplainer(lambda batch: np.zeros(len(batch), bool), lambda _: QUARTERS)
    assert blind.audit(bank).rules["stale"].tolist() == [True, False]
    repaired = explainer.repair(bank, drop=[1], add=[INPUT])
    assert [p.conditions[0].segment for p in repaired.prototypes] == [3, 70000]
    assert (repaired.arrays["salience"] == bank.arrays["salience"]).all()


def test_a_prototype_lends_only_if_the_model_is_sure_and_its_rule_is_no_background():
    def scores(batch):  # a strawberry in the last quarter casts doubt
        berry = has_strawberry(batch) * np.where(has_strawberry(batch[:, 64:, 64:]), 0.52, 0.9)
        return np.column_stack([1 - berry, berry])

    sure, explainer = np.full_like(INPUT, 255), ImageExplainer(scores, lambda _: QUARTERS, "grey")
    sure[:64, :64] = PROTOTYPE[:64, :64]
    doubted = sure[::-1, ::-1].copy()
    bank = explainer.pretrain([doubted, sure])
    rules = [prototype.conditions[0].segment for prototype in bank.prototypes]
    assert dict(zip(rules, bank.arrays["rule_lends"], strict=True)) == {3: True, 9: False}
    for method, lent in (("fast", 3), ("paper", 9)):
        (match,) = explainer.explain(doubted, bank, method=method, reuse=False).borrowed.matches
        assert match.source.segment == lent
    item = explainer._domain.read(sure)
    encoding = explainer._domain._encoding(item)
    places = {part.segment: place for place, part in enumerate(item.parts)}
    assert [is_background(item, encoding, [places[n]]) for n in (3, 9)] == [False, True]


def test_an_unlike_prototype_is_not_called_similar(explainer, image_bank):
    unlike = explainer.explain(read_pixels(gallery()["hen"])[:128, :128], image_bank, reuse=False)
    assert not unlike.borrowed.is_alike and "only a guess" in unlike.notes[-2]
    assert explainer.explain(INPUT, image_bank, reuse=False).borrowed.is_alike


def test_an_audit_hides_as_the_bank_did():
    marked = PROTOTYPE // 2
    marked[:64, :64] = 255, 0, 0
    mean, auto = (
        ImageExplainer(lambda b: b[:, 3, 3, 0] > 200, lambda _: QUARTERS, fill, model_id="mark")
        for fill in ("mean", "auto")
    )
    for builder, fill in ((mean, "mean"), (auto, "grey")):
        (row,) = auto.audit(builder.pretrain([marked])).rules.to_dict("records")
        assert (row["stale"], row["neighbourhood"]) == (False, f"superpixels:{fill}")


def test_extending_adds_a_picture_that_lends(explainer, image_bank, tmp_path):
    explainer.extend(image_bank, [INPUT]).save(tmp_path / "i.bank")
    lent = explainer.explain(INPUT, RuleBank.load(tmp_path / "i.bank"), reuse=False).borrowed
    assert (lent.prototype, lent.matches[0].fate) == (1, "kept")
