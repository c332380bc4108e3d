"""What to call a model, for people. Its identity is its fingerprint."""

from typing import Any


def model_name(model: Any, model_id: str | None) -> str:
    """The user's or the hub's name for it, or else its class or function."""
    if model_id is not None:
        return str(model_id).partition("@")[0]
    model = getattr(model, "__self__", model)
    if hasattr(model, "wrapped_model"):
        return model_name(model.wrapped_model, None)
    steps = getattr(model, "steps", None)
    if isinstance(steps, list) and steps and isinstance(steps[-1], tuple):
        return f"{model_name(steps[-1][-1], None)} in a pipeline"
    return str(getattr(model, "__name__", type(model).__name__))
