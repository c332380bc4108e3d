"""scikit-learn's estimators, and the encoders and wrappers around any library's."""

from typing import Any

from fastanchors_core.models.identity import parts_of
from fastanchors_core.models.libraries.adapter import Adapter

# Wrappers that hand their rows on as they are, and the attribute that holds the fitted estimator.
_WRAPPERS = {
    "BaseSearchCV": "best_estimator_",
    "BaseThresholdClassifier": "estimator_",
    "FrozenEstimator": "estimator",
    "TransformedTargetRegressor": "regressor_",
    "CalibratedClassifierCV": "calibrated_classifiers_",
    "_CalibratedClassifier": "estimator",
    "_BaseHeterogeneousEnsemble": "estimators_",
    "Thresholded": "wrapped_model",
}


class ScikitLearnAdapter(Adapter):
    """Its attribute names are the convention that `Adapter` follows."""

    def optional_columns(self) -> list[str]:
        """Those that a ColumnTransformer drops."""
        names, model = self.columns() or [], self.model
        places = getattr(model, "_transformer_to_input_indices", None)
        if places is None:
            return []
        used = {n for name, step, _ in model.transformers_ if step != "drop" for n in places[name]}
        return [name for place, name in enumerate(names) if place not in used]

    def has_several_outputs(self) -> bool:
        """A network says so only in its encoder of labels."""
        kind = getattr(getattr(self.model, "_label_binarizer", None), "y_type_", "")
        return kind == "multilabel-indicator" or super().has_several_outputs()


def inner_estimator(model: Any) -> Any:
    """The estimator that a wrapper hands its rows to, or the first of several, or None."""
    for kind in type(model).__mro__:
        if attribute := _WRAPPERS.get(kind.__name__):
            inner = getattr(model, attribute, None)
            return inner[0] if isinstance(inner, list) else inner
    return None


def encoded_levels(model: Any) -> list[tuple[str | None, list[Any]]]:
    """Each column that an encoder in the model takes: its name there, if any, and its levels."""
    known: list[tuple[str | None, list[Any]]] = []
    for part, owner in parts_of(model):
        if not isinstance(lists := getattr(part, "__dict__", {}).get("categories_"), list):
            continue
        # In a pipeline, an imputer's array reaches the encoder without names.
        first = owner.steps[0][1] if hasattr(owner, "steps") else part
        names = list(getattr(part, "feature_names_in_", getattr(first, "feature_names_in_", ())))
        names = names if len(names) == len(lists) else [None] * len(lists)
        # As a Python float, a float32's 0.1 would no longer be the 0.1 of a file.
        levels = [list(one) if one.dtype == "float32" else one.tolist() for one in lists]
        known += zip(names, levels, strict=True)
    return known


def columns_imputing_none(model: Any) -> set[str]:
    """The columns in which an imputer looks for None, and not for NaN."""
    states = (getattr(part, "__dict__", {}) for part, _ in parts_of(model))
    imputers = (state for state in states if state.get("missing_values", "") is None)
    return {name for state in imputers for name in state.get("feature_names_in_", ())}
