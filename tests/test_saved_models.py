"""Models as their libraries save and hold them. Each gives its own labels and a fingerprint."""

import codecs
import gzip
import io
import pickle
import re
import zipfile
from pathlib import Path

import catboost
import joblib
import lightgbm
import mlflow.lightgbm
import mlflow.onnx
import mlflow.pyfunc
import mlflow.sklearn
import numpy as np
import onnx
import pandas as pd
import polars as pl
import pytest
import skl2onnx
import skops.io
import torch
import transformers
import xgboost
from PIL import Image
from skl2onnx.common.data_types import StringTensorType
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.feature_selection import SelectKBest, mutual_info_classif
from sklearn.gaussian_process import GaussianProcessClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import TunedThresholdClassifierCV
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import SplineTransformer
from test_contract import AS_CATEGORIES, assert_same_labels, fitted, forest, loaded, one_hot, saved

from fastanchors_core import (
    FastAnchorsError,
    ImageExplainer,
    LimeExplainer,
    TabularExplainer,
    TextExplainer,
    Thresholded,
    load_model,
)
from fastanchors_core.demo.reviews import HUB_NAMES
from fastanchors_core.models.identity import fingerprint
from fastanchors_core.readers.models.formats import PickleRefusedError, read_model
from fastanchors_core.support import extras

ROWS = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 3)).round(2), columns=[*"abc"])
TWO = (ROWS["a"] + ROWS["b"] > 0).astype(int)
THREE = TWO + (ROWS["c"] > 1)
FLOATS = ROWS.to_numpy(np.float32)


def uploaded(content):
    return read_model(content, "model", allow_pickle=False)


def assert_explains(open_model, expected, rows=ROWS):
    """In Python and from a file of rows, and a bank stays certified for the model opened again."""
    explainer = TabularExplainer(open_model(), rows)
    assert explainer.predict(rows) == np.ravel(expected).tolist()
    assert_same_labels(loaded(open_model(), saved(rows, "csv")), expected)
    bank = explainer.pretrain(n=1, progress=False)
    again = TabularExplainer(open_model(), rows)
    assert again.bank_mismatch(bank) is None
    assert pickle.loads(pickle.dumps(again)).explain(rows.iloc[0]) == explainer.explain(
        rows.iloc[0]
    )


@pytest.mark.parametrize(
    "objective",
    [f"binary:{one}" for one in ("logistic", "logitraw", "hinge")]
    + ["reg:logistic", "multi:softmax", "multi:softprob"],
)
def test_an_xgboost_booster_is_a_classifier_with_every_such_objective(objective):
    more, outcomes = ({"num_class": 3}, THREE) if "multi" in objective else ({}, TWO)
    booster = xgboost.train({"objective": objective, **more}, xgboost.DMatrix(ROWS, outcomes), 2)
    margins = booster.predict(xgboost.DMatrix(ROWS), output_margin=True)
    expected = margins.argmax(axis=1) if more else (margins > 0).astype(int)
    assert TabularExplainer(booster, ROWS).predict(ROWS) == expected.tolist()
    opened = uploaded(bytes(booster.save_raw("json")))
    assert_same_labels(loaded(opened, saved(ROWS, "csv")), expected)
    if objective != "binary:hinge":
        assert LimeExplainer(booster, ROWS).explain(ROWS.iloc[0], samples=200).label == expected[0]
        assert Thresholded(booster, 0.99, label=1).predict(ROWS).sum() < expected.sum()


@pytest.mark.parametrize(("objective", "outcomes"), [("binary", TWO), ("multiclass", THREE)])
def test_a_lightgbm_file_opens_however_an_editor_saved_it(objective, outcomes):
    model = lightgbm.LGBMClassifier(n_estimators=9, objective=objective, verbose=-1)
    text = model.fit(ROWS, outcomes).booster_.model_to_string().encode()
    spellings = iter([codecs.BOM_UTF8 + text.replace(b"\n", b"\r\n"), text, text])
    assert_explains(lambda: uploaded(next(spellings)), model.predict(ROWS))


