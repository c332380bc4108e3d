"""Model files by their content. Only pickles run code, and they load only if the caller allows."""

import bz2
import codecs
import importlib
import io
import json
import lzma
import re
import subprocess
import sys
import zlib
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import joblib

from fastanchors_core.errors import FastAnchorsError, brief_list
from fastanchors_core.models.libraries.xgboost import FROM_NATIVE_FILES
from fastanchors_core.models.onnx import OnnxModel
from fastanchors_core.readers.limits import check_size, opened_zip
from fastanchors_core.readers.models.soundness import check_model
from fastanchors_core.support.extras import EXTRAS, require_extra

SAFE_FORMATS = "skops, ONNX, XGBoost JSON or UBJ, LightGBM text or CatBoost .cbm"
CONVERSION = 'import joblib, skops.io\nskops.io.dump(joblib.load("model.joblib"), "model.skops")'
# What skops does not trust by itself, and ordinary models are made of.
_ALLOWED_TYPES = re.compile(
    r"numpy\.dtype|collections\.OrderedDict|sklearn\.tree\._tree\.Tree"
    r"|sklearn\.neural_network\._stochastic_optimizers\.(Adam|SGD)Optimizer"
    r"|sklearn\.ensemble\._hist_gradient_boosting\.predictor\.TreePredictor"
    r"|sklearn\.calibration\._(CalibratedClassifier|SigmoidCalibration|TemperatureScaling)"
    r"|sklearn\.utils\._metadata_requests\.(Method)?MetadataRequest"
    r"|sklearn\.gaussian_process\.(kernels\.[A-Z]\w*|_gpc\._BinaryGaussianProcess\w*)"
    r"|sklearn\.multiclass\._ConstantPredictor|sklearn\._loss\.loss\.Half\w*|numpy\.(mean|median)"
    r"|scipy\.interpolate\._bsplines\.BSpline|scipy\.[\w.]*array_api_compat\.numpy\._aliases\.asarray"
    r"|sklearn\.feature_selection\._mutual_info\.mutual_info_(classif|regression)"
    r"|lightgbm\.basic\.Booster|lightgbm\.sklearn\.LGBM(Classifier|Regressor)"
    r"|sklearn\.utils\._bunch\.Bunch"
    r"|sklearn\.compose\._column_transformer\.(make_column_selector|_RemainderColsList)"
    r"|sklearn\.model_selection\._split\.\w*(KFold|Split)|sklearn\.metrics\._scorer\._\w*Scorer"
    r"|sklearn\.metrics\._(classification|ranking|regression)\.[a-z]\w*_(score|loss|error)"
    r"|sklearn\.feature_selection\._univariate_selection\.(chi2|f_classif|f_regression)"
    r"|xgboost\.core\.Booster|xgboost\.sklearn\.XGB(RF)?(Classifier|Regressor)"
)
_TRIAL_SECONDS = 300
_PICKLE_STARTS = (b"\x80", b"ccopy_reg")
# The compressions that joblib reads, by their first bytes.
_UNPACKERS: dict[bytes, Callable[[], Any]] = {
    rb"\x78[\x01\x5e\x9c\xda]|\x1f\x8b": lambda: zlib.decompressobj(zlib.MAX_WBITS | 32),
    rb"BZh": bz2.BZ2Decompressor,
    rb"\xfd7zXZ|\x5d\x00": lambda: lzma.LZMADecompressor(memlimit=2**28),
    rb"\x04\x22\x4d\x18": lambda: importlib.import_module("lz4.frame").LZ4FrameDecompressor(),
}
_BY_FUNCTION = "Load it in a module of your own, and give that as --model module:name."


class PickleRefusedError(FastAnchorsError):
    """The file would run code. `CONVERSION` makes one that does not."""


class WeightsElsewhereError(FastAnchorsError):
    """An ONNX file names others, which only `load_model` may read."""


def read_model(content: bytes, name: str, *, allow_pickle: bool) -> Any:
    """One of `SAFE_FORMATS`, or if allowed a joblib or pickle file."""
    check_size(len(content), name)
    text = content.removeprefix(codecs.BOM_UTF8).lstrip()  # as an editor may have saved it
    if content.startswith(b"PK"):
        return check_model(_loaded(_skops, content, name, "an skops"), name)
    if text[:1] == b"{":
        return check_model(_loaded(_xgboost, text, name, "an XGBoost JSON or UBJ"), name)
    if re.match(rb"tree\r?\n", text):
        return check_model(_loaded(_lightgbm, text, name, "a LightGBM"), name)
    if content.startswith(b"CBM1"):
        return _loaded(_catboost, content, name, "a CatBoost")
    if content[:1] == b"\x08":  # an ONNX file opens with the number of its version
        return _loaded(_onnx, content, name, "an ONNX")
    if not _is_pickle(content, name):
        raise FastAnchorsError(
            f"{name} is {'damaged, or ' if content else 'empty, and so '}no model file that we "
            f"know. Those are {SAFE_FORMATS}, and what joblib saves."
        )
    if not allow_pickle:
        raise PickleRefusedError(
            f"{name} is a joblib or pickle file, which runs code when it is opened. Start the "
            "dashboard with --model or --allow-pickle, or convert it where you trust it:"
        )
    return _loaded(_unpickled, content, name, "a joblib or pickle")


def _is_pickle(content: bytes, name: str) -> bool:
    """Of a compressed file, only the start is unpacked."""
    for unpacker in (one for start, one in _UNPACKERS.items() if re.match(start, content)):
        with suppress(Exception):  # each library has its own for a damaged file
            if unpacker().decompress(content, 16).startswith(_PICKLE_STARTS):
                return True
        raise FastAnchorsError(f"{name} is compressed. Unpack it, and give the model inside.")
    return content.startswith(_PICKLE_STARTS)


