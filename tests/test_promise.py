"""A certified rule is truly below τ with chance at most δ.

The models here have rules whose exact precision lies just below τ, which tempt any test.
"""

import numpy as np
import pandas as pd
import pytest
from planted import meets
from scipy import stats
from word_game import Words, play

from fastanchors_core import TabularExplainer
from fastanchors_core.domains.tabular.real.rows import Split
from fastanchors_core.search.certificate import Certifier, certified_lower_bound, log_evidence
from fastanchors_core.search.driver import Driver, ForLeads, Meter
from fastanchors_core.search.guided.tuning import (
    QUICK_LABELS,
    QUICK_SCORES,
    SLOW_LABELS,
    TABLE,
    Schedule,
)
from fastanchors_core.search.scheduler import alone
from fastanchors_core.search.scored import ScoredSearch
from fastanchors_core.search.state import Outcome, SearchState

TARGET, DELTA = 0.95, 0.05
OVERWRITTEN = {"neighbourhood": "overwritten"}  # test_real_rows.py has the promise on real rows


def at_most(share, trials):
    """The most failures that chance explains, if each trial fails with this probability."""
    return stats.binom.ppf(0.999, trials, share)


def test_evidence_is_fair_when_precision_equals_the_target():
    for draws in (1, 10, 200):
        hits = np.arange(draws + 1)
        evidence = np.exp([log_evidence(int(h), draws, TARGET) for h in hits])
        assert stats.binom.pmf(hits, draws, TARGET) @ evidence == pytest.approx(1)


def test_looking_after_every_draw_errs_at_most_delta():
    """Exact, by following the chance of every count that has not yet crossed."""
    alive, crossed = np.array([1.0]), 0.0  # by number of misses
    for draws in range(1, 1500):
        alive = np.convolve(alive, [0.9499, 0.0501])
        for misses in range(draws + 1):
            if log_evidence(draws - misses, draws, TARGET) < -np.log(DELTA):
                break
            crossed, alive[misses] = crossed + alive[misses], 0
    assert DELTA / 3 < crossed <= DELTA


def test_the_lower_bound_is_where_the_evidence_runs_out():
    lower = certified_lower_bound(990, 1000, DELTA, known=TARGET)
    assert log_evidence(990, 1000, lower) >= -np.log(DELTA) > log_evidence(990, 1000, lower + 1e-4)


def test_delta_is_shared_over_every_rule_tried():
    def nearly(kept):  # 242 of 256 patterns of the last 8 words, whatever the first 30 are
        return kept[:, 30:].astype(int) @ (1 << np.arange(8)) >= 13 + kept[:, 29] * 1

    def try_everything(state):
        certifier = Certifier(state, Schedule(patience=0.6))
        for word in range(29):
            if (yield from certifier.test((word,), 0.0)).passed:
                return Outcome("certified", (word,), None)
        return Outcome("unreached", (), None)

    trials, delta = 150, 0.3
    passed = sum(
        play(try_everything, nearly, 38, seed, delta=delta)[0].status == "certified"
        for seed in range(trials)
    )
    assert 0 < passed <= at_most(delta, trials)


@pytest.mark.parametrize("blank_agrees", [False, True])
@pytest.mark.parametrize("effort", [TABLE, QUICK_LABELS, SLOW_LABELS])
def test_the_stakes_of_all_tests_stay_within_delta(effort, blank_agrees, monkeypatch):
    staked, sample = [], Certifier._sample

    def record(self, rule, forecast_miss, delta):
        staked.append(delta)
        return sample(self, rule, forecast_miss, delta)

    def try_everything(state):
        state.blank_agrees = blank_agrees
        certifier = Certifier(state, effort.schedule)
        yield from certifier.test_empty()
        for word in range(39):
            yield from certifier.test((word,), 0.0)
        return Outcome("unreached", (), None)

    monkeypatch.setattr(Certifier, "_sample", record)
    play(try_everything, lambda kept: kept[:, 39] == 1, 40)
    assert len(staked) == 40
    assert staked[0] == pytest.approx(
        DELTA * (effort.schedule.empty_stake if blank_agrees else 0.1)
    )
    assert 0.95 * DELTA < sum(staked) <= DELTA


