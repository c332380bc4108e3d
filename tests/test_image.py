"""Pictures with planted models, which need no torch."""

import json
import subprocess
import sys

import numpy as np
import pytest

from fastanchors_core import FastAnchorsError, ImageExplainer

NOISE = np.random.default_rng(0).integers(256, size=(40, 40, 3), dtype=np.uint8)


def grid(ids):
    """A segmenter that cuts the picture into equal cells with these ids."""
    ids = np.array(ids)
    return lambda _: np.kron(ids, np.ones((40 // len(ids), 40 // ids.shape[1]), dtype=int))


def needs(*points):
    """A model that says whether all these pixels are untouched."""
    return lambda batch: np.all([batch[:, *p] == NOISE[p] for p in points], axis=(0, 2))


def segments_of(result):
    return sorted(condition.segment for condition in result.conditions)


@pytest.mark.parametrize("method", ["fast", "vanilla"])
@pytest.mark.parametrize("ids", [[[1, 2], [3, 4]], [[70000, -3], [0, 12]]])
def test_every_segment_can_be_chosen_whatever_its_id(ids, method):
    for row, column in np.ndindex(2, 2):
        explainer = ImageExplainer(needs((20 * row + 1, 20 * column + 1)), grid(ids))
        assert segments_of(explainer.explain(NOISE, method=method)) == [ids[row][column]]


def test_it_works_at_50_superpixels():
    explainer = ImageExplainer(needs((1, 1), (39, 39), (20, 9)), grid(np.arange(50).reshape(5, 10)))
    result = explainer.explain(NOISE)
    assert (result.status, segments_of(result), result.coverage) == (
        "certified",
        [0, 22, 49],
        1 / 8,
    )
    assert [flip.segment for flip in explainer.flips(NOISE)] == [0, 22, 49]


def test_a_result_carries_its_segmentation_as_plain_json():
    cut = grid([[1, 2], [3, 9]])
    saved = json.loads(json.dumps(ImageExplainer(needs((30, 30)), cut).explain(NOISE).to_dict()))
    assert saved["conditions"] == [{"segment": 9}]
    assert saved["segmentation"] == cut(NOISE).tolist()


@pytest.mark.parametrize(
    ("fill", "expected"),
    [
        ("mean", NOISE[:, 20:].mean(axis=(0, 1)).round()),
        ("gray", (128, 128, 128)),
        (np.full((7, 5, 3), (1, 2, 3), dtype=np.uint8), (1, 2, 3)),
    ],
)
def test_a_fill_hides_only_what_is_outside_the_rule(fill, expected):
    explainer = ImageExplainer(needs((0, 39)), grid([[5, 6]]), fill)
    check = explainer.measure(NOISE, [{"segment": 5}], samples=400)
    assert check.precision == pytest.approx(0.5, abs=0.1)
    assert len(check.agreeing) == len(check.disagreeing) == 1  # there are no others
    assert (check.agreeing == NOISE).all()
    assert (check.disagreeing[:, :, :20] == NOISE[:, :20]).all()
    assert (check.disagreeing[:, :, 20:] == expected).all()


def test_a_blur_smooths_the_hidden_part():
    explainer = ImageExplainer(needs((0, 39)), grid([[5, 6]]), "blur")
    hidden = explainer.measure(NOISE, [], samples=20).disagreeing[0, :, 20:]
    assert 0 < hidden.std() < NOISE.std() / 3


@pytest.mark.parametrize("picture", [NOISE, np.full((30, 30, 3), 200, dtype=np.uint8)])
def test_a_model_that_reads_the_mean_colour_needs_no_region(picture):
    def is_as_bright(batch):
        return abs(batch.mean(axis=(1, 2, 3)) - picture.mean()) < 5

    result = ImageExplainer(is_as_bright, fill="mean").explain(picture)
    assert (result.status, result.conditions) == ("certified", ())
    assert "No region needed" in result.notes[0]
    assert "blur or grey" in result.notes[0]


def test_where_the_mean_colour_hides_nothing_the_default_goes_on_to_grey():
    picture = NOISE // 2
    picture[:8, :4] = 255, 0, 0  # all of one superpixel

    def has_mark(batch):
        asked.append(len(batch))
        return batch[:, 3, 2, 0] > 200

    cut, asked = grid(np.arange(50).reshape(5, 10)), []
    result = (explainer := ImageExplainer(has_mark, cut)).explain(picture)
    assert (result.samples, result.model_calls) == (sum(asked), len(asked))
    assert (segments_of(result), result.neighbourhood) == ([0], "superpixels:grey")
    assert "becomes grey here" in result.notes[0] and not result.masked_label
    assert explainer.measure(picture, [], samples=200).precision == pytest.approx(0.5, abs=0.15)
    assert (explainer.flips(picture), explainer.fill_for(picture)) == ([*result.conditions], "grey")
    assert explainer.explain(NOISE // 2).neighbourhood == "superpixels:mean"
    assert ImageExplainer(has_mark, cut, "mean").explain(picture).conditions == ()


@pytest.mark.parametrize("segmenter", ["slic", "quickshift", "felzenszwalb"])
@pytest.mark.parametrize("count", [15, 50])
def test_named_segmenters_make_about_as_many_as_asked(segmenter, count):
    from skimage.data import chelsea

    _, ids = ImageExplainer(len, segmenter, segments=count).view(chelsea())
    assert ids.shape == chelsea().shape[:2]
    assert ids[0, 0] == 1
    assert 0.6 * count <= len(np.unique(ids)) == ids.max() <= 1.2 * count


@pytest.mark.parametrize("segmenter", ["slic", "quickshift", "felzenszwalb"])
@pytest.mark.parametrize("shape", [(1, 1), (1, 9), (3, 3)])
def test_a_tiny_picture_is_explained(segmenter, shape):
    explainer = ImageExplainer(lambda batch: [1] * len(batch), segmenter)
    assert explainer.explain(NOISE[: shape[0], : shape[1]]).status == "certified"


def test_calls_shrink_as_the_picture_grows():
    sent = []
    explainer = ImageExplainer(lambda batch: sent.append(batch.nbytes) or [1] * len(batch))
    explainer.explain(np.zeros((1500, 1500, 3), dtype=np.uint8), max_samples=30)
    assert 30 << 20 < max(sent) <= 64 << 20


def test_a_model_that_writes_into_its_input_changes_nothing():
    def careless(batch):
        answers = needs((1, 1))(batch)
        batch[:] = 0
        return answers

    picture = NOISE.copy()
    assert segments_of(ImageExplainer(careless, grid([[1, 2]])).explain(picture)) == [1]
    assert (picture == NOISE).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"segmenter": "watershed"}, "must be slic"),
        ({"segmenter": lambda _: np.zeros((3, 3), int)}, r"of shape \(40, 40\)"),
        ({"segmenter": lambda p: p[..., 0] / 2}, "float64"),
        ({"segmenter": lambda _: np.arange(1600).reshape(40, 40)}, "limit is 500"),
        ({"segmenter": lambda _: 1 / 0}, "segmenter raised ZeroDivisionError"),
        ({"segments": 0}, "segments"),
        ({"fill": "black"}, "must be auto, mean, blur, grey or a picture"),
    ],
)
def test_a_bad_setting_is_named(options, message):
    with pytest.raises(FastAnchorsError, match=message):
        ImageExplainer(needs((1, 1)), **options).explain(NOISE)


def test_a_rule_on_a_missing_superpixel_is_refused():
    with pytest.raises(FastAnchorsError, match=r"no superpixel 0\. Its superpixels are 1, 2"):
        ImageExplainer(needs((1, 1)), grid([[1, 2]])).measure(NOISE, [{"segment": 0}])


def test_explaining_a_function_loads_no_torch():
    code = (
        "import sys, numpy, fastanchors_core as f;"
        "f.ImageExplainer(lambda b: [1] * len(b)).explain(numpy.zeros((9, 9, 3), 'uint8'));"
        "assert 'torch' not in sys.modules"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
