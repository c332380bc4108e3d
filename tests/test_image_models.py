"""Real image networks, against their own libraries' answers."""

import json
import os
import pickle

import numpy as np
import pytest
import timm
import torch
import torchvision
import transformers
from PIL import Image

from benchmarks.image_yolo import trained_yolo
from fastanchors_core import FastAnchorsError, ImageClassifier, ImageExplainer
from fastanchors_core.cli.main import main
from fastanchors_core.demo.pictures import IMAGE_MODEL_NAMES, gallery
from fastanchors_core.models.image import yolo

RESNET = IMAGE_MODEL_NAMES["resnet18"]
PHOTOS = [Image.open(gallery()[name]).crop((0, 20, 256, 230)) for name in ("tiger", "coffee")]


@pytest.fixture(scope="module")
def resnet():
    return ImageClassifier(RESNET)


def probabilities(module, transform):
    with torch.inference_mode():
        return module.eval()(torch.stack([*map(transform, PHOTOS)])).softmax(1).numpy()


def test_timm(resnet):
    module = timm.create_model(f"hf-hub:{RESNET}", pretrained=True)
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(module))
    expected = pytest.approx(probabilities(module, transform), abs=1e-4)
    assert resnet.predict_proba(PHOTOS) == expected
    assert ImageClassifier(module).predict_proba(PHOTOS) == expected
    assert resnet.predict(PHOTOS).tolist() == ["tiger", "espresso"]
    assert len({*resnet.classes_}) == 1000
    assert len(pickled := pickle.dumps(resnet)) < 1000
    assert pickle.loads(pickled).model_id == resnet.model_id


def test_only_an_array_of_the_models_size_counts_as_prepared(resnet):
    square = PHOTOS[0].resize((224, 224))
    assert (resnet.prepare(np.array(square)) == square).all()
    assert (resnet.prepare(square) != square).any()
    with pytest.raises(FastAnchorsError, match="Expected a list of pictures"):
        resnet.predict(np.array(square))


def test_torchvision_by_name_and_as_a_module(resnet, monkeypatch):
    """Its weights are on no hub, so timm's stand in for the download."""
    state, weights = resnet._network.module.state_dict(), torchvision.models.ResNet18_Weights
    monkeypatch.setattr("torchvision.models._api.load_state_dict_from_url", lambda *_, **__: state)
    module = torchvision.models.resnet18(weights=weights.DEFAULT)
    wrapped = ImageClassifier(module)
    assert module.training
    expected = pytest.approx(probabilities(module, weights.DEFAULT.transforms()), abs=1e-4)
    assert wrapped.predict_proba(PHOTOS) == expected
    assert ImageClassifier("torchvision:resnet18").predict_proba(PHOTOS) == expected
    with pytest.raises(FastAnchorsError, match=r"ImageClassifier\(network\)"):
        ImageExplainer(module)


def test_transformers():
    name = "microsoft/resnet-50"
    model, theirs = ImageClassifier(name), transformers.pipeline("image-classification", name)
    best = [answers[0] for answers in theirs(PHOTOS)]
    assert model.predict(PHOTOS).tolist() == [one["label"].split(",")[0] for one in best]
    scores = [one["score"] for one in best]
    assert model.predict_proba(PHOTOS).max(axis=1) == pytest.approx(scores, abs=1e-3)


def test_the_tuned_path_gives_the_answers_of_the_pictures_that_are_drawn(resnet):
    explainer = ImageExplainer(resnet)
    picture = explainer._domain.read(PHOTOS[0])
    neighbourhood = explainer._domain.neighbourhood(picture, "tiger", False, ())
    masked = neighbourhood.inputs(neighbourhood.draw([((), 11)], np.random.default_rng(0)).codes)
    assert (explainer.view(picture.pixels)[0] == picture.pixels).all()
    assert resnet.predict_proba(masked) == pytest.approx(resnet.predict_proba(masked.pixels()))
    assert np.ptp(resnet.predict_proba(masked).max(axis=1)) > 0.01


@pytest.fixture(scope="module")
def tiny_yolo(tmp_path_factory):
    """Trained to tell red noise from blue, so that swapped channels would show."""
    folder, rng, files = tmp_path_factory.mktemp("yolo"), np.random.default_rng(0), []
    for name, tint in (("red", (255, 60, 60)), ("blue", (60, 60, 255))):
        (folder / name).mkdir()
        for number in range(24):
            files.append(folder / name / f"{number}.png")
            Image.fromarray(rng.integers(tint, size=(40, 56, 3), dtype=np.uint8)).save(files[-1])
    return trained_yolo(files, files[::12], folder, side=32, epochs=12), files[::12]


