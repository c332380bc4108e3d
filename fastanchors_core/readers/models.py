"""Model files. Only pickles run code, and they load only when the caller says that they may."""

import importlib
import io
import json
import re
import subprocess
import sys
from collections.abc import Callable
from functools import reduce
from pathlib import Path
from typing import Any

import joblib
import numpy as np

from fastanchors_core.errors import FastAnchorsError, brief_list
from fastanchors_core.models.identity import parts_of
from fastanchors_core.models.libraries.xgboost import FROM_NATIVE_FILES
from fastanchors_core.readers.files import read_bytes
from fastanchors_core.readers.limits import check_size, opened_zip

_ENSEMBLES = ("GradientBoosting", "RandomForest", "ExtraTrees", "RandomTrees", "Isolation")
CONVERSION = 'import joblib, skops.io\nskops.io.dump(joblib.load("model.joblib"), "model.skops")'
# What skops does not trust by itself, and ordinary scikit-learn and XGBoost models are made of.
_ALLOWED_TYPES = re.compile(
    r"numpy\.dtype|collections\.OrderedDict|sklearn\.tree\._tree\.Tree"
    r"|sklearn\.neural_network\._stochastic_optimizers\.(Adam|SGD)Optimizer"
    r"|sklearn\.ensemble\._hist_gradient_boosting\.predictor\.TreePredictor"
    r"|sklearn\.calibration\._(CalibratedClassifier|SigmoidCalibration)"
    r"|sklearn\.utils\._bunch\.Bunch"
    r"|sklearn\.compose\._column_transformer\.(make_column_selector|_RemainderColsList)"
    r"|sklearn\.model_selection\._split\.\w*(KFold|Split)|sklearn\.metrics\._scorer\._\w*Scorer"
    r"|sklearn\.metrics\._(classification|ranking|regression)\.[a-z]\w*_(score|loss|error)"
    r"|sklearn\.feature_selection\._univariate_selection\.(chi2|f_classif|f_regression)"
    r"|xgboost\.core\.Booster|xgboost\.sklearn\.XGB(RF)?(Classifier|Regressor)"
)
_IMPORT_PATH = re.compile(r"[^\W\d][\w.]*:[^\W\d][\w.]*")
_TRIAL_SECONDS = 300
_PICKLE_SUFFIXES = (".joblib", ".pkl", ".pickle", ".sav", ".jbl")


def check_model(model: Any, name: str) -> Any:
    """The model, set to one process. Raises if any part of it is unsafe to call."""
    if not hasattr(model, "predict") or isinstance(model, type):
        raise FastAnchorsError(f"{name} holds a {type(model).__name__}, not a fitted model.")
    for part, owner in parts_of(model):
        if getattr(part, "input", "content") in ("file", "filename"):
            raise FastAnchorsError(f"{name} takes its inputs for paths of files, so it is refused.")
        try:
            is_sound = _is_sound(part, getattr(owner, "n_features_in_", 0))
        except Exception:
            is_sound = False
        if not is_sound:
            raise FastAnchorsError(f"{name} is damaged: it has impossible nodes or sizes.")
        if "n_jobs" in getattr(part, "__dict__", ()):
            part.n_jobs = 1
    return model


def _is_sound(part: Any, width: int) -> bool:
    kind = type(part).__name__
    if kind == "Tree":
        if not 0 < part.node_count == part.capacity:
            return False
        left = part.children_left
        return _leads_down(left, part.children_right, part.feature, left != -1, width)
    if kind == "TreePredictor":
        nodes, sets = part.nodes, len(part.raw_left_cat_bitsets)
        inner = nodes["is_leaf"] == 0
        has_sets = (nodes["bitset_idx"][inner & (nodes["is_categorical"] != 0)] < sets).all()
        return has_sets and _leads_down(
            nodes["left"], nodes["right"], nodes["feature_idx"], inner, width
        )
    if hasattr(part, "_n_support"):
        return _svm_is_sound(part)
    if kind.startswith(_ENSEMBLES):  # it checks an input's width itself, and its trees then do not
        trees = [tree for tree, _ in parts_of(part.estimators_) if type(tree).__name__ == "Tree"]
        return all(tree.feature.max() < part.n_features_in_ for tree in trees)
    return kind != "Booster" or _booster_is_sound(part)


def _svm_is_sound(svm: Any) -> bool:
    vectors, counts = svm.support_vectors_.shape[0], svm._n_support
    if not hasattr(svm, "classes_"):
        return bool(svm._dual_coef_.shape == (1, vectors) and len(svm.support_) == vectors)
    sizes = svm._dual_coef_.shape, len(svm.support_), counts.sum(), len(svm._intercept_)
    pairs = len(counts) * (len(counts) - 1) // 2
    return bool(
        counts.min() >= 0 and sizes == ((len(counts) - 1, vectors), vectors, vectors, pairs)
    )


def _booster_is_sound(booster: Any) -> bool:
    learner = json.loads(booster.save_raw("json"))["learner"]
    sizes, boosted = learner["learner_model_param"], learner["gradient_booster"]
    model = boosted.get("gbtree", boosted)["model"]
    outputs = max(int(sizes["num_class"]), int(sizes["num_target"]))
    for tree in model.get("trees", ()):
        left, right = np.array(tree["left_children"]), np.array(tree["right_children"])
        features, inner = np.array(tree["split_indices"]), left != -1
        children = np.append(left[inner], right[inner])
        # A pruned tree reuses numbers, so children may come first. But none has two parents.
        has_one_parent = len(set(children)) == len(children)
        in_range = ((children > 0) & (children < len(left))).all()
        if not (
            has_one_parent and in_range and (features[inner] < int(sizes["num_feature"])).all()
        ):
            return False
    return all(0 <= output < outputs for output in model.get("tree_info", ()))


