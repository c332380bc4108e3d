"""The two experiments of "The metric-aware kernel-width choice for LIME", with our code."""

from collections.abc import Callable

import numpy as np

from fastanchors_core.demo.tables import ModelledTable, cancer_table, synthetic_table
from fastanchors_core.lime.comparing import SETTINGS, compare
from fastanchors_core.lime.sampling import Sampler
from fastanchors_core.lime.study import Study
from fastanchors_core.types import Json, ProgressCallback

DIMENSIONS = (10, 20, 30, 40)
# Table 1 of Barrera-Vicent, Paluzo-Hidalgo and Gutiérrez-Naranjo (2023), in the order of SETTINGS.
PUBLISHED: list[Json] = [
    {"csi": 99.39, "csi_variance": 0.1},
    {"csi": 9.48, "csi_variance": 8.53, "rank_max": 23.93, "rank_mean": 8.69, "rank_min": 0.28},
    {"csi": 99.35, "csi_variance": 0.12, "rank_max": 1.37, "rank_mean": 0.19, "rank_min": 0},
]


def reproduce(report: ProgressCallback, seed: int = 0, rows: int | None = None) -> Json:
    """Table 1 and Figure 1, on all test rows or the first `rows`. `report` counts rows."""
    tables = [cancer_table(), *map(synthetic_table, DIMENSIONS)]
    total, done = sum(len(table.rows[:rows]) for table in tables), 0

    def advance() -> None:
        nonlocal done
        report(done := done + 1, total)

    cancer, *synthetic = (over_test_rows(table, seed, rows, advance) for table in tables)
    figure = {str(n): [s["csi"] for s in one] for n, one in zip(DIMENSIONS, synthetic, strict=True)}
    return {"seed": seed, "table_1": cancer, "figure_1": figure}


def over_test_rows(
    table: ModelledTable, seed: int, rows: int | None, advance: Callable[[], None]
) -> list[Json]:
    """Per setting: CSI's mean and variance over the rows, and the mean of each rank difference."""
    sampler = Sampler(table.model, table.reference)
    cells = sampler.table.reader.rows(table.rows[:rows])
    seeds = np.random.SeedSequence(seed).generate_state(len(cells)).tolist()
    figures = []
    for row, own_seed in zip(cells, seeds, strict=True):
        compared = compare(Study(sampler, row, seed=own_seed))
        figures.append([(one.stability.csi, *one.rank_difference) for one in compared])
        advance()
    means, variances = np.mean(figures, axis=0), np.var(figures, axis=0)
    names = ("csi", "rank_max", "rank_mean", "rank_min", "csi_variance")
    return [
        {"setting": setting.title}
        | {name: round(float(v), 4) for name, v in zip(names, [*mean, variance[0]], strict=True)}
        for setting, mean, variance in zip(SETTINGS, means, variances, strict=True)
    ]
