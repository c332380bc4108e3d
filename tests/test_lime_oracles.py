"""Our LIME against the lime and lime-stability packages."""

import importlib
import os

import numpy as np
import pytest

from fastanchors_core.demo.tables import cancer_table
from fastanchors_core.lime.comparing import SETTINGS
from fastanchors_core.lime.kernel import Kernel
from fastanchors_core.lime.sampling import Sampler
from fastanchors_core.lime.study import Study

load = importlib.import_module if os.environ.get("CI") else pytest.importorskip
oracle, oracle_indices = load("lime_stability.stability"), load("lime_stability.utils")


@pytest.fixture(scope="module")
def table():
    return cancer_table()


@pytest.fixture(scope="module")
def sampler(table):
    return Sampler(table.model, table.reference)


@pytest.mark.parametrize("most", [30, 7])
@pytest.mark.parametrize("kernel", [*(s.kernel(30) for s in SETTINGS), Kernel(3, 1.1)], ids=str)
def test_on_the_same_samples_all_figures_equal_theirs(table, sampler, kernel, most):
    study = Study(sampler, sampler.table.reader.row(table.rows.iloc[0]), samples=1500)
    ours = study.stability(kernel, repeats=4, most=most)
    peer = oracle.LimeTabularExplainerOvr(
        table.reference.to_numpy(), feature_names=sampler.names, kernel_width=kernel.width
    )
    intervals = []
    for repeat, own in enumerate(ours.explanations):
        draw = study.draw(repeat)
        alike = 1.0 - draw.differs
        distances = np.linalg.norm(alike - alike[0], ord=kernel.k, axis=1)
        intercept, weights, r2, _ = peer.base.explain_instance_with_data(
            alike, draw.scores, distances, own.label, most
        )
        intervals.append(peer.confidence_intervals())
        assert list(own.weights) == [sampler.names[place] for place, _ in weights]
        assert list(own.weights.values()) == pytest.approx([w for _, w in weights], rel=1e-6)
        theirs = np.array([intervals[-1][name] for name in own.weights])
        assert np.array([*own.intervals.values()]) == pytest.approx(theirs, rel=1e-6)
        assert own.intercept == pytest.approx(intercept)
        assert own.r2 == (None if own.collapsed else pytest.approx(r2))
        kernel_weights = peer.base.weights
        effective = kernel_weights.sum() ** 2 / (kernel_weights**2).sum()
        assert own.effective_samples == pytest.approx(effective)
    assert (ours.csi, ours.vsi) == pytest.approx(
        oracle_indices.compare_confints(intervals), abs=0.01
    )


def test_our_samples_fall_into_their_bins_and_spread_as_theirs(table, sampler):
    reference, row = table.reference.to_numpy(), table.rows.to_numpy()[0]
    bins = oracle.LimeTabularExplainerOvr(reference, random_state=0).discretizer
    batch, differs = sampler.samples(tuple(row), 20_000, np.random.default_rng(0))
    their_bins = bins.discretize(batch.to_numpy())
    assert ((their_bins != bins.discretize(row)) == differs).all()
    gaps = np.quantile(batch, [0.1, 0.5, 0.9], axis=0) - np.quantile(
        bins.undiscretize(their_bins), [0.1, 0.5, 0.9], axis=0
    )
    assert abs(gaps / reference.std(axis=0)).max() < 0.1
