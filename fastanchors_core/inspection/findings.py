"""A bank's faults in words. `prototypes` and `inputs` are the tables of its reports."""

from collections.abc import Iterable
from typing import Any

import pandas as pd

from fastanchors_core.errors import brief_list
from fastanchors_core.inspection.reports import Finding
from fastanchors_core.search.bounds import estimate
from fastanchors_core.types import Json

_INPUTS_PER_PROTOTYPE = 3  # with fewer, many a good prototype is unused by chance
_NAMED = 5
_RISK = 0.05
_LEAST_PRECISION = 0.75  # the least that the test of a general rule accepts


def worst_first(findings: Iterable[Finding | None]) -> tuple[Finding, ...]:
    """Those that cost evaluations first, and then by their share."""
    return tuple(sorted(filter(None, findings), key=lambda f: (f.is_harmless, -f.share)))


def empty_rules(prototypes: pd.DataFrame, inputs: pd.DataFrame | None = None) -> Finding | None:
    """Prototypes that lend nothing. A certified empty rule is a whole answer, and no fault."""
    is_empty = (prototypes["length"] == 0) & ~prototypes["certified"]
    if not (numbers := _numbers(prototypes, is_empty)):
        return None
    text = f"The rule is empty for {_part(is_empty, 'prototype')}: {brief_list(numbers, _NAMED)}."
    touched = is_empty if inputs is None else inputs["prototype"].isin(numbers)
    if inputs is not None and touched.any():
        text += f" That leaves {_part(touched, 'input')} with nothing to borrow."
    return Finding("empty", text, float(touched.mean()), numbers)


def imprecise(prototypes: pd.DataFrame, inputs: pd.DataFrame | None = None) -> Finding | None:
    """Prototypes whose search ended without a sound rule."""
    is_weak = prototypes["precision"] < _LEAST_PRECISION
    if not is_weak.any():
        return None
    numbers = _numbers(prototypes, is_weak)
    touched = is_weak if inputs is None else inputs["prototype"].isin(numbers)
    text = (
        f"The rule holds less than {_LEAST_PRECISION:.0%} of the time even for the prototype "
        f"itself, for {_part(is_weak, 'prototype')}: {brief_list(numbers, _NAMED)}."
    )
    return Finding("imprecise", text, float(touched.mean()), numbers)


def duplicates(prototypes: pd.DataFrame) -> Finding | None:
    """Prototypes that lend what another already does."""
    repeats = prototypes["duplicate_of"].notna()
    text = (
        f"The rule only repeats an earlier prototype's for {_part(repeats, 'prototype')}. "
        "That does no harm, but a smaller bank may do as well."
    )
    return _about_prototypes("duplicates", text, prototypes, repeats)


def unused(prototypes: pd.DataFrame, inputs: pd.DataFrame) -> Finding | None:
    """Prototypes that no input borrowed from."""
    idle = prototypes["inputs"] == 0
    text = f"No input borrowed from {_part(idle, 'prototype')}."
    if len(inputs) < _INPUTS_PER_PROTOTYPE * len(prototypes):
        text += f" With only {len(inputs):,} inputs, much of that is chance."
    return _about_prototypes("unused", text, prototypes, idle)


def misleading(prototypes: pd.DataFrame, inputs: pd.DataFrame) -> Finding | None:
    """Prototypes whose rule set most of their searches back."""
    misled = inputs["misled"].dropna().astype(bool)
    blamed = prototypes[prototypes["misled"] > prototypes["searched"] / 2]
    if blamed.empty:
        return None
    worst = blamed.sort_values("misled", ascending=False, kind="stable")["prototype"].tolist()
    text = (
        f"The borrowed rule misled the search on {_part(misled, 'searched input')}: it did not "
        "survive, and the search cost more than without a bank, for no wider a rule. One search "
        f"is noisy, so look first at the prototypes that did so most: {brief_list(worst, _NAMED)}."
    )
    # The share's lower bound, so that a few noisy searches do not outrank what was counted.
    surely = estimate(int(misled.sum()), len(misled), _RISK).lower or 0.0
    return Finding("misleading", text, surely, tuple(worst))


def missing_classes(prototypes: pd.DataFrame, inputs: pd.DataFrame) -> Finding | None:
    """Classes that must borrow from another."""
    lacking = ~inputs["label"].isin(prototypes["label"])
    if not lacking.any():
        return None
    labels = inputs["label"][lacking].value_counts().index.tolist()
    text = (
        f"No prototype has the class of {_part(lacking, 'input')}, so they borrow from another: "
        f"{brief_list(labels, _NAMED)}."
    )
    return Finding("missing class", text, float(lacking.mean()))


def uncovered(inputs: pd.DataFrame) -> list[Finding]:
    """Per class, the rows that no certified rule covers, and where they gather."""
    findings = []
    for label, own in inputs.groupby("label", sort=False):
        if (lacking := ~own["covered"].astype(bool)).any():
            crowded = own["prototype"][lacking].value_counts().index.tolist()
            text = (
                f"No certified rule covers {_part(lacking, 'row')} predicted {label}, so each "
                "needs a search. The prototypes with most of them: "
                f"{brief_list(crowded[:_NAMED])}."
            )
            findings.append(
                Finding("uncovered", text, int(lacking.sum()) / len(inputs), (*crowded,))
            )
    return findings


def remote(inputs: pd.DataFrame) -> Finding | None:
    """Regions without a prototype."""
    if not (far := inputs["far"]).any():
        return None
    nearest = inputs["prototype"][far].value_counts().index.tolist()
    text = (
        f"For {_part(far, 'input')}, the nearest prototype is unusually far away: further than "
        "95% of prototypes are from their neighbour. The prototypes with most of them: "
        f"{brief_list(nearest[:_NAMED])}."
    )
    return Finding("remote", text, float(far.mean()), (*nearest,))


def no_help(summary: Json) -> Finding | None:
    """A bank whose saving is not clearly above zero."""
    saved, error = summary["saved"], summary["saved_error"]
    if saved is None or (error is not None and saved > 2 * error):
        return None
    if error is not None and saved < -2 * error:
        text = f"An input costs {-saved:,.0f} more evaluations with this bank than without it."
        return Finding("no saving", text, 1.0)
    text = "The searches do not show that this bank saves evaluations. More of them would tell."
    return Finding("no saving", text, 0.0)


def _about_prototypes(
    kind: str, text: str, prototypes: pd.DataFrame, which: "pd.Series[Any]"
) -> Finding | None:
    numbers = _numbers(prototypes, which)
    text += f" They are {brief_list(numbers, _NAMED)}."
    return Finding(kind, text, float(which.mean()), numbers) if numbers else None


def _numbers(prototypes: pd.DataFrame, which: "pd.Series[Any]") -> tuple[int, ...]:
    return tuple(prototypes["prototype"][which].tolist())


def _part(which: "pd.Series[Any]", thing: str) -> str:
    return f"{int(which.sum()):,} of {len(which):,} {thing}{('s' if len(which) != 1 else '')}"
