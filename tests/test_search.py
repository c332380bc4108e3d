"""The searches on a neighbourhood that is no table."""

import math

import numpy as np
import pytest
from word_game import Words, play

from fastanchors_core.search.bounds import kl_bounds
from fastanchors_core.search.guided.forecast import Forecaster
from fastanchors_core.search.guided.planner import Planner
from fastanchors_core.search.guided.search import GuidedSearch
from fastanchors_core.search.published import published_search
from fastanchors_core.search.space import Space
from fastanchors_core.search.state import SearchState


def guided(state):
    return GuidedSearch(state).run()


def needs_3_and_11(kept):
    return (kept[:, 3] & kept[:, 11]) == 1


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(
    ("search", "status"), [(guided, "certified"), (published_search, "estimated")]
)
def test_finds_the_planted_words(search, status, seed):
    outcome, _ = play(search, needs_3_and_11, 20, seed)
    assert (outcome.status, outcome.rule) == (status, (3, 11))


@pytest.mark.parametrize("search", [guided, published_search])
def test_asks_first_whether_the_empty_rule_is_enough(search):
    outcome, samples = play(search, lambda kept: np.ones(len(kept), dtype=bool), 20)
    assert outcome.rule == ()
    assert outcome.status in ("certified", "estimated")
    assert samples <= 160  # one look, at the empty rule's tenth of δ


def test_of_equally_wide_rules_the_most_precise_is_planned():
    state = SearchState(Words(6), np.random.default_rng(0), target=0.95, delta=0.05)
    forecaster = Forecaster(state.neighbourhood, 256, state.rng)
    weights = np.zeros(12)
    weights[1::2] = [0, 5, 0, 0, 9, 0]  # word 1 is enough, but word 4 is surer
    forecaster.use(weights, constant=0.0)
    assert Planner(state, forecaster, aim=0.02, feature_cost=0).plan([()]) == (4,)


def test_few_free_words_are_enumerated():
    def model(kept):
        return (kept[:, 0] == 1) & kept[:, 1:].any(axis=1)

    outcomes, samples = zip(*(play(guided, model, 6, seed) for seed in range(12)), strict=True)
    shortest = [outcome.precision for outcome in outcomes if outcome.rule == (0,)]
    assert len(shortest) >= 6
    assert all(precision.value == precision.lower == 31 / 32 for precision in shortest)
    assert max(samples) <= 64


def test_a_parity_that_the_surrogate_cannot_see_is_found():
    outcome, _ = play(guided, lambda kept: kept[:, [2, 5, 9]].sum(axis=1) % 2 == 1, 16)
    assert (outcome.status, outcome.rule, outcome.pinned) == ("certified", (2, 5, 9), False)


def test_pinning_everything_is_flagged():
    outcome, _ = play(guided, lambda kept: kept.sum(axis=1) % 2 == 0, 12)
    assert (outcome.status, len(outcome.rule), outcome.pinned) == ("certified", 12, True)


def test_a_useless_borrowed_word_is_dropped():
    outcome, _ = play(lambda state: GuidedSearch(state).run((3, 7)), needs_3_and_11, 20)
    assert outcome.rule == (3, 11)


def test_paper_tests_the_borrowed_rule_before_adding_to_it():
    outcome, samples = play(
        lambda state: published_search(state, (3, 11)), needs_3_and_11, 20, remember=False
    )
    assert (outcome.rule, samples) == ((3, 11), 200)  # one batch for the empty rule, one for it


def test_a_wider_beam_finds_what_a_greedy_one_misses():
    def decoy(kept):  # word 0 looks best alone, but only 1 and 2 together are enough
        return ((kept[:, 1] & kept[:, 2]) | (kept[:, 0] & (kept[:, 3:].sum(axis=1) >= 4))) == 1

    greedy, _ = play(published_search, decoy, 12)
    wide, _ = play(lambda state: published_search(state, beam_width=4), decoy, 12)
    assert wide.rule == (1, 2)
    assert len(greedy.rule) > 2


def test_kl_bounds_match_their_closed_forms():
    lower, upper = kl_bounds(np.array([59, 0, 0]), np.array([59, 40, 0]), math.log(20))
    assert lower == pytest.approx([0.05 ** (1 / 59), 0, 0], abs=1e-4)
    assert upper == pytest.approx([1, 1 - 0.05 ** (1 / 40), 1], abs=1e-4)


def test_rules_lose_implied_conditions():
    space = Space(np.array([0, 5]), np.full(5, 0.2), [(0, 3), (0, 2), (1, 4), (2, 4), (2, 2)])
    assert space.rule((0, 1, 2)) == (1, 2)
    assert space.rule((1, 3)) == (4,)
