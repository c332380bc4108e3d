"""A search's steps in words: what each did, and why."""

from collections.abc import Sequence

from markupsafe import Markup

from fastanchors_core.events import Step
from fastanchors_core.plots.markup import join, table, tag
from fastanchors_core.plots.views.base import View
from fastanchors_core.plots.words import share
from fastanchors_core.results import Explanation
from fastanchors_core.types import Conditions

_MOST_NAMED = 2


def step_title(view: View, steps: Sequence[Step], number: int) -> str:
    """What the step with this number, from 1, did."""
    step, before = steps[number - 1], steps[number - 2].rule if number > 1 else ()
    if step.condition is None:
        return f"Borrow {' AND '.join(view.phrases(step.rule))}"
    gone, new = _only_in(view, before, step.rule), _only_in(view, step.rule, before)
    if gone and new:
        return f"{'Tighten' if step.kind == 'add' else 'Loosen'} {gone} to {new}"
    return f"{step.kind.capitalize()} {view.phrases((step.condition,))[0]}"


def _only_in(view: View, rule: Conditions, other: Conditions) -> str:
    return " AND ".join(view.phrases(tuple(c for c in rule if c not in other)))


def step_reason(view: View, steps: Sequence[Step], number: int, target: float) -> str:
    """Why that step was taken, in a sentence. It says no more than the steps' own figures show."""
    step, goal = steps[number - 1], f"the target of {target * 100:g}%"
    if step.reason:
        return step.reason
    if step.kind == "HT":
        said = f"The prototype lends its rule, which gives {_precision(step)} on this {view.noun}"
        if step.precision.value < target:
            if (step.precision.upper or 0) >= target:
                return f"{said}, on too few samples to tell whether it reaches {goal}."
            return f"{said}, short of {goal}."
        if (lower := step.precision.lower) is not None and lower < target:
            return f"{said}, but on samples that show no more than {share(lower)} for sure."
        return f"{said}."
    if number == 1:
        return f"On its own it gives {_precision(step)}, and covers {share(step.coverage)}."
    start, end = _move_around(steps, number - 1)
    if step.kind == "drop":
        return _why_dropped(view, steps[number - 2], step, start, end, target)
    return _why_added(steps[number - 2], step, end, target)


def _why_added(before: Step, step: Step, end: Step, target: float) -> str:
    if _gains(before.precision.value, step.precision.value):
        lack = "short of" if before.precision.value < target else "not surely above"
        return (
            f"It takes the rule from {_precision(before)}, which is {lack} the target of "
            f"{target * 100:g}%, to {_precision(step)}."
        )
    if step.precision.value >= before.precision.value >= target:
        return (
            f"The {_precision(before).removeprefix('a ')} so far was not sure enough. "
            f"With it, the rule gives {_precision(step)}."
        )
    if _gains(before.precision.value, end.precision.value):
        return f"It helps only with the next conditions, which together give {_precision(end)}."
    return (
        f"It was the best next condition on the samples so far, though the rule then gives "
        f"{_precision(step)}, after {_precision(before)}."
    )


def _gains(before: float, after: float) -> bool:
    """By enough to show in the figures."""
    return after > before and share(after) != share(before)


def _move_around(steps: Sequence[Step], place: int) -> tuple[Step, Step]:
    """A search moves by some drops and then some additions. The steps before and at its end."""
    first = last = place
    while first > 0 and steps[first].kind == "drop":
        first -= 1
    for kind in ("drop", "add") if steps[place].kind == "drop" else ("add",):
        while last + 1 < len(steps) and steps[last + 1].kind == kind:
            last += 1
    return steps[first], steps[last]


def _why_dropped(
    view: View, before: Step, step: Step, start: Step, end: Step, target: float
) -> str:
    if end.kind == "add" and step.condition in end.rule:
        return "It is set aside while the rule is rebuilt, and comes back in a later step."
    new = _only_in(view, end.rule, step.rule) if end.kind == "add" else ""
    wider = f"covers {share(step.coverage)}"
    if _gains(before.coverage, step.coverage):
        wider += f" instead of {share(before.coverage)}"
    if step.precision.value >= target:
        return f"The rule need not be so strict: it still gives {_precision(step)}, and {wider}."
    if not new:
        return f"The search tries a wider rule, which gives {_precision(step)} and {wider}."
    if before.kind == "drop" and before.precision.value < target:
        return f"It too makes way for the next additions, and leaves {_precision(step)} for now."
    if (count := len(set(end.rule) - set(step.rule))) > _MOST_NAMED:
        new = f"the next {count} conditions"
    is_surer = _gains(start.precision.value, end.precision.value)
    if _gains(start.coverage, end.coverage) and not (is_surer and start.precision.value < target):
        gain = f"the rule then covers {share(end.coverage)} instead of {share(start.coverage)}"
    elif is_surer:
        gain = f"the rule then gives {_precision(end)} instead of {_precision(start)}"
    elif len(view.phrases(end.rule)) < len(view.phrases(start.rule)):
        gain = f"with that the rule ends up shorter, and gives {_precision(end)}"
    else:
        gain = "on all samples so far, the search expects that rule to pass the test sooner"
    return f"It makes way for {new}, since {gain}."


def _precision(step: Step) -> str:
    return ("" if step.precision.measured else "a predicted ") + share(step.precision.value)


def rivals_line(view: View, step: Step) -> str:
    """The candidates that a step passed over, if any."""
    rivals = "; ".join(
        f"{view.phrases((rival.condition,))[0]} ({share(rival.precision)}, "
        f"covers {share(rival.coverage)})"
        for rival in step.rivals
    )
    return rivals and f"Chosen over: {rivals}"


def steps_table(view: View, result: Explanation) -> Markup:
    """VT: each step, its reason, the candidates that it beat, and where it left the rule.

    If the result was certified after the last step, a row for that ends the table.
    """
    steps, rows, remarks = result.steps, [], []
    for number, step in enumerate(steps, start=1):
        verb, _, what = step_title(view, steps, number).partition(" ")
        lower, upper = step.precision.lower, step.precision.upper
        basis = "predicted"
        if lower is not None and upper is not None:
            basis = "exact" if lower == upper else f"{share(lower)}–{share(upper)}"
        precision = _with_basis(step.precision.value, basis)
        change = join([tag("b", "", verb), " ", what])
        rows.append([number, change, precision, share(step.coverage), f"{step.samples:,}"])
        reason = step_reason(view, steps, number, result.target)
        remarks.append(f"{reason} {rivals_line(view, step)}".rstrip())
    if result.status == "certified" and result.precision != steps[-1].precision.value:
        assert result.precision is not None and result.precision_lower is not None
        precision = _with_basis(result.precision, f"at least {share(result.precision_lower)}")
        change = join([tag("b", "", "Certify"), " this rule"])
        rows.append(["✓", change, precision, share(result.coverage), f"{result.samples:,}"])
        remarks.append("")
    header = ["Step", "Change", "Precision", "Coverage", "Evaluations"]
    return table(header, rows, "fa-steps", remarks)


def _with_basis(precision: float, basis: str) -> Markup:
    return join([share(precision), tag("span", "fa-rivals fa-compact", basis)])
