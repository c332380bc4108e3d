"""How `fast` trades evaluations for coverage, for each kind of job. None of it touches the promise.

Aims and patience are fractions of the misses that the target allows. Nearer to 1, rules are wider
and shorter, and take more samples to certify. benchmarks/tuning.py tunes and compares them.
"""

import math
from dataclasses import dataclass, replace

from fastanchors_core.search.certificate import Schedule, bolder
from fastanchors_core.search.scored import Scouting
from fastanchors_core.types import EffortLevel

REAL_ROWS_FEATURE_COST = 0.7  # in log coverage: on real rows, one more column has to double it


@dataclass(frozen=True, kw_only=True)
class Tuning:
    """How a search spends its samples."""

    exploring: tuple[int, ...]  # samples in each round before the first test
    aim: float
    bold_aim: float  # for the first test, if it is worth the samples
    caution: float  # the aim is multiplied by this after each failed test
    schedule: Schedule
    rounds: int
    pool_size: int
    feature_cost: float  # see `planner.worth`
    min_coverage: float = 0.0  # a narrower rule is not worth certifying
    trim_below: float = 0.0  # a plan that covers less competes with `unpinning.trimmed`
    trusts_prior: bool = True  # to say, before any sample, that a stored rule cannot be bettered
    borrowed_samples: int = 48
    widenings: int = 3  # tries to better a certified rule
    is_sparse: bool = False  # see `Surrogate`
    # If set, exploring only asks whether each planned condition is needed, with this many samples.
    challenge: int | None = None
    usual_features: float = math.inf
    features_to_double: float = 40  # so many beyond the usual ones add the exploring once more
    # From this round on the aim halves after a failed test: the surrogate is evidently too hopeful.
    wary_round: float = math.inf
    informed_share: float = 1.0  # of the exploring, when a prior already knows the features

    def at(self, level: EffortLevel) -> "Tuning":
        """This job's effort as the user asked for it. "medium" is what was tuned."""
        schedule = self.schedule.at(level)
        if level == "low":
            return replace(self, aim=0.6 * self.aim, bold_aim=0.6 * self.aim, schedule=schedule)
        if level == "medium":
            return self
        return replace(
            self,
            exploring=tuple(4 * count for count in self.exploring),
            challenge=self.challenge and 3 * self.challenge,
            aim=bolder(self.aim),
            bold_aim=bolder(self.bold_aim),
            schedule=schedule,
        )


TABLE = Tuning(
    exploring=(280,),
    aim=0.53,
    bold_aim=0.68,
    caution=0.9,
    schedule=Schedule(patience=0.72, margin=0.7, stakes=(0.7, 0.6)),
    rounds=6,
    pool_size=512,
    feature_cost=0.5,
    trim_below=2e-4,
)
TABLE_BANK = Tuning(
    exploring=(400,),
    aim=0.58,
    bold_aim=0.72,
    caution=0.85,
    schedule=Schedule(patience=0.72, patience_if_wide=0.16),
    rounds=3,
    pool_size=768,
    feature_cost=0.25,
    min_coverage=1e-4,
)
THOROUGH_BANK = replace(  # to better a wide rule, which many inputs will be given
    TABLE_BANK,
    exploring=(400, 1200),
    aim=0.72,
    schedule=Schedule(patience=0.85),
    pool_size=2048,
    trusts_prior=False,
)
QUICK_LABELS = Tuning(  # among parts, by labels alone. A call costs more than its inputs do.
    exploring=(30, 26),
    aim=0.53,
    bold_aim=0.9,
    caution=0.95,
    schedule=Schedule(
        patience=0.56,
        patience_if_wide=0.08,
        look=120,
        growth=0.6,
        margin=0.2,
        forecast_weight=5.5,
        stakes=(0.82, 0.65),
        empty_stake=0.4,
    ),
    rounds=10,
    pool_size=384,
    feature_cost=0.0,
    borrowed_samples=16,
    widenings=0,
    is_sparse=True,
    challenge=28,
    usual_features=28,
    features_to_double=8,
    wary_round=2,
    informed_share=0.5,
)
# For `ScreenedSearch`, which reads only these three. A rule that barely holds gets another word.
DOCUMENT = replace(
    QUICK_LABELS,
    exploring=(220, 120, 70, 40),
    aim=0.3,
    schedule=replace(
        QUICK_LABELS.schedule, patience=0.4, patience_if_wide=0.4, stakes=(0.5, 0.5, 0.5)
    ),
)
SLOW_DOCUMENT = replace(
    DOCUMENT,
    exploring=(60, 32),
    schedule=replace(DOCUMENT.schedule, patience_if_wide=0, look=32, growth=0.4),
)
SLOW_LABELS = replace(  # more calls, to waste fewer evaluations
    QUICK_LABELS,
    exploring=(26, 26, 26),
    aim=0.4,
    bold_aim=0.8,
    caution=1.0,
    schedule=Schedule(
        patience=0.55,
        patience_if_wide=0.08,
        look=16,
        growth=0.2,
        margin=0.02,
        forecast_weight=3,
        stakes=(0.7, 0.4),
        empty_stake=0.65,
    ),
    pool_size=768,
    borrowed_samples=8,
    challenge=6,
    usual_features=20,
    features_to_double=30,
    informed_share=1.0,
)
QUICK_SCORES = Scouting(  # the same two where the model has scores
    first=2.0,
    later=29,
    most=51,
    doubt=0.97,
    aim=0.62,
    aim_if_wide=1.2,
    expected=0.23,
    nearness=0.32,
    linear=0.097,
    furthest=1.5,
    sharpness=1.9,
    trust=98,
    idle=1.8,
    overruling=60,
    schedule=Schedule(
        patience=0.52,
        patience_if_wide=0.17,
        look=120,
        growth=0.55,
        margin=0.2,
        forecast_weight=5.5,
        stakes=(0.85, 0.7),
    ),
)
SLOW_SCORES = replace(  # more calls, to waste fewer evaluations
    QUICK_SCORES,
    later=12,
    most=40,
    overruling=None,  # a network's scores are smooth, and each sample is dear
    schedule=replace(QUICK_SCORES.schedule, look=16, growth=0.2, margin=0.02),
)
