"""Models run as compiled code, which trusts their nodes and sizes. So those are checked first."""

import json
import re
from typing import Any

import numpy as np

from fastanchors_core.errors import FastAnchorsError
from fastanchors_core.models.identity import parts_of

_ENSEMBLES = ("GradientBoosting", "RandomForest", "ExtraTrees", "RandomTrees", "Isolation")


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
    if kind == "BSpline":
        return bool(part.k >= 0 and len(part.t) - part.k - 1 in range(part.k + 1, len(part.c) + 1))
    if kind != "Booster":
        return True
    is_lightgbm = hasattr(part, "model_to_string")
    return _lightgbm_is_sound(part.model_to_string(-1)) if is_lightgbm else _xgboost_is_sound(part)


def _svm_is_sound(svm: Any) -> bool:
    vectors, counts = svm.support_vectors_.shape[0], svm._n_support
    if not hasattr(svm, "classes_"):
        return bool(svm._dual_coef_.shape == (1, vectors) and len(svm.support_) == vectors)
    sizes = svm._dual_coef_.shape, len(svm.support_), counts.sum(), len(svm._intercept_)
    pairs = len(counts) * (len(counts) - 1) // 2
    return bool(
        counts.min() >= 0 and sizes == ((len(counts) - 1, vectors), vectors, vectors, pairs)
    )


def _lightgbm_is_sound(text: str) -> bool:
    head, *trees = text.partition("\nend of trees")[0].split("\nTree=")

    def numbers(part: str, name: str) -> Any:
        line = re.search(f"^{name}=(.*)$", part, re.MULTILINE)
        return np.array(line[1].split() if line else [], dtype=int)

    (last_column,), (outputs,) = numbers(head, "max_feature_idx"), numbers(head, "num_class")
    for tree in trees:
        (leaves,), inner = numbers(tree, "num_leaves"), np.arange(len(numbers(tree, "left_child")))
        columns = np.append(numbers(tree, "split_feature"), numbers(tree, "leaf_features"))
        checks = [(columns >= 0) & (columns <= last_column)]
        for side in (numbers(tree, "left_child"), numbers(tree, "right_child")):
            checks.append(np.where(side < 0, ~side < leaves, (side > inner) & (side < len(inner))))
        # A split on categories has the number of its set as its threshold.
        edges, by_set = numbers(tree, "cat_boundaries"), numbers(tree, "decision_type") % 2 == 1
        line = re.search("^threshold=(.*)$", tree, re.MULTILINE)
        sets = np.array(line[1].split() if line else [], dtype=float)[by_set]
        checks.append((sets >= 0) & (sets < len(edges) - 1))
        checks.append((edges >= 0) & (edges <= len(numbers(tree, "cat_threshold"))))
        if not all(check.all() for check in checks):
            return False
    return bool(numbers(head, "num_tree_per_iteration") == outputs and len(trees) % outputs == 0)


def _xgboost_is_sound(booster: Any) -> bool:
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
