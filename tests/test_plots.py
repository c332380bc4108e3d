"""What the page and the report say."""

import re
from dataclasses import replace
from html.parser import HTMLParser
from threading import Event

import numpy as np
import pandas as pd
import pytest
from planted import APPROVED

from fastanchors_core import TabularExplainer
from fastanchors_core.domains.text.words import Text
from fastanchors_core.events import Precision, Step
from fastanchors_core.explainers.race import FAST, FAST_ALONE, VANILLA, Finish, run_race
from fastanchors_core.plots import sections
from fastanchors_core.plots.race import break_even, race_replay, speed_up
from fastanchors_core.plots.refining import refining_chart
from fastanchors_core.plots.sections import html_report
from fastanchors_core.plots.steps import step_reason, step_title, steps_table
from fastanchors_core.plots.views.tabular import RowView
from fastanchors_core.plots.views.text import TextView
from fastanchors_core.plots.words import share


class Parsed(HTMLParser):
    def __init__(self, markup):
        super().__init__()
        self.tags, self.text = set(), ""
        self.feed(markup)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)

    def handle_data(self, data):
        self.text += data


def test_users_text_stays_text_in_the_report():
    name, level, label = "<script>a</script>", "<img src=x>", "<i>yes</i> & no"
    table = pd.DataFrame({name: [level, "plain"] * 50})
    explainer = TabularExplainer(lambda rows: rows[name].map({level: label, "plain": "no"}), table)
    result = explainer.explain([level], explainer.pretrain(n=2), reuse=False)
    view = RowView({name: level})
    examples = sections.examples(
        view, result.conditions, explainer.measure([level], result.conditions)
    )
    report = Parsed(html_report(name, "", view, result, [("Examples", examples)]))
    assert not report.tags & {"script", "img", "i", "link"}
    assert f'{name} = "{level}"' in report.text
    assert f"the model predicts {label}" in report.text


@pytest.mark.parametrize(
    ("value", "text"),
    [(0, "0%"), (1e-6, "<0.01%"), (0.0042, "0.42%"), (0.5, "50.0%"), (0.9999, ">99.9%")],
)
def test_a_share_never_rounds_to_none_or_all(value, text):
    assert share(value) == text


@pytest.fixture
def finish(explainer):
    result = explainer.explain(APPROVED)
    return lambda lane, **changes: Finish(lane, replace(result, **changes), None)


def test_a_stopped_or_lost_race_is_shown_as_it_is(finish):
    fast = finish(FAST, seconds=2.0)
    assert speed_up(fast, finish(VANILLA, seconds=9.0)) == "4.5×"
    assert speed_up(fast, finish(VANILLA, seconds=9.19, status="stopped")) == "at least 4.5×"
    assert speed_up(fast, finish(VANILLA, seconds=1.0)) == "2.0× slower"


def test_break_even_is_the_build_cost_over_the_saving(finish, bank):
    built = replace(bank.provenance, build_samples=1000)
    fast = finish(FAST, samples=100)
    assert "after 4 inputs" in break_even(
        built, {FAST: fast, VANILLA: finish(VANILLA, samples=400)}
    )
    assert "saves nothing" in break_even(built, {FAST: fast, VANILLA: finish(VANILLA, samples=50)})


def test_only_measured_steps_get_a_band(explainer):
    steps = explainer.explain(APPROVED).steps
    measured = [step for step in steps if step.precision.measured]
    traces = {trace.name: trace for trace in refining_chart(steps, 0.95).data}
    assert 0 < len(measured) < len(steps)
    assert list(traces["confidence band"].base) == [step.precision.lower for step in measured]
    assert len(traces["predicted"].y) == len(steps) - len(measured)


def test_the_steps_end_on_the_certified_precision_and_say_it_once(explainer):
    result, view = explainer.explain(APPROVED), RowView(APPROVED)
    *earlier, last = result.steps
    for value, has_row in ((result.precision, False), (0.5, True)):
        steps = [*earlier, replace(last, precision=replace(last.precision, value=value))]
        drawn = str(steps_table(view, replace(result, steps=tuple(steps))))
        assert (f"at least {share(result.precision_lower)}" in drawn) == has_row


def test_each_step_says_why_and_a_repeated_word_which_one_it_is():
    view = TextView(text := Text.read("bad plot, bad cast"), "UNK")
    first, plot, second, cast = text.words
    steps = [
        Step("HT", None, (plot, cast), Precision(1.0, 0.7, 1.0), 0.25),
        Step("drop", cast, (plot,), Precision(0.96), 0.5),
        Step("drop", plot, (), Precision(0.5), 1.0),
        Step("add", second, (second,), Precision(0.9), 0.5),
        Step("add", first, (second, first), Precision(1.0, 0.96, 1.0), 0.25),
    ]
    assert step_title(view, steps, 4) == 'Add "bad" (2nd)'
    reasons = [step_reason(view, steps, number, 0.95) for number in range(1, 6)]
    expected = (
        "no more than 70.0% for sure",
        "still gives a predicted 96.0%, and covers 50.0% instead of 25.0%",
        'makes way for "bad" (2nd) AND "bad" (1st), since on all samples so far',
        "from a predicted 50.0%, which is short of the target of 95%, to a predicted 90.0%",
        "to 100%.",
    )
    assert [said for said, part in zip(reasons, expected, strict=True) if part not in said] == []


def test_no_step_is_explained_by_a_gain_that_its_figures_do_not_show():
    view = TextView(text := Text.read("a b c"), "UNK")
    a, b, c = text.words
    steps = [
        Step("add", a, (a,), Precision(0.9), 0.5),
        Step("add", b, (a, b), Precision(0.8), 0.25),
        Step("add", c, (a, b, c), Precision(0.80001), 0.125),
        Step("drop", a, (b, c), Precision(0.6), 0.25),
        Step("add", a, (b, c, a), Precision(0.97), 0.125),
    ]
    fall, level, aside = (step_reason(view, steps, number, 0.95) for number in (2, 3, 4))
    assert "though the rule then gives a predicted 80.0%, after a predicted 90.0%" in fall
    assert "though" in level and "comes back" in aside


def test_the_race_is_replayed_on_one_clock(explainer):
    lanes, options = [VANILLA, FAST_ALONE], {"neighbourhood": "overwritten"}
    updates = run_race(explainer, APPROVED, None, lanes, options, 10, Event(), lambda: None)
    finishes = {one.lane: one for one in updates if isinstance(one, Finish)}
    frames = str(race_replay(RowView(APPROVED), lanes, finishes)).split("data-frames")[1:]
    counts = np.array([re.findall(r"([\d,]+) evaluation", one) for one in frames])
    counts = np.char.replace(counts, ",", "").astype(int)
    assert (np.diff(counts, axis=0) >= 0).all() and len(set(counts[:, 0])) > 3
    assert counts[-1].tolist() == [finishes[lane].result.samples for lane in lanes]


def test_a_share_just_short_of_all_never_reads_as_all():
    assert share(3998 / 4000) == ">99.9%"
