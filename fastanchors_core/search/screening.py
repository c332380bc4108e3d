"""The search of `fast` among the many parts of a document, of which a sample keeps only a few.

Such a sample says little about any one part. So the parts are first screened in random groups, by
how far they move the model towards its label, and the best are then added one by one. Screening
only steers: a rule is certified on labels alone, as everywhere.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fastanchors_core.search.certificate import Verdict
from fastanchors_core.search.guided.tuning import Tuning
from fastanchors_core.search.parts import PartSearch
from fastanchors_core.search.space import Rule, without
from fastanchors_core.search.state import Outcome, Search, SearchState
from fastanchors_core.support.vectors import standardised
from fastanchors_core.types import BoolArray, FloatArray, IntArray

_FINALISTS, _PASSES = 10, 3
_SAMPLES_PER_GROUP = 4  # a round on few groups needs no more
_SENTENCE_SAMPLES, _DECIDING_SENTENCES = 48, 3
_USUAL_DENSITY, _TRIAL, _TRIALS = 0.25, 12, 4
_MEMORY = 0.5  # the weight of earlier rounds, and of a bank's guess
_TOLERATED = 1  # misses at a glance that still allow a test
_NAMED, _FAINT = 3, 0.2  # the parts that a note names, if they pull this share of the strongest


class ScreenedSearch(PartSearch):
    """One document's search. With `sentences`, it looks first within the few that decide.

    The first codes of a sample are its flags for the parts, which occur `counts` times in the text.
    `tuning.exploring` has the samples of each round of screening.
    """

    def __init__(
        self, state: SearchState, tuning: Tuning, counts: IntArray, sentences: Sequence[IntArray]
    ) -> None:
        super().__init__(state, tuning.schedule, tuning.aim)
        self._tuning, self._sentences = tuning, sentences
        self._counts, self._count = counts, len(counts)
        self._is_graded = False  # whether the model has scores that bear out its label

    def run(self, borrowed: Rule = ()) -> Search[Outcome]:
        """The shortest rule found among the parts that speak most for the label."""
        state = self._state
        itself = state.neighbourhood.draw([(tuple(range(self._count)), 1)], state.rng)
        (lead,) = yield replace(itself, asks_leads=True)
        self._is_graded = lead > 0 and lead != 1
        # Scores find words that matter anyway. Labels that hardly change would rank them at random.
        may_need_nothing = (yield from self._misses(())) <= (0 if self._is_graded else 2)
        held: Rule = ()
        if borrowed:
            held = borrowed if not (yield from self._misses(borrowed)) else ()
            self._shown = borrowed
            yield state.step("HT", None, borrowed, self._measured(borrowed))
        ranked: list[int] = []
        if may_need_nothing:
            # An answer without conditions still names the parts that count most.
            ranked = (yield from self._ranked((), borrowed, True)) if self._is_graded else []
            if (verdict := (yield from self._certifier.test_empty())).passed:
                yield from self._steps_to((), verdict.precision)
                return Outcome("certified", (), verdict.precision)
        if len(held) == 1:  # screening can find nothing shorter
            if (verdict := (yield from self._test(held))).passed:
                return Outcome("certified", held, verdict.precision)
            held = ()
        return (
            yield from self._grown(ranked or (yield from self._ranked((), borrowed, True)), held)
        )

    def _grown(self, ranked: list[int], held: Rule) -> Search[Outcome]:
        """Adds the parts in turn. A borrowed rule that has `held` goes before any as long."""
        rule: Rule = ()
        for turn in range(_PASSES):
            for part in (yield from self._ranked(rule, (), False)) if turn else ranked:
                if not self._state.allows(longer := tuple(sorted([*rule, part]))):
                    return (yield from self._give_up())
                if held and len(held) <= len(longer):
                    if (verdict := (yield from self._test(held))).passed:
                        return (yield from self._shortened(held, verdict))
                    held = ()
                rule = longer
                if (yield from self._misses(rule)) > _TOLERATED:
                    yield from self._steps_to(rule, self._measured(rule))
                elif (verdict := (yield from self._test(rule))).passed:
                    return (yield from self._shortened(rule, verdict))
        return (yield from self._give_up())

    # Screening

    def _ranked(self, rule: Rule, borrowed: Rule, is_first: bool) -> Search[list[int]]:
        """The parts that help most beside the rule, the best first."""
        pool = np.setdiff1d(np.arange(self._count), rule)
        if not len(pool):
            return []
        if is_first and len(self._sentences) > _DECIDING_SENTENCES:
            pulls = yield from self._pulls(self._sentences, rule, _SENTENCE_SAMPLES)
            best = np.argsort(-pulls, stable=True)[:_DECIDING_SENTENCES]
            pool = np.unique(
                np.concatenate([*(self._sentences[n] for n in best), borrowed])
            ).astype(int)
        prior, rounds = self._state.neighbourhood.prior(), self._tuning.exploring
        merits = standardised(prior[0][1::2][pool]) if prior else np.zeros(len(pool))
        # However many parts there are, the same rounds lead to the same few.
        sizes = np.geomspace(len(pool), min(_FINALISTS, len(pool)), len(rounds)).round().astype(int)
        pulls = merits
        for number, (size, count) in enumerate(zip(sizes.tolist(), rounds, strict=True)):
            if size in sizes[:number]:
                continue
            kept = np.argsort(-merits, stable=True)[:size]
            pool, count = pool[kept], min(count, _SAMPLES_PER_GROUP * size + _TRIAL)
            pulls = yield from self._pulls(pool[:, None], rule, count)
            merits = standardised(pulls) + _MEMORY * standardised(merits[kept])
            if self._is_graded and not rule:
                best = np.argsort(-pulls, stable=True)[:_NAMED]
                self._state.leading = tuple(
                    pool[best[pulls[best] > _FAINT * abs(pulls).max()]].tolist()
                )
        if self._is_graded:
            # Kept everywhere, "it" or "and" swamps a sample of few words, yet says little.
            merits = pulls / np.sqrt(self._counts[pool])
        ranked: list[int] = pool[np.argsort(-merits, stable=True)].tolist()
        return ranked

    def _pulls(
        self, groups: Sequence[IntArray] | IntArray, rule: Rule, count: int
    ) -> Search[FloatArray]:
        """How far each group of parts moves the model towards its label, by a ridge regression."""
        density = _USUAL_DENSITY
        chosen, leads = yield from self._ask(groups, rule, density, _TRIAL)
        for _ in range(_TRIALS):
            # Labels alone tell most where the label holds about half of the time.
            if self._is_graded or 0.2 < (share := (leads > 0).mean()) < 0.8:
                break
            if share > 0.5 and self._state.blank_agrees:
                density = (0.5 + density) / 2  # it holds with none kept, and with all
            else:
                density = max(density / 3, 1 / len(groups)) if share > 0.5 else (1 + density) / 2
            chosen, leads = yield from self._ask(groups, rule, density, _TRIAL)
        more, their_leads = yield from self._ask(groups, rule, density, count - _TRIAL)
        design, leads = np.vstack([chosen, more]).astype(float), np.append(leads, their_leads)
        design -= design.mean(axis=0)
        gram = design @ design.T
        ridge = (0.1 * gram.diagonal().mean() + 1e-9) * np.eye(len(gram))
        return np.asarray(design.T @ np.linalg.solve(gram + ridge, leads - leads.mean()))

    def _ask(
        self, groups: Sequence[IntArray] | IntArray, rule: Rule, density: float, count: int
    ) -> Search[tuple[BoolArray, FloatArray]]:
        """Which groups each of some new samples keeps, and the label's lead on it."""
        state = self._state
        samples, chosen = (
            state.neighbourhood.draw([((), count)], state.rng),
            state.rng.random((count, len(groups))) < density,
        )
        samples.codes[:, : self._count] = 0
        samples.codes[:, list(rule)] = 1
        rows, places = np.nonzero(chosen.repeat([len(group) for group in groups], axis=1))
        samples.codes[rows, np.concatenate([*groups])[places]] = 1
        said = yield replace(samples, asks_leads=self._is_graded)
        leads = said if self._is_graded else 2.0 * said - 1
        # Once the budget has run out, the next request ends the search.
        return chosen, np.pad(leads, (0, count - len(leads)))

    # Testing

    def _shortened(self, rule: Rule, verdict: Verdict) -> Search[Outcome]:
        """Labels rank the parts roughly, so one that came early may be idle."""
        state = self._state
        for part in rule if len(rule) > 1 and not (self._is_graded and len(rule) < 3) else ():
            state.in_hand = Outcome("certified", rule, verdict.precision)
            shorter = without(rule, part)
            if shorter and shorter not in state.tallies and not (yield from self._misses(shorter)):
                retest = yield from self._certifier.test(shorter, self._forecast)
                if retest.passed:
                    rule, verdict = shorter, retest
                    yield from self._steps_to(rule, verdict.precision)
        is_pinned = len(rule) == self._count > _FINALISTS
        return Outcome("certified", rule, verdict.precision, pinned=is_pinned)
