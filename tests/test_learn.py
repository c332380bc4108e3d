"""The Learn page, and the toy on which it runs the real search."""

import numpy as np
import pytest
from visiting import errors_of, text_of, visit

from fastanchors_core.demo.toy import (
    Point,
    box_just_below,
    box_of,
    grid_explainer,
    lucb_rounds,
    repeated_tests,
    shrinking_boxes,
    toy_bank,
    toy_explainer,
)
from fastanchors_core.search.published import BATCH, TOLERANCE
from fastanchors_core.ui.learn.page import OPENING

STEPS = [
    "A rule is a box",
    "Why so many samples",
    "Borrow (HT)",
    "Refine (VT)",
    "The certificate",
    "Real rows",
]


@pytest.mark.parametrize("point", [OPENING.point, Point(10, 95), Point(84, 14)])
def test_the_counted_precision_is_the_one_that_the_explainer_samples(point):
    for box in shrinking_boxes(point)[::12]:
        measured = toy_explainer().measure(point._asdict(), box.conditions, samples=40_000)
        assert box.precision == pytest.approx(measured.precision, abs=0.008)
        assert box.coverage == pytest.approx(measured.coverage)


def test_the_rounds_end_exactly_when_the_bounds_have_closed():
    rounds = lucb_rounds(OPENING.point)
    assert [now.doubt <= TOLERANCE for now in rounds] == [False] * (len(rounds) - 1) + [True]
    for number, now in enumerate(rounds[1:], start=1):
        assert sum(one.was_sampled for one in now.candidates) == 2
        assert sum(one.samples - 1 for one in now.candidates) == 2 * BATCH * number
    for one in rounds[-1].candidates:
        truth = box_of(OPENING.point, one.conditions).precision
        assert one.precision.lower <= truth <= one.precision.upper


def test_only_the_published_test_lets_a_box_below_the_target_through():
    boxes = shrinking_boxes(OPENING.point)
    bad = max((box for box in boxes if box.precision < 0.95), key=lambda box: box.precision)
    tries = repeated_tests(OPENING.point, bad.conditions, 0.95, 60)
    assert tries["fast"]["passed"].mean() <= 0.05 < tries["vanilla"]["passed"].mean()
    assert np.median(tries["fast"]["precision"]) == pytest.approx(bad.precision, abs=0.01)
    good = next(box for box in boxes if box.precision > 0.985)
    assert repeated_tests(OPENING.point, good.conditions, 0.95, 20)["fast"]["passed"].mean() > 0.9


def test_a_larger_bank_holds_the_prototypes_of_a_smaller_one():
    small, large = ({tuple(one.record) for one in toy_bank(n).prototypes} for n in (4, 8))
    assert (len(small), len(large), small < large) == (4, 8, True)


def test_next_walks_through_a_box_that_ht_moves_and_vt_tightens():
    app, seen = visit("learn"), []
    for step in STEPS:
        assert (app.segmented_control("step").value, errors_of(app)) == (step, [])
        seen.append(text_of(app))
        if step != STEPS[-1]:
            next(button for button in app.button if button.label == "Next step").click().run()
    assert "moved to" in seen[2]
    assert "✕ below τ" in seen[2]
    assert "✓ reaches τ" in seen[3]
    assert "Certified." in seen[3]


def test_the_box_reaches_the_target_as_it_shrinks():
    app = visit("learn")
    assert "holds everyone" in text_of(app.slider("shrink").set_value(0).run())
    assert "Precision100%✓" in text_of(app.slider("shrink").set_value(100).run())


@pytest.mark.parametrize("step", STEPS)
@pytest.mark.parametrize(
    "query",
    [
        {"income": "1", "debt": "99", "target": "0.7", "prototypes": "2"},
        {"income": "45", "debt": "46", "target": "0.99", "prototypes": "2"},  # on the boundary
        {"income": "84", "debt": "14", "prototypes": "2"},  # in the pocket
    ],
)
def test_every_step_works_wherever_the_class_drags(step, query):
    app = visit("learn", step=step, **query)
    assert (errors_of(app), list(app.warning)) == ([], [])
    assert app.get("plotly_chart")


@pytest.mark.parametrize("point", [Point(50, 54), Point(50, 68), Point(86, 14)])
def test_the_box_just_below_the_target_is_so_and_holds_the_star(point):
    box = box_just_below(point, 0.95)
    assert 0.9 < box.precision < 0.95
    assert all(side.holds(getattr(point, side.column)) for side in box.conditions)


@pytest.mark.parametrize("seed", range(6))
def test_a_box_in_the_pocket_has_a_width(seed):
    point = {"income": 86, "debt": 14}
    result = grid_explainer().explain(point, neighbourhood="overwritten", seed=seed)
    assert result.status == "certified" and result.coverage > 0.002
