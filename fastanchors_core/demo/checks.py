"""The check that every demo makes of the model that it is asked for."""

from collections.abc import Collection

from fastanchors_core.errors import FastAnchorsError, brief


def check_demo_model(kind: str, offered: Collection[str], noun: str) -> None:
    """Refuse a kind that the demo does not have."""
    if kind not in offered:
        raise FastAnchorsError(
            f"The demo has no {noun} {brief(kind)}. Choose one of {', '.join(offered)}."
        )
