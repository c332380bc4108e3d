"""What a fitted model says about itself, through one adapter per library.

A library is recognised by the model's class, so none is imported before its model is met.
"""

from collections.abc import Callable
from typing import Any

from fastanchors_core.models.identity import parts_of
from fastanchors_core.models.libraries.adapter import Adapter
from fastanchors_core.models.libraries.catboost import CatBoostAdapter
from fastanchors_core.models.libraries.lightgbm import LightGBMAdapter
from fastanchors_core.models.libraries.scikit_learn import ScikitLearnAdapter, inner_estimator
from fastanchors_core.models.libraries.torch import PipelineAdapter, TorchAdapter
from fastanchors_core.models.libraries.xgboost import XGBoostAdapter

_ADAPTERS: dict[str, type[Adapter]] = {
    "xgboost": XGBoostAdapter,
    "lightgbm": LightGBMAdapter,
    "catboost": CatBoostAdapter,
    "sklearn": ScikitLearnAdapter,
    "torch": TorchAdapter,
    "transformers": PipelineAdapter,
}


def owner_of(model: Any) -> Any:
    """The model itself, if one of its bound methods was given."""
    return getattr(model, "__self__", model)


def adapter_for(model: Any) -> Adapter:
    """The adapter of the model's own library."""
    model = owner_of(model)
    libraries = {kind.__module__.partition(".")[0] for kind in type(model).__mro__}
    return next((_ADAPTERS[name] for name in _ADAPTERS if name in libraries), Adapter)(model)


def stages_of(model: Any) -> list[Adapter]:
    """What rows pass through in turn, within any pipelines and wrappers. The last one predicts."""
    model = owner_of(model)
    if (inner := inner_estimator(model)) is not None:
        return stages_of(inner)
    steps = getattr(model, "steps", None)
    if isinstance(steps, list) and isinstance(adapter_for(model), ScikitLearnAdapter):
        working = [step for _, step in steps if step not in (None, "passthrough")]
        if working:
            return [stage for step in working for stage in stages_of(step)]
    return [adapter_for(model)]


def prediction_call(model: Any) -> Callable[[Any], Any]:
    """The function from a batch to the answers of an estimator, a bound method or a function."""
    return adapter_for(model).call(getattr(model, "predict", model))


def classes_of(model: Any) -> list[Any] | None:
    """Its classes in the order of its scores, if it says."""
    return adapter_for(model).classes()


def gives_numbers(model: Any) -> bool:
    """Whether it predicts a quantity or one probability, and so needs a threshold or a band."""
    return adapter_for(unadapted(model)).gives_numbers()


def has_several_outputs(model: Any) -> bool:
    """Whether it predicts several targets or labels at once."""
    model = unadapted(model)
    return adapter_for(model).has_several_outputs() or stages_of(model)[-1].has_several_outputs()


def unadapted(model: Any) -> Any:
    """The model behind the wrappers that only prepare its columns."""
    model = owner_of(model)
    return unadapted(model.wrapped_model) if getattr(model, "only_feeds", False) is True else model


def follows_its_scores(model: Any) -> bool:
    """Whether it is known to predict the class with the highest score."""
    model = owner_of(model)
    if type(model).__module__.partition(".")[0] not in (*_ADAPTERS, "fastanchors_core"):
        return False
    if hasattr(model, "leanings"):  # they allow for a cut-off
        return True
    # A tuned threshold moves the decision, and an SVC fits its probabilities apart from it.
    parts = (part for part, _ in parts_of(model) if hasattr(part, "predict"))
    return not any(
        hasattr(part, "response_method") or getattr(part, "probability", False) is True
        for part in parts
    )
