"""An additive logistic fit to the model's answers on the reference rows: the surrogate's start."""

from dataclasses import dataclass

import numpy as np
from scipy import optimize, sparse, special

from fastanchors_core.domains.tabular.table import Table
from fastanchors_core.support.threads import one_thread
from fastanchors_core.types import BoolArray, FloatArray, IntArray

_MAX_CELLS = 1_500_000
_RIDGE = 0.3
_MAX_ITERATIONS = 150


@dataclass(frozen=True)
class Prior:
    """Log-odds of one answer: a constant plus, per column, the weight of the value's bin."""

    edges: list[IntArray]
    weights: list[FloatArray]
    constant: float

    def weights_at(self, place: int, codes: IntArray) -> FloatArray:
        """The weights of some of a column's codes."""
        return self.weights[place][np.searchsorted(self.edges[place], codes, side="right") - 1]


def fit_prior(
    table: Table, all_edges: list[IntArray], places: list[int], agrees: BoolArray
) -> Prior:
    """Ridge logistic regression on bins, which pulls neighbouring bins of a number together.

    Only the columns at `places` get weight.
    """
    edges, columns = [all_edges[p] for p in places], [table.columns[p] for p in places]
    rows = np.random.default_rng(0).permutation(len(table))[: _MAX_CELLS // len(edges)]
    starts = np.cumsum([0, *(len(column_edges) - 1 for column_edges in edges)])
    bins = np.stack(
        [
            start + np.searchsorted(column_edges, column.codes[rows], side="right") - 1
            for start, column_edges, column in zip(starts, edges, columns, strict=False)
        ],
        axis=1,
    )
    in_bin = sparse.csr_array(
        (np.ones(bins.size), bins.ravel(), np.arange(0, bins.size + 1, len(edges))),
        shape=(len(rows), starts[-1]),
    )
    shares = np.split(np.bincount(bins.ravel(), minlength=starts[-1]) / len(rows), starts[1:-1])
    bases = [
        _basis(share, column.kind != "category")
        for share, column in zip(shares, columns, strict=True)
    ]
    to_weights = sparse.block_diag([basis for basis, _ in bases], format="csr")
    ridge = _RIDGE * np.concatenate([scale**2 for _, scale in bases])
    wanted = agrees[rows].astype(float)

    def loss_and_slope(parameters: FloatArray) -> tuple[float, FloatArray]:
        terms = parameters[1:]
        logits = in_bin @ (to_weights @ terms) + parameters[0]
        errors = special.expit(logits) - wanted
        loss = -special.log_expit(-logits).sum() - wanted @ logits + ridge @ terms**2 / 2
        return loss, np.append(errors.sum(), to_weights.T @ (in_bin.T @ errors) + ridge * terms)

    with one_thread():
        fitted = optimize.minimize(
            loss_and_slope,
            np.zeros(len(ridge) + 1),
            jac=True,
            method="L-BFGS-B",
            options={"maxiter": _MAX_ITERATIONS, "ftol": 1e-5},
        ).x
    fits = dict(zip(places, np.split(to_weights @ fitted[1:], starts[1:-1]), strict=True))
    weights = [fits.get(place, np.zeros(len(one) - 1)) for place, one in enumerate(all_edges)]
    return Prior(all_edges, weights, float(fitted[0]))


def _basis(shares: FloatArray, ordered: bool) -> tuple[FloatArray, FloatArray]:
    """Bins by terms, and the scale that gives each term unit spread, which speeds up the fit."""
    terms = np.eye(len(shares))
    if ordered:
        # A term per "this bin or above". The last bin, for missing values, stays apart.
        terms[:-1, :-1] = np.tri(len(shares) - 1)
    means = shares @ terms
    scale = 1 / np.sqrt(means * (1 - means) + 1e-3)
    return (terms - means) * scale, scale