def _unpickled(content: bytes, name: str) -> Any:
    try:
        return joblib.load(io.BytesIO(content))
    except ModuleNotFoundError as error:
        if error.name in EXTRAS:
            require_extra(error.name, name)
        raise


def _loaded(load: Callable[[bytes, str], Any], content: bytes, name: str, kind: str) -> Any:
    try:
        return load(content, name)
    except FastAnchorsError:
        raise
    except Exception as error:
        # The libraries' messages have their source paths, and a stack trace.
        said = re.sub(r"^(\[[\d:]+\] )?\S+:\d+: ", "", str(error).partition("\n")[0])[:200]
        raise FastAnchorsError(
            f"{name} cannot be loaded as {kind} file ({type(error).__name__}: {said})."
        ) from error


def _skops(content: bytes, name: str) -> Any:
    import skops.io  # slow to import

    if "schema.json" not in (members := opened_zip(content, name).namelist()):
        makers = {"data.pkl": "PyTorch", "model.weights.h5": "Keras"}
        for maker in filter(None, (makers.get(member.rpartition("/")[2]) for member in members)):
            raise FastAnchorsError(
                f"{name} is a {maker} file, which needs its code. {_BY_FUNCTION}"
            )
        if any(member.rpartition("/")[2] == "MLmodel" for member in members):
            raise FastAnchorsError(f"{name} is an MLflow model. Give --model its unpacked folder.")
        raise FastAnchorsError(f"{name} is a zip file, but no skops model.")
    asked = skops.io.get_untrusted_types(data=content)
    if refused := [kind for kind in asked if not _ALLOWED_TYPES.fullmatch(kind)]:
        raise FastAnchorsError(
            f"{name} holds {brief_list(refused)}, which is not on the list of types that are safe "
            "to open. If you trust it, save it with joblib and give that file to --model."
        )
    if "lightgbm.basic.Booster" in asked:
        require_extra("lightgbm", name)
    if any(kind.endswith(".Booster") for kind in asked):
        _try_apart(f"import skops.io; skops.io.loads(content, trusted={asked!r})", content, name)
    return skops.io.loads(content, trusted=asked)


def _xgboost(content: bytes, name: str) -> Any:
    import xgboost  # slow to import

    if re.search(rb'"(oblivious_trees|tree_structure)"', content):
        raise FastAnchorsError(
            f"{name} is the JSON that CatBoost or LightGBM writes for reading. Give the file that "
            "its save_model() writes by default."
        )
    _try_apart("import xgboost; xgboost.Booster(model_file=bytearray(content))", content, name)
    booster = xgboost.Booster(model_file=bytearray(content))
    objective = json.loads(booster.save_config())["learner"]["objective"]["name"]
    is_classifier = objective in ("binary:logistic", "multi:softprob", "multi:softmax")
    if saved_by := booster.attr("scikit_learn"):
        is_classifier = "classifier" in saved_by.lower()
    elif objective in ("binary:logitraw", "binary:hinge", "reg:logistic"):
        return booster  # an estimator would take a margin for a probability, or see a regression
    model = (xgboost.XGBClassifier if is_classifier else xgboost.XGBRegressor)(
        enable_categorical=True
    )
    model.load_model(bytearray(content))
    if not saved_by:
        # After early stopping a Booster answers with all its trees, and an estimator with the best.
        model.get_booster().set_attr(best_iteration=None, best_score=None)
    FROM_NATIVE_FILES.add(model)
    return model


def _lightgbm(content: bytes, name: str) -> Any:
    require_extra("lightgbm", name)
    import lightgbm

    content = content.replace(b"\r\n", b"\n")  # the file counts its trees' bytes
    if b"\nend of parameters" not in content:  # LightGBM would take the trees that are left
        raise FastAnchorsError(f"{name} is a damaged LightGBM file: its end is missing.")
    _try_apart("import lightgbm; lightgbm.Booster(model_str=content.decode())", content, name)
    return lightgbm.Booster(model_str=content.decode())


def _catboost(content: bytes, name: str) -> Any:
    require_extra("catboost", name)
    import catboost

    # As a stream, since a blob is read past its end, and then gives other answers.
    trial = "import catboost, io; catboost.CatBoost().load_model(stream=io.BytesIO(content))"
    _try_apart(trial, content, name)
    try:
        is_classifier = len(catboost.CatBoost().load_model(stream=io.BytesIO(content)).classes_) > 0
    except catboost.CatBoostError as error:
        if "required number of bytes" not in str(error):
            raise
        raise FastAnchorsError(f"{name} is a damaged CatBoost file: its end is missing.") from error
    kind = catboost.CatBoostClassifier if is_classifier else catboost.CatBoostRegressor
    return kind().load_model(stream=io.BytesIO(content))


def _onnx(content: bytes, name: str) -> Any:
    try:
        return OnnxModel(content)
    except Exception as error:
        if re.search(r"(?i)external.?data|file_size", str(error)):
            raise WeightsElsewhereError(
                f"{name} keeps its weights in another file. Save it as one file, or give its path "
                "to --model."
            ) from error
        raise


def _try_apart(code: str, content: bytes, name: str) -> None:
    """A library can crash while it reads a damaged model, so another process goes first."""
    command = [sys.executable, "-P", "-c", f"import sys; content = sys.stdin.buffer.read(); {code}"]
    trial = subprocess.run(command, input=content, capture_output=True, timeout=_TRIAL_SECONDS)
    if trial.returncode not in (0, 1):  # 1 is an exception, which loading it here will name
        raise FastAnchorsError(f"{name} is damaged: its library crashes on it.")
