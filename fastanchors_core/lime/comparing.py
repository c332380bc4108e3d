"""The paper's three settings on the same samples, and sweeps over the kernel."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from fastanchors_core.lime.indices import RankDifference
from fastanchors_core.lime.kernel import METRICS, Kernel, lime_width, suited_width
from fastanchors_core.lime.results import LIME_FORMAT, LimeExplanation, LimeStability
from fastanchors_core.lime.study import REPEATS, Study
from fastanchors_core.types import Json, Label


@dataclass(frozen=True)
class Setting:
    """A distance, and one of two ways to choose the width."""

    metric: str
    formula: str
    is_lime_width: bool

    @property
    def title(self) -> str:
        """Such as "Manhattan, 0.75·n"."""
        return f"{self.metric.capitalize()}, {self.formula}"

    def kernel(self, columns: int) -> Kernel:
        """Its kernel for a table of so many columns."""
        k = METRICS[self.metric]
        return Kernel(k, lime_width(columns) if self.is_lime_width else suited_width(k, columns))


SETTINGS = (
    Setting("euclidean", "0.75·√n", True),
    Setting("manhattan", "0.75·√n", True),
    Setting("manhattan", "0.75·n", False),
)


@dataclass(frozen=True)
class Compared:
    """One setting's repeats, and how far its first ranking is from the Euclidean one."""

    setting: Setting
    stability: LimeStability
    rank_difference: RankDifference

    @property
    def explanation(self) -> LimeExplanation:
        """The first repeat's."""
        return self.stability.explanations[0]

    def to_dict(self) -> Json:
        """The stability as plain JSON, with the setting and the rank difference."""
        ranks = self.rank_difference._asdict()
        return {"setting": self.setting.title, "rank_difference": ranks, **self.stability.to_dict()}


@dataclass(frozen=True)
class SweepPoint:
    """One kernel's stability, and its mean fit and effective sample size over the repeats."""

    kernel: Kernel
    csi: float
    r2: float | None
    effective_samples: float
    collapsed: bool


def compare(
    study: Study, repeats: int = REPEATS, label: Label | None = None, most: int | None = None
) -> list[Compared]:
    """Each of `SETTINGS`."""
    runs = [study.stability(s.kernel(study.columns), repeats, label, most) for s in SETTINGS]
    euclidean = runs[0].explanations[0]
    return [
        Compared(setting, run, run.explanations[0].rank_difference(euclidean))
        for setting, run in zip(SETTINGS, runs, strict=True)
    ]


def comparison_to_dict(compared: Sequence[Compared], table: str, row: int) -> Json:
    """What `compare` gave for one row of a named table, as plain JSON."""
    settings = [one.to_dict() for one in compared]
    return {"format": LIME_FORMAT, "table": table, "row": row, "settings": settings}


def sweep(
    study: Study,
    kernels: Sequence[Kernel],
    repeats: int,
    label: Label | None,
    report: Callable[[int, int], None],
) -> list[SweepPoint]:
    """A point per kernel. `report` is told how many are done, and their total."""
    points: list[SweepPoint] = []
    for kernel in kernels:
        report(len(points), len(kernels))
        run = study.stability(kernel, repeats, label)
        fits = [one.r2 for one in run.explanations if one.r2 is not None]
        r2 = float(np.mean(fits)) if fits and not run.collapsed else None
        effective = float(np.mean([one.effective_samples for one in run.explanations]))
        points.append(SweepPoint(kernel, run.csi, r2, effective, run.collapsed))
    return points