def test_yolo_answers_as_ultralytics_does(tiny_yolo):
    weights, files = tiny_yolo
    model, files = ImageClassifier(weights), [*files, *gallery().values()]
    theirs = yolo.import_ultralytics().YOLO(weights).predict(files, verbose=False)
    assert model.predict(files).tolist() == [one.names[one.probs.top1] for one in theirs]
    expected = np.array([one.probs.data.numpy() for one in theirs])
    assert model.predict_proba(files) == pytest.approx(expected, abs=1e-3)
    assert model.predict(files[:4]).tolist() == ["red", "red", "blue", "blue"]
    assert Image.open.__module__ == "PIL.Image"
    assert (os.environ["YOLO_OFFLINE"], os.environ["YOLO_AUTOINSTALL"]) == ("true", "false")


def test_the_command_builds_a_bank_from_a_folder_and_explains(tiny_yolo, tmp_path, capsys):
    weights, files = tiny_yolo
    for number, file in enumerate(files):
        (tmp_path / f"{number}.png").write_bytes(file.read_bytes())
    (tmp_path / "broken.png").write_bytes(files[0].read_bytes()[:99])
    bank, model = str(tmp_path / "y.bank"), ["--model", str(weights), "--fill", "grey"]
    assert (
        main(
            [
                "bank",
                "build",
                "--data",
                str(tmp_path),
                "--n",
                "2",
                "--jobs",
                "1",
                "--out",
                bank,
                *model,
            ]
        )
        == 0
    )
    assert "Left out" in capsys.readouterr().err
    assert (
        main(["explain", "--image", str(files[0]), "--bank", bank, "--no-reuse", "--json", *model])
        == 0
    )
    result = json.loads(capsys.readouterr().out)
    assert (result["label"], np.shape(result["segmentation"])) == ("red", (32, 32))
    assert result["prototype"] in (0, 1)


def test_a_published_name_is_fetched_once_or_says_where_to_put_it(tiny_yolo, monkeypatch):
    monkeypatch.setattr(yolo, "_download", lambda path: 1 / 0)
    with pytest.raises(FastAnchorsError, match=r"could not be downloaded.*save it as"):
        ImageClassifier("yolov8s-cls")
    monkeypatch.setattr(yolo, "_download", lambda path: path.write_bytes(tiny_yolo[0].read_bytes()))
    assert ImageClassifier("yolov8s-cls").classes_ == ["blue", "red"]
    monkeypatch.setattr(yolo, "_download", lambda path: path.unlink())
    assert ImageClassifier("yolov8s-cls.pt").classes_ == ["blue", "red"]


def test_a_worker_refuses_weights_that_have_changed(tiny_yolo, tmp_path):
    (weights := tmp_path / "best.pt").write_bytes(tiny_yolo[0].read_bytes())
    sent = pickle.dumps(ImageClassifier(weights))
    yolo.import_ultralytics().YOLO(weights).save(weights)
    with pytest.raises(FastAnchorsError, match="has changed since"):
        pickle.loads(sent)


def test_the_wrong_kind_of_file_is_refused(tmp_path):
    yolo.import_ultralytics().YOLO("yolov8n.yaml").save(tmp_path / "detector.pt")

    class RunsCode:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    torch.save({"model": RunsCode()}, tmp_path / "code.pt")
    yolo.import_ultralytics().nn.tasks.SAFE_LOAD = False  # as if imported before our guards
    (tmp_path / "text.pt").write_text("no weights")
    for name, message in (
        ("detector.pt", "task 'detect'"),
        ("code.pt", "cannot be loaded"),
        ("text.pt", "cannot be loaded"),
        ("missing.pt", "There is no file"),
        ("model.pth", "no model that can be opened"),
        ("", "cannot be loaded as an image classifier"),
    ):
        with pytest.raises(FastAnchorsError, match=message):
            ImageClassifier(tmp_path / name)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(("library", "release"), [("ultralytics", "8.4.9"), ("torch", "2.5.1+cpu")])
def test_releases_without_the_restricted_loader_are_refused(
    library, release, tmp_path, monkeypatch
):
    yolo.import_ultralytics()
    monkeypatch.setattr(f"{library}.__version__", release)
    (tmp_path / "best.pt").touch()
    with pytest.raises(FastAnchorsError, match=f"running its code. Upgrade {library} to"):
        ImageClassifier(tmp_path / "best.pt")
