"""What visitors come to do."""

import numpy as np
import pandas as pd

from benchmarks.serving.visitor import ANSWER, Visitor


def explain_row(visitor: Visitor, row: int) -> str:
    """The answer for an Adult test row."""
    return visitor.open("tabular", row=row).wait_for(ANSWER)


def explain_sentence(visitor: Visitor, sentence: int) -> str:
    """The forest's answer for a test sentence."""
    query = {"text_model": "Random forest", "input": "Choose", "sentence": sentence}
    return visitor.open("text", **query).wait_for(ANSWER)


def secret_of(number: int) -> str:
    """The name of one visitor's file and of its deciding column. No other visitor has it."""
    return f"secret{number}x"


def explain_upload(visitor: Visitor, number: int, rows: int = 400) -> str:
    """Upload a table, train a forest on it, and get the answer for its first row."""
    values = np.random.default_rng(number).integers(0, 1000, (rows, 8))
    table = pd.DataFrame(values, columns=[secret_of(number), *"abcdefg"])
    table["outcome"] = np.where(values[:, 0] > 500, "yes", "no")
    content = table.to_csv(index=False).encode()
    visitor.open("data").finish().upload(f"{secret_of(number)}.csv", content).finish()
    visitor.set("Column with the true outcome", "outcome").finish()
    return visitor.click("Explain").wait_for(ANSWER)


def start_slow_search(visitor: Visitor) -> Visitor:
    """A picture's rule at τ = 0.999, whose certificate alone takes thousands of evaluations."""
    visitor.open("image", precision=0.999, segments=60, bank="None").wait_for("Searching…")
    return visitor.wait_for_widget("Stop")  # the server may send the two in either order


def start_slow_build(visitor: Visitor) -> Visitor:
    """A bank of pictures, in the server's own process."""
    visitor.open("image", image_model="ResNet-50", bank="None")
    visitor.wait_for_widget("Build its own bank").click("Build its own bank")
    return visitor.wait_for_widget("Stop this work")
