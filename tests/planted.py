"""Tables and models whose right explanations are known."""

import numpy as np
import pandas as pd

APPROVED = {"income": 80, "debt": 5, "region": "north", "member": True}
DENIED = {"income": 20, "debt": 5, "region": "north", "member": True}


def loans(rows=3000, seed=0):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "income": rng.integers(0, 100, rows),
            "debt": rng.integers(0, 50, rows),
            "region": rng.choice(["north", "south", "east"], rows),
            "member": rng.random(rows) < 0.5,
        }
    )


def approve(rows):
    return np.where((rows["income"] > 60) & (rows["region"] == "north"), "approve", "deny")


class Recorder:
    """A model that keeps every batch it is sent."""

    def __init__(self, model):
        self.model = model
        self.batches = []

    def __call__(self, rows):
        self.batches.append(rows.copy())
        return self.model(rows)


def columns_of(result):
    return {condition.column for condition in result.conditions}


def meets(frame, conditions):
    """Which rows meet a rule, worked out apart from the product's evaluator."""
    keep = pd.Series(True, index=frame.index)
    for condition in conditions:
        c = condition.to_dict()
        cells = frame[c["column"]]
        if c["op"] in ("missing", "present"):
            keep &= cells.isna() == (c["op"] == "missing")
        elif c["op"] in ("in", "not in"):
            keep &= cells.notna() & (cells.isin(c["value"]) == (c["op"] == "in"))
        else:
            test = {"==": cells.eq, "<=": cells.le, ">": cells.gt}[c["op"]]
            keep &= test(c["value"]).fillna(False).astype(bool)
    return keep


def timeless(result):
    return {**result.to_dict(), "seconds": None}
