"""What a network's last layer says: one of several classes, or yes or no to each of its labels."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastanchors_core.errors import FastAnchorsError, brief, brief_list
from fastanchors_core.types import FloatArray


@dataclass(frozen=True)
class Head:
    """The classes to explain. `column` is the picked output of a multi-label network."""

    classes: list[str]
    column: int | None = None

    def class_logits(self, logits: FloatArray) -> FloatArray:
        """A column per class. Beside a zero, the softmax of a logit is its sigmoid."""
        if self.column is None:
            return logits
        return np.stack([np.zeros(len(logits)), logits[:, self.column]], axis=1)


def is_multi_label(name: str, config: Any) -> bool:
    """Whether transformers' pipelines score each label on its own. A regression is refused."""
    if config.problem_type == "regression":
        raise FastAnchorsError(
            f"{name} has a regression head, but anchors explain a class. Give a function that "
            "compares its score with a threshold: in Python as the model, and on the command line "
            "as --model module:function."
        )
    return bool(config.problem_type == "multi_label_classification" or config.num_labels == 1)


def choose_head(name: str, labels: Sequence[str], multi_label: bool, output: str | None) -> Head:
    """All the labels as classes, or whether the label `output` applies."""
    if not multi_label:
        if output is not None:
            raise FastAnchorsError(
                f"{name} gives each input one class, so it has no output to pick. Leave out "
                "output= or --model-output."
            )
        return Head(list(labels))
    if output not in labels:
        cause = "scores each label on its own" if output is None else f"has no {brief(output)}"
        raise FastAnchorsError(
            f"{name} {cause}. Pick one of {brief_list(labels, 30)} to explain: in Python with "
            f"output={labels[0]!r}, and on the command line with --model-output."
        )
    return Head([f"not {output}", str(output)], labels.index(output))