@pytest.fixture(scope="module")
def trap():
    """Real rows suggest "a" alone is perfect. Once "a" is overwritten it falls just short."""
    rng = np.random.default_rng(0)
    rows = 4000
    table = pd.DataFrame({"a": np.arange(rows) % 2 == 0, "b": rng.permutation(rows) + 0.5})
    table["c"] = rng.integers(0, 3, rows)
    fatal = table["b"][~table["a"]].sample(208, random_state=0).to_numpy()

    def model(batch):
        return batch["a"].to_numpy() & ~np.isin(batch["b"].to_numpy(), fatal)

    def exact_precision(conditions):
        """Per reference row: the chance that its b, kept or redrawn, is harmless."""
        if not any(c.column == "a" for c in conditions):
            return 0.5
        allowed = meets(table, [c for c in conditions if c.column == "b"])
        harmless = ~table["b"].isin(fatal)
        return np.where(allowed, harmless, harmless[allowed].mean()).mean().round(12)

    return table, TabularExplainer(model, table), exact_precision


def test_the_trap_fools_the_published_test(trap):
    table, explainer, exact_precision = trap
    results = [explainer.explain(table.iloc[2 * s], method="vanilla", seed=s) for s in range(40)]
    assert exact_precision(results[0].conditions[:1]) == pytest.approx(0.948)
    wrong = sum(r.status == "estimated" and exact_precision(r.conditions) < TARGET for r in results)
    assert wrong > at_most(DELTA, len(results))


@pytest.mark.parametrize(("effort", "trials"), [("low", 60), ("medium", 150), ("high", 60)])
def test_the_promise_without_a_bank(trap, effort, trials):
    table, explainer, exact_precision = trap
    results = [
        explainer.explain(table.iloc[2 * s], seed=s, effort=effort, **OVERWRITTEN)
        for s in range(trials)
    ]
    certified = [result for result in results if result.status == "certified"]
    assert len(certified) >= 0.95 * len(results)
    assert sum(exact_precision(r.conditions) < TARGET for r in certified) <= DELTA * len(results)
    too_bold = sum(exact_precision(r.conditions) < r.precision_lower - 1e-9 for r in certified)
    assert too_bold <= DELTA * len(results)


def test_the_promise_with_a_bank(trap):
    table, explainer, exact_precision = trap
    approved = table[table["a"]]
    trials, broken, reused = 20, 0, 0
    for seed in range(trials):
        bank = explainer.pretrain(approved.sample(12, random_state=seed), n=3, seed=seed)
        result = explainer.explain(
            approved.sample(12, random_state=seed).iloc[0], bank, seed=seed, **OVERWRITTEN
        )
        assert result.status == "certified"
        reused += result.reused
        later = explainer.repair(bank, add=approved[:1]) if seed % 2 else explainer.refresh(bank)
        rules = [result, *bank.rules, *later.rules]
        broken += any(exact_precision(rule.conditions) < TARGET for rule in rules)
    assert reused >= 5
    assert broken <= DELTA * trials


def test_the_promise_holds_when_scores_flatter_every_rule():
    class Flattering:
        """Its scores say that all is well, while 13 of 256 patterns lose the label."""

        def __call__(self, batch):
            kept = batch.batch if isinstance(batch, ForLeads) else batch
            holds = kept[:, 20:].astype(int) @ (1 << np.arange(8)) >= 13
            return 5.0 + kept[:, :20].sum(axis=1) if isinstance(batch, ForLeads) else holds

    def certified_rule(seed):
        state = SearchState(Words(28), np.random.default_rng(seed), TARGET, 0.2)
        search = Driver(state, True, Meter(), True).run(ScoredSearch(state, QUICK_SCORES).run(), [])
        events = alone(search, Flattering())
        with pytest.raises(StopIteration) as finished:
            while True:
                next(events)
        assert finished.value.value.status == "certified"
        return finished.value.value.rule

    rules = [certified_rule(seed) for seed in range(20)]
    assert sum(max(rule, default=0) < 20 for rule in rules) <= at_most(0.2, 20)


