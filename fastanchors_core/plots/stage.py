"""One screen: the input beside its prototype, the answer, and the search as it moves."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from textwrap import shorten

from markupsafe import Markup

from fastanchors_core.events import Borrowed, Step
from fastanchors_core.plots.markup import join, note, quiet, tag
from fastanchors_core.plots.player import chapters, controls, frames, player
from fastanchors_core.plots.sections import borrowing_note, fates_of, rule_chips
from fastanchors_core.plots.steps import step_reason, step_title
from fastanchors_core.plots.views.base import View
from fastanchors_core.plots.words import counted, share, short_line, status_line
from fastanchors_core.results import Explanation
from fastanchors_core.types import Conditions

STEP_SECONDS = 1.2
_LONGEST_TITLE = 200  # characters; Details has it whole
_MOST_STEPS = 40  # of a longer search, the middle is left out


@dataclass(frozen=True)
class Beat:
    """One frame: where the rule stands, and how it got there."""

    title: str
    reason: str
    rule: Conditions
    precision: float | None
    coverage: float
    is_predicted: bool = False


def search_beats(view: View, steps: Sequence[Step], target: float) -> list[Beat]:
    """The empty rule, and then each step."""
    opening = f"Conditions are needed until the prediction holds {target * 100:g}% of the time."
    beats, half = [Beat("Start with no condition", opening, (), None, 1.0)], _MOST_STEPS // 2
    for number, step in enumerate(steps, start=1):
        if number <= half or number > len(steps) - half:
            title = shorten(
                f"{number}. {step_title(view, steps, number)}", _LONGEST_TITLE, placeholder=" …"
            )
            reason, precision = step_reason(view, steps, number, target), step.precision
            beats.append(
                Beat(
                    title, reason, step.rule, precision.value, step.coverage, not precision.measured
                )
            )
    return beats


def closing_beats(view: View, result: Explanation) -> list[Beat]:
    """The verdict on the search's rule and then, if that is read first, the short rule."""
    word, _, meaning = status_line(result).partition(". ")
    if result.borrowed and result.borrowed.matches and not result.steps:
        meaning = f"The borrowed rule was not needed. {meaning}"
    title = f"{word}, after {counted(result.samples, 'model evaluation')}"
    beats = [Beat(title, meaning, result.conditions, result.precision, result.coverage)]
    if (short := result.short) and result.leads_with_short:
        fault = (
            f"has {counted(len(view.phrases(result.conditions)), 'condition')} and fits "
            f"{counted(result.rows or 0, 'real row')}"
        )
        reason = (
            f"The search's rule {fault}, so a second search, on real rows, gives one that fits "
            f"{short.rows:,}. {short_line(short, result)}"
        )
        beats.append(
            Beat("Give a short rule", reason, short.conditions, short.precision, short.coverage)
        )
    return beats


def scene(view: View, borrowed: Borrowed | None, beats: Sequence[Beat]) -> Markup:
    """The rule of each beat on the input, beside the prototype if one is like it."""
    rules = [beat.rule for beat in beats]
    if borrowed is None:
        return frames(rules, view.draw)
    remark = note(said) if (said := borrowing_note(view, borrowed)) else ""
    if not borrowed.is_alike:
        return join([remark, frames(rules, view.draw)])
    return join([view.draw_borrowing(borrowed, fates_of(view, borrowed, None), rules), remark])


def stage(
    key: Hashable,
    view: View,
    beats: Sequence[Beat],
    target: float,
    *,
    shown: Markup,
    answer: Markup,
    is_live: bool,
) -> Markup:
    """`shown` is the input's side, and `is_live` says that more beats will come."""
    meters = frames(list(pairwise([beats[0], *beats])), lambda pair: _meters(*pair, target))
    rule = frames([beat.rule for beat in beats], lambda one: _rule_so_far(view, one))
    lines = [join([tag("b", "", beat.title), tag("div", "fa-why", beat.reason)]) for beat in beats]
    return player(
        "fa-stage fa-live" if is_live else "fa-stage",
        key,
        len(beats),
        tag("section", "fa-scene", tag("div", "fa-shown", shown), tag("div", "fa-so-far", rule)),
        tag("section", "fa-answer", answer),
        tag("section", "fa-search", tag("div", "fa-dials", controls(), meters), chapters(lines)),
        pause=STEP_SECONDS,
    )


def _rule_so_far(view: View, rule: Conditions) -> Markup:
    return join([quiet("Rule at this step: "), rule_chips(view.phrases(rule)) or "no condition"])


def _meters(before: Beat, now: Beat, target: float) -> Markup:
    precision = "–" if now.precision is None else "≈" * now.is_predicted + share(now.precision)
    mark = Markup('<i class="fa-goal" title="The target" style="left: {:.1%}"></i>').format(target)
    return tag(
        "div",
        "fa-meters",
        _meter("Precision", precision, before.precision, now.precision, "c0", mark),
        _meter("Coverage", share(now.coverage), before.coverage, now.coverage, "c2"),
    )


def _meter(
    title: str, text: str, start: float | None, end: float | None, colour: str, mark: object = ""
) -> Markup:
    bar = Markup('<i class="fa-level" style="--from: {:.1%}; width: {:.1%}"></i>')
    track = tag("span", f"fa-track {colour}", bar.format(start or 0, end or 0), mark)
    return join([quiet(title), track, tag("b", "", text)])