def test_catboost_files_hold_classifiers_and_regressors(tmp_path):
    quiet = {"verbose": 0, "allow_writing_files": False}
    model = catboost.CatBoostClassifier(9, **quiet).fit(ROWS, np.array(["no", "yes"])[TWO])
    model.save_model(path := tmp_path / "model.cbm")
    assert_explains(lambda: load_model(path), model.predict(ROWS))
    model = catboost.CatBoostRegressor(9, **quiet).fit(ROWS, ROWS["a"])
    model.save_model(path)
    labels = np.where(model.predict(ROWS) > 0, "above 0", "at most 0")
    assert_same_labels(loaded(load_model(path), saved(ROWS, "csv"), threshold=0), labels)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("zipmap", [True, False])
@pytest.mark.parametrize("estimator", [forest(), MLPClassifier(8, random_state=0)])
def test_an_onnx_classifier_keeps_its_classes_and_scores(estimator, zipmap):
    model = estimator.fit(FLOATS, np.array(["low", "mid", "high"])[THREE])
    content = skl2onnx.to_onnx(model, FLOATS, options={"zipmap": zipmap}).SerializeToString()
    assert_explains(lambda: uploaded(content), model.predict(FLOATS))
    opened = uploaded(content)
    assert opened.classes_.tolist() == model.classes_.tolist()
    assert opened.predict_proba(ROWS) == pytest.approx(model.predict_proba(FLOATS), abs=1e-5)


def test_onnx_takes_columns_by_name_texts_and_regressions():
    rows = pd.DataFrame({"monthly income": np.arange(90) % 9, "job": [" a", " b", "c"] * 30})
    encoder = make_column_transformer((one_hot(), ["job"]), remainder="passthrough")
    outcomes = (rows["job"] == " b") & (rows["monthly income"] > 2)
    model = make_pipeline(encoder, forest()).fit(rows, outcomes.astype(int))
    graph = skl2onnx.to_onnx(model, rows.astype({"job": object, "monthly income": "float32"}))
    assert_explains(
        lambda: uploaded(graph.SerializeToString()), model.predict(rows), rows.iloc[:, ::-1]
    )

    texts = ["a good film", "a film", "a dull film"]
    model = make_pipeline(CountVectorizer(lowercase=False), LogisticRegression(C=99)).fit(
        texts, [1, 0, 0]
    )
    graph = skl2onnx.to_onnx(model, initial_types=[("text", StringTensorType([None]))])
    result = TextExplainer(uploaded(graph.SerializeToString())).explain("what a good film")
    assert [condition.word for condition in result.conditions] == ["good"]

    graph = skl2onnx.to_onnx(LinearRegression().fit(FLOATS, FLOATS[:, 0]), FLOATS)
    with pytest.raises(FastAnchorsError, match="is a regressor"):
        TabularExplainer(opened := uploaded(graph.SerializeToString()), ROWS)
    assert set(TabularExplainer(Thresholded(opened, 0), ROWS).predict(ROWS)) == {
        "above 0",
        "at most 0",
    }


def linear_graph(batch):
    weights = onnx.numpy_helper.from_array(np.array([[0, 1], [0, 1], [0, 0]], np.float32), "w")
    x, y = (
        onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [batch, width])
        for name, width in (("x", 3), ("y", 2))
    )
    node = onnx.helper.make_node("MatMul", ["x", "w"], ["y"])
    graph = onnx.helper.make_graph([node], "linear", [x], [y], [weights])
    return onnx.helper.make_model(
        graph, ir_version=9, opset_imports=[onnx.helper.make_opsetid("", 17)]
    )