@pytest.fixture
def hopeless(monkeypatch):
    """The only rule is right on all its real rows, but its precision is 0.499, and τ is 0.5.

    The pace, which no promise may rest on, stakes nearly all of δ and looks after each draw.
    """
    table = pd.DataFrame({"z": np.arange(1000), "a": np.arange(1000) < 499})
    greedy, start = Schedule(patience=0.85, look=1, growth=0.1, stakes=(0.95,)), Certifier.__init__
    monkeypatch.setattr(Certifier, "__init__", lambda self, state, _: start(self, state, greedy))
    barred = {"z": {"barred": True}}
    return table, TabularExplainer(
        lambda rows: rows["a"] & (rows["z"] < 499), table, columns=barred
    )


@pytest.mark.parametrize(("inflation", "holds"), [(1, True), (3, False)])
def test_the_promise_holds_and_would_not_with_three_times_delta(hopeless, inflation, holds):
    table, explainer = hopeless
    trials, delta = 100, 0.2
    results = (
        explainer.explain(
            table.iloc[0], precision=0.5, delta=inflation * delta, seed=seed, **OVERWRITTEN
        )
        for seed in range(trials)
    )
    wrong = sum(result.status == "certified" for result in results)
    assert wrong > 0
    assert (wrong <= delta * trials) == holds


def test_a_bank_and_the_search_after_it_each_stake_half_of_delta(hopeless, monkeypatch):
    """Each stakes over a third of its half, so three times δ would show."""
    monkeypatch.setattr(
        "fastanchors_core.bank.build._HALF_STAKED", 1
    )  # to get there in few searches
    (table, explainer), staked, sample = hopeless, [], Certifier._sample

    def record(self, rule, forecast_miss, delta):
        staked.append(delta)
        return sample(self, rule, forecast_miss, delta)

    def within_its_half(work):
        staked.clear()
        done = work()
        assert delta / 6 < sum(staked) <= delta / 2
        return done

    monkeypatch.setattr(Certifier, "_sample", record)
    delta = 0.001
    bank = within_its_half(lambda: explainer.pretrain(table[:20], n=2, precision=0.5, delta=delta))
    built, grown = sum(staked), bank
    for start in range(40, 60, 4):
        grown = explainer.extend(grown, table[start : start + 4], **OVERWRITTEN)
    assert built < sum(staked) <= delta / 2  # the build and all its extensions together
    within_its_half(lambda: explainer.refresh(bank))
    within_its_half(lambda: explainer.repair(bank, drop=[0], add=table[30:32]))
    within_its_half(
        lambda: explainer.explain(table.iloc[0], bank, precision=0.5, delta=delta, **OVERWRITTEN)
    )

    def fail(self, rules, label, row, target, risks):
        staked.extend(risks if rules else ())

    monkeypatch.setattr(Split, "certify", fail)
    within_its_half(lambda: explainer.explain(table.iloc[0], bank, precision=0.5, delta=delta))


def test_a_rule_must_also_hold_on_the_real_rows_that_match_it():
    """Overwriting makes "rare" look 99% precise, but it is wrong on half of its real rows."""
    rows = np.arange(4000)
    table = pd.DataFrame({"rare": rows < 80, "odd": rows < 40, "noise": rows % 97})
    explainer = TabularExplainer(lambda batch: batch["rare"] & ~batch["odd"], table)
    tempting = explainer.measure(table.iloc[50], [{"column": "rare", "op": "==", "value": True}])
    assert tempting.precision > 0.98
    assert tempting.rows_agree == 0.5
    result = explainer.explain(table.iloc[50])
    assert result.status == "certified"
    assert result.rows_agree >= TARGET