def _leads_down(left: Any, right: Any, features: Any, inner: Any, width: int) -> bool:
    """Whether every split is on a real column, and has two later nodes as its children."""
    own = np.flatnonzero(inner)
    checks = [(side[own] > own) & (side[own] < len(left)) for side in (left, right)]
    return bool(len(left) and np.all([*checks, (features[own] >= 0) & (features[own] < width)]))


class PickleRefusedError(FastAnchorsError):
    """The file would run code. `CONVERSION` makes one that does not."""


def is_model_path(given: str) -> bool:
    """Whether `open_model` is the way to this model."""
    return Path(given).is_file() or bool(_IMPORT_PATH.fullmatch(given))


def open_model(given: str) -> Any:
    """A file on this machine, or `module:function`. Its user's own code may run."""
    path = Path(given)
    if path.is_file():
        return read_model(read_bytes(path), path.name, allow_pickle=True)
    if not _IMPORT_PATH.fullmatch(given):
        raise FastAnchorsError(
            f"The model {given!r} is neither a file, nor module:function, nor one of rf, gbt, nn."
        )
    module, _, name = given.partition(":")
    _import_from_here()
    try:
        return reduce(getattr, name.split("."), importlib.import_module(module))
    except Exception as error:
        raise FastAnchorsError(
            f"{given} cannot be imported ({type(error).__name__}: {error})."
        ) from error


def _import_from_here() -> None:
    if (here := str(Path.cwd())) not in sys.path:
        sys.path.insert(0, here)


def read_model(content: bytes, name: str, *, allow_pickle: bool) -> Any:
    """An skops file, XGBoost's JSON or UBJ, or if allowed a joblib or pickle file."""
    check_size(len(content), name)
    if content.startswith(b"PK"):
        return check_model(_loaded(_skops, content, name, "an skops"), name)
    if content.lstrip()[:1] == b"{":
        return check_model(_loaded(_xgboost, content, name, "an XGBoost JSON or UBJ"), name)
    if allow_pickle:
        _import_from_here()  # a pickle may name its author's own module
        return _loaded(
            lambda *_: joblib.load(io.BytesIO(content)), content, name, "a joblib or pickle"
        )
    if content[:1] == b"\x80" or name.lower().endswith(_PICKLE_SUFFIXES):
        raise PickleRefusedError(
            f"{name} is a joblib or pickle file, which runs code when it is opened. Start the "
            "dashboard with --model or --allow-pickle, or convert it where you trust it:"
        )
    raise FastAnchorsError(f"{name} is neither an skops file nor XGBoost's JSON or UBJ.")


def _loaded(load: Callable[[bytes, str], Any], content: bytes, name: str, kind: str) -> Any:
    try:
        return load(content, name)
    except FastAnchorsError:
        raise
    except Exception as error:
        # XGBoost's message goes on with its source paths and a stack trace.
        said = re.sub(r"^\[[\d:]+\] \S+: ", "", str(error).partition("\n")[0])[:200]
        raise FastAnchorsError(
            f"{name} cannot be loaded as {kind} file ({type(error).__name__}: {said})."
        ) from error


def _skops(content: bytes, name: str) -> Any:
    import skops.io  # slow to import

    if "schema.json" not in opened_zip(content, name).namelist():
        raise FastAnchorsError(f"{name} is a zip file, but no skops model.")
    asked = skops.io.get_untrusted_types(data=content)
    if refused := [kind for kind in asked if not _ALLOWED_TYPES.fullmatch(kind)]:
        raise FastAnchorsError(
            f"{name} holds {brief_list(refused)}, which is not on the list of types that are safe "
            "to open. If you trust it, save it with joblib and give that file to --model."
        )
    if "xgboost.core.Booster" in asked:
        _try_apart(f"import skops.io; skops.io.loads(content, trusted={asked!r})", content, name)
    return skops.io.loads(content, trusted=asked)


def _xgboost(content: bytes, name: str) -> Any:
    import xgboost  # slow to import

    _try_apart("import xgboost; xgboost.Booster(model_file=bytearray(content))", content, name)
    booster = xgboost.Booster(model_file=bytearray(content))
    objective = json.loads(booster.save_config())["learner"]["objective"]["name"]
    is_classifier = objective in ("binary:logistic", "multi:softprob", "multi:softmax")
    if saved_by := booster.attr("scikit_learn"):
        is_classifier = "classifier" in saved_by.lower()
    model = (xgboost.XGBClassifier if is_classifier else xgboost.XGBRegressor)(
        enable_categorical=True
    )
    model.load_model(bytearray(content))
    if not saved_by:
        # After early stopping a Booster answers with all its trees, and an estimator with the best.
        model.get_booster().set_attr(best_iteration=None, best_score=None)
    FROM_NATIVE_FILES.add(model)
    return model


def _try_apart(code: str, content: bytes, name: str) -> None:
    """XGBoost can crash while it reads a damaged model, so another process goes first."""
    command = [sys.executable, "-P", "-c", f"import sys; content = sys.stdin.buffer.read(); {code}"]
    trial = subprocess.run(command, input=content, capture_output=True, timeout=_TRIAL_SECONDS)
    if trial.returncode not in (0, 1):  # 1 is an exception, which loading it here will name
        raise FastAnchorsError(f"{name} is damaged: XGBoost crashes on it.")
