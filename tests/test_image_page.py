"""The Image page, driven by Streamlit's AppTest."""

import base64
import re
from functools import partial

import numpy as np
import pytest
import torch
import visiting
from planted import loans
from torchvision.models import ResNet18_Weights
from visiting import errors_of, finish_jobs, python_lines, text_of

from fastanchors_core import ImageClassifier
from fastanchors_core.demo import PicturesDemo
from fastanchors_core.domains.image.picture import Picture, SegmentCondition
from fastanchors_core.plots.views.image import PictureView
from fastanchors_core.support.pixels import encode_png, read_pixels

visit = partial(visiting.visit, "image")


def test_a_rules_superpixels_are_drawn_as_the_model_saw_them():
    pixels = np.random.default_rng(0).integers(256, size=(40, 40, 3), dtype=np.uint8)
    view = PictureView(Picture(pixels, np.indices((40, 40))[0] // 20), "grey", "halves")
    (content,) = re.findall('base64,([^"]+)', view.draw((SegmentCondition(1),)))
    drawn = read_pixels(base64.b64decode(content))
    assert (drawn[22:38, 2:38] == pixels[22:38, 2:38]).all()
    assert drawn[:18].std() < pixels.std() / 2


def test_a_flat_upload_needs_no_region_and_is_offered_another_fill():
    app = visit(input="Upload", bank="None", hide="mean", part="Details")
    flat = encode_png(np.full((50, 60, 3), (200, 30, 30), dtype=np.uint8))
    app.main.file_uploader[0].upload("flat.png", flat).run()
    assert errors_of(app) == []
    assert "No region needed" in text_of(app, "fa-warning")
    assert "x = 'flat.png'" in python_lines(app)
    assert {"Hide with blur", "Hide with grey"} <= {button.label for button in app.button}


def test_a_file_that_is_no_picture_gets_a_plain_message():
    app = visit(input="Upload", bank="None")
    (error,) = errors_of(app.main.file_uploader[0].upload("a.png", b"hello").run())
    assert "no picture" in error


class Brightness(torch.nn.Module):
    """A quick stand-in for a model that ships no bank."""

    def forward(self, batch):
        return batch[:, :2, 100:130:10, 100:130:10].amax(dim=(2, 3))


@pytest.fixture
def quick_yolo(monkeypatch):
    model = ImageClassifier(Brightness(), transform=ResNet18_Weights.DEFAULT.transforms())
    monkeypatch.setattr("fastanchors_core.demo.pictures.ImageClassifier", lambda _: model)
    pictures = PicturesDemo.training_pictures(None)[:11]
    monkeypatch.setattr(PicturesDemo, "training_pictures", lambda _: pictures)


def test_a_model_without_a_bank_borrows_one_and_builds_its_own_with_no_cache(
    quick_yolo, monkeypatch, tmp_path
):
    (tmp_path / "file").touch()
    monkeypatch.setenv("FASTANCHORS_CACHE", str(tmp_path / "file"))
    app = visiting.visit("data")
    app.main.file_uploader[0].upload("t.csv", loans(200).to_csv(index=False).encode()).run()
    app.selectbox("own-target").set_value("member").run().button("load-own").click().run()
    app.query_params["image_model"] = "YOLOv8n-cls"
    app.switch_page("pages/image.py").run()
    assert errors_of(app) == []
    assert "Prototype" in text_of(app, "fa-pairs")
    assert "demo.bank()" in python_lines(app)
    next(b for b in app.sidebar.button if b.label == "Build its own bank").click().run()
    assert errors_of(finish_jobs(app)) == []
    assert "pictures-yolo" in python_lines(app)
    app.switch_page("pages/tabular.py").run()  # its sidebar looks through every kind of job
    assert errors_of(app) == [] and "Build a bank" in [one.label for one in app.sidebar.button]


def test_the_crop_of_a_wide_upload_is_named_and_can_be_moved(quick_yolo, tmp_path, monkeypatch):
    wide = np.full((100, 300, 3), (0, 200, 0), dtype=np.uint8)
    wide[:, :100] = 250, 0, 0
    app = visit(image_model="YOLOv8n-cls", input="Upload", bank="None")
    app.main.file_uploader[0].upload("wide.png", encode_png(wide)).run()
    assert "predicts class 1" in text_of(app) and "sees 26% of" in app.main.slider[0].label
    assert "predicts class 0" in text_of(app.main.slider[0].set_value(0).run())
    monkeypatch.chdir(tmp_path)
    (tmp_path / "wide.png").write_bytes(encode_png(wide))
    exec(python_lines(app), names := {})
    assert names["result"].label == "class 0"


def test_without_the_extra_it_shows_the_command(monkeypatch):
    monkeypatch.setattr(
        "fastanchors_core.support.extras._is_there", lambda module: module != "timm"
    )
    assert visit().code[0].value == "pip install timm"