def test_onnx_weights_in_another_file_are_read_by_path_and_never_for_an_upload(
    tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    onnx.save(linear_graph(7), "m.onnx", save_as_external_data=True, location="w", size_threshold=0)
    assert TabularExplainer(load_model("m.onnx"), ROWS).predict(ROWS) == TWO.tolist()
    with pytest.raises(FastAnchorsError, match="keeps its weights in another file"):
        uploaded(Path("m.onnx").read_bytes())


class Doubling(mlflow.pyfunc.PythonModel):
    def predict(self, context, model_input, params=None):
        return pd.DataFrame({"decision": np.where(2 * model_input["n"] > 7, "high", "low")})


@pytest.mark.filterwarnings("ignore")
def test_mlflow_folders_of_a_library_and_of_own_code(tmp_path):
    model, options = forest().fit(ROWS, THREE), {"pip_requirements": []}
    mlflow.sklearn.save_model(
        model, tmp_path / "forest", serialization_format="cloudpickle", **options
    )
    assert_explains(lambda: load_model(tmp_path / "forest"), model.predict(ROWS))
    mlflow.lightgbm.save_model(fitted("lightgbm").booster_, tmp_path / "trees", **options)
    own = loaded(load_model(tmp_path / "trees"), saved(AS_CATEGORIES, "csv"))
    assert_same_labels(own, fitted("lightgbm").predict(AS_CATEGORIES))

    rows = pd.DataFrame({"n": np.arange(60) % 8, "other": np.arange(60) % 3})
    signature = mlflow.models.infer_signature(rows[["n"]].astype(float))
    mlflow.pyfunc.save_model(
        tmp_path / "own", python_model=Doubling(), signature=signature, **options
    )
    expected = np.where(rows["n"] > 3, "high", "low")
    own = pickle.loads(pickle.dumps(load_model(tmp_path / "own")))
    assert TabularExplainer(own, rows).predict(rows) == expected.tolist()
    assert_same_labels(loaded(own, saved(rows, "csv")), expected)
    assert fingerprint(own) is None

    mlflow.onnx.save_model(linear_graph(None), tmp_path / "graph", **options)
    before = fingerprint(load_model(tmp_path / "graph"))
    moved = (tmp_path / "graph").rename(tmp_path / "moved")
    assert before and fingerprint(load_model(moved)) == before
    (moved / "weights.bin").write_bytes(b"new")
    assert fingerprint(load_model(moved)) != before


@pytest.mark.filterwarnings("ignore")
def test_an_mlflow_signature_orders_the_columns_of_an_estimator_without_names(tmp_path):
    model, signature = forest().fit(ROWS.to_numpy(), TWO), mlflow.models.infer_signature(ROWS)
    options = {"serialization_format": "cloudpickle", "pip_requirements": []}
    mlflow.sklearn.save_model(model, tmp_path / "m", signature=signature, **options)
    rows, expected = ROWS.iloc[:, ::-1], model.predict(ROWS.to_numpy())
    assert_explains(lambda: load_model(tmp_path / "m"), expected, rows)
    strict = Thresholded(load_model(tmp_path / "m"), 0.95)
    expected = Thresholded(model, 0.95).predict(ROWS.to_numpy()).tolist()
    assert TabularExplainer(strict, pl.from_pandas(rows)).predict(rows) == expected


@pytest.mark.parametrize("levels", [[7, 3, 20, 1], [*"pqrs"]], ids=["numbers", "text"])
def test_boosting_libraries_get_their_categories_from_polars_and_arrow(levels):
    plain = ROWS.assign(c=levels * 75)
    rows, outcomes = plain.astype({"c": "category"}), plain["c"].isin(levels[::3]).astype(int)
    quiet = {"verbose": 0, "allow_writing_files": False, "thread_count": 1}
    frame = pl.from_pandas(plain).with_columns(b=pl.Series([None, np.nan, 1.0] * 100))
    for model in (
        lightgbm.train({"objective": "binary", "verbose": -1}, lightgbm.Dataset(rows, outcomes), 3),
        xgboost.XGBClassifier(n_estimators=3, enable_categorical=True).fit(rows, outcomes),
        catboost.CatBoostClassifier(9, cat_features=["c"], **quiet).fit(rows, outcomes),
    ):
        for given in (frame, frame.to_arrow(), pl.from_pandas(rows)):
            assert TabularExplainer(model, given).predict(given) == outcomes.tolist()
        assert TabularExplainer(Thresholded(model, 0.5), frame).predict(frame) == outcomes.tolist()


@pytest.mark.parametrize(("kind", "code"), [(str, "010"), (int, 10)])
def test_catboost_codes_are_shown_as_it_was_trained_on_them(kind, code):
    rows = ROWS.assign(c=["010", "020", "105"] * 100)
    model = catboost.CatBoostClassifier(9, cat_features=["c"], verbose=0, allow_writing_files=False)
    model.fit(rows.astype({"c": kind}), outcomes := (rows["c"] == "010").astype(int))
    own = loaded(model, saved(rows, "csv"))
    assert_same_labels(own, outcomes)
    assert [one.value for one in own.explainer.explain(own.inputs.iloc[0]).conditions] == [code]


def test_a_boosters_numbered_classes_get_a_note_without_a_target():
    model, content = lightgbm.LGBMClassifier(n_estimators=2, verbose=-1), saved(ROWS, "csv")
    assert "--class-names" in loaded(model.fit(ROWS, THREE).booster_, content).warnings[0]
    assert not loaded(model, content).warnings


class Network(torch.nn.Module):
    def __init__(self, scale=1.0):
        super().__init__()
        torch.manual_seed(0)
        self.scale, self.norm = scale, torch.nn.BatchNorm1d(3)
        self.layers = torch.nn.Sequential(torch.nn.Dropout(), torch.nn.Linear(3, 3))

    def forward(self, rows):
        return self.layers(self.scale * self.norm(rows))


def test_a_torch_module_answers_in_eval_mode_and_is_left_as_it_was():
    expected = Network().eval()(torch.tensor(FLOATS)).argmax(dim=1).numpy()
    assert_explains(Network, expected)
    explainer = TabularExplainer(network := Network(), FLOATS)
    assert network.layers[0].training and not network.norm.running_mean.any()
    assert fingerprint(network) == fingerprint(Network()) != fingerprint(Network(2.0))
    with torch.no_grad():
        network.layers[1].weight.mul_(2)
    with pytest.raises(FastAnchorsError, match="fitted again or changed"):
        explainer.explain(FLOATS[0])
    with pytest.raises(FastAnchorsError, match="takes numbers"):
        TabularExplainer(Network(), ROWS.assign(c="text"))


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_a_function_may_take_and_return_tensors(dtype):
    weights = torch.tensor([[0, 1], [0, 0], [0, 0]], dtype=dtype, requires_grad=True)
    rows, expected = torch.tensor(FLOATS), (ROWS["a"] > 0).astype(int).tolist()
    assert TabularExplainer(lambda x: x.to(dtype) @ weights, rows).predict(rows) == expected
    one = Thresholded(lambda x: torch.tensor(x, dtype=dtype) @ weights[:, 1:], 0)
    assert TabularExplainer(one, FLOATS, class_names=[0, 1]).predict(FLOATS) == [
        *map(str, expected)
    ]


def test_transformers_pipelines_give_their_own_labels():
    pipeline = transformers.pipeline(
        "text-classification", HUB_NAMES["bert"], truncation=True, max_length=9
    )
    texts = ["a fine film", "so very dull", "it is so so so so so dull, yet wonderful and superb"]
    explainer = TextExplainer(pipeline)
    assert explainer.predict(texts) == [answer["label"] for answer in pipeline(texts)]
    assert "never saw the last" in explainer.explain(texts[2], max_samples=1).notes[0]
    assert re.fullmatch(r"id:distilbert\S+@\w{16}", explainer._subject.model_fingerprint)

    config = transformers.ViTConfig(
        hidden_size=8,
        num_hidden_layers=1,
        num_attention_heads=1,
        intermediate_size=8,
        image_size=32,
        initializer_range=1.0,
    )
    torch.manual_seed(0)
    pipeline = transformers.pipeline(
        "image-classification",
        transformers.ViTForImageClassification(config).eval(),
        image_processor=transformers.ViTImageProcessor(size={"height": 32, "width": 32}),
    )
    pictures = list(np.random.default_rng(0).integers(256, size=(12, 40, 40, 3), dtype=np.uint8))
    expected = [pipeline(Image.fromarray(one))[0]["label"] for one in pictures]
    assert ImageExplainer(pipeline).predict(pictures) == expected and fingerprint(pipeline)
    with pytest.raises(FastAnchorsError, match="ImageClassificationPipeline, which gives no class"):
        TextExplainer(pipeline)


@pytest.mark.parametrize(
    "model",
    [
        TunedThresholdClassifierCV(LogisticRegression(), cv=2),
        CalibratedClassifierCV(method="isotonic", cv=2),
        make_pipeline(SplineTransformer(), SelectKBest(mutual_info_classif), LogisticRegression()),
        GaussianProcessClassifier(optimizer=None),
        lightgbm.LGBMClassifier(n_estimators=3, verbose=-1),
    ],
    ids=lambda model: type(model).__name__,
)
def test_ordinary_parts_may_be_in_an_skops_file(model):
    opened = uploaded(skops.io.dumps(model.fit(ROWS, TWO)))
    assert TabularExplainer(opened, ROWS).predict(ROWS) == model.predict(ROWS).tolist()


def files(tmp_path):
    fitted("catboost").save_model(tmp_path / "c")
    return {
        "LightGBM": fitted("lightgbm").booster_.model_to_string().encode(),
        "CatBoost": (tmp_path / "c").read_bytes(),
        "ONNX": linear_graph(None).SerializeToString(),
    }


def zipped(member):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr(member, "")
    return file.getvalue()


def test_a_damaged_or_unknown_file_is_named_as_that_and_never_as_a_pickle(tmp_path):
    whole = files(tmp_path)
    fitted("catboost").save_model(tmp_path / "j", format="json")
    bad = {content[: len(content) // 2]: kind for kind, content in whole.items()} | {
        re.sub(rb"left_child=\d", b"left_child=0", whole["LightGBM"]): "impossible nodes",
        re.sub(rb"split_feature=\d", b"split_feature=9", whole["LightGBM"]): "damaged",
        (tmp_path / "j").read_bytes(): "the JSON that CatBoost",
        zipped("model/data.pkl"): "is a PyTorch file",
        whole["CatBoost"][:-1]: "is a damaged CatBoost file",
        whole["CatBoost"][:-60]: "is a damaged CatBoost file",
        gzip.compress(whole["LightGBM"]): "is compressed. Unpack it",
        b"": "is empty",
        b"a,b\n1,2\n": "no model file that we know",
        b"\xe0\x01\x02": "no model file that we know",
    }
    for content, cause in bad.items():
        with pytest.raises(FastAnchorsError, match=cause) as caught:
            read_model(content, "model.pkl", allow_pickle=True)
        assert "pickle" not in str(caught.value)
    for compress in (0, "zlib", "gzip", "bz2", "xz", "lzma"):
        joblib.dump(fitted("dummies"), tmp_path / "m", compress=compress)
        assert load_model(tmp_path / "m").n_estimators == 10
        with pytest.raises(PickleRefusedError):
            uploaded((tmp_path / "m").read_bytes())
    with pytest.raises(FastAnchorsError, match="has no file MLmodel"):
        load_model(tmp_path)


def test_a_missing_extra_gives_its_command(tmp_path, monkeypatch):
    contents = files(tmp_path)
    monkeypatch.setattr(extras, "_is_there", lambda module: False)
    for kind, content in contents.items():
        with pytest.raises(FastAnchorsError, match=f"pip install {kind.lower()}"):
            uploaded(content)
    (tmp_path / "MLmodel").touch()
    with pytest.raises(FastAnchorsError, match="pip install mlflow-skinny"):
        load_model(tmp_path)
