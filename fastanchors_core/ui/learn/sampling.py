"""Step 2: KL-LUCB's bounds closing."""

import time

import streamlit as st

from fastanchors_core.demo.toy import Candidate, Point, Round, lucb_rounds
from fastanchors_core.domains.tabular.wording import phrases
from fastanchors_core.plots.markup import note, tag
from fastanchors_core.plots.style import BLUE, GREY, ORANGE
from fastanchors_core.plots.toy import bounds_chart
from fastanchors_core.plots.words import counted, share
from fastanchors_core.search.published import BATCH, TOLERANCE
from fastanchors_core.ui.learn.lesson import KEPT_RESULTS, Lesson, Stage, new_map, show_map
from fastanchors_core.ui.widgets import CHART_CONFIG

_ROUND_SECONDS = 0.6
_PLAYING = "playing"  # the key of the slider that is moving by itself


@st.cache_resource(show_spinner=False, max_entries=KEPT_RESULTS)
def _rounds(point: Point) -> list[Round]:
    return lucb_rounds(point)


def show_sampling(lesson: Lesson, stage: Stage) -> None:
    """Draw the step. While it plays, each run of the page shows one round."""
    stage.story.markdown(
        "A real model cannot be seen from above, so precision has to be sampled. To choose just "
        "the **first** condition, published Anchors runs **KL-LUCB**: each round draws "
        f"{BATCH} samples for the leader and {BATCH} for the candidate that might still beat it. "
        "Halving an interval takes four times the samples, and every further condition starts "
        "another race."
    )
    rounds = _rounds(lesson.point)
    number, is_playing = _choose_round(f"round-{lesson.point}", len(rounds) - 1)
    now = rounds[number]

    def colour(one: Candidate) -> str:
        return BLUE if one is now.leader else ORANGE if one.was_sampled else GREY

    def name(one: Candidate) -> str:
        return phrases(one.conditions)[0]

    spent = counted(sum(one.samples for one in now.candidates), "sample")
    standing = (
        f"✓ settled on {name(now.leader)}."
        if now.doubt <= TOLERANCE
        else f"A rival may still lead by {share(now.doubt)}. It stops at {TOLERANCE:.0%}."
    )
    st.html(note(tag("b", "", f"{spent}. "), standing))
    labelled = {
        f"<b>{name(one)}</b><br>{counted(one.samples, 'sample')}": one.precision
        for one in now.candidates
    }
    chart = bounds_chart(labelled, [*map(colour, now.candidates)])
    st.plotly_chart(chart, config=CHART_CONFIG, key="bounds")
    drawing = new_map().samples(now.samples)
    for one in now.candidates:
        if one.was_sampled or one is now.leader:
            drawing.box(
                one.conditions, name(one), colour(one), "solid" if one is now.leader else "dash"
            )
    with stage.map:
        show_map(drawing.around(lesson.point))
    if is_playing:
        time.sleep(_ROUND_SECONDS)
        st.rerun()


def _choose_round(key: str, last: int) -> tuple[int, bool]:
    """The round, and whether the next one is to follow by itself."""
    state = st.session_state
    if state.get(_PLAYING) == key:
        state[key] = (state.get(key, 0) + 1) % (last + 1)
    is_playing = state.get(_PLAYING) == key and state[key] < last
    state[_PLAYING] = key if is_playing else None
    bar = st.container(horizontal=True, vertical_alignment="center", gap="medium")
    bar.button(
        "Pause" if is_playing else "Play",
        icon=":material/pause:" if is_playing else ":material/play_arrow:",
        key="play",
        on_click=state.update,
        args=({_PLAYING: None if is_playing else key},),
    )
    paused = ({_PLAYING: None},)
    return bar.slider("Round", 0, last, key=key, on_change=state.update, args=paused), is_playing
