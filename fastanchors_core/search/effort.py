"""How `fast` trades evaluations for coverage, for each kind of job. None of it touches the promise.

Aims and patience are fractions of the misses that the target allows. Nearer to 1, rules are wider
and shorter, and take more samples to certify.
"""

import math
from dataclasses import dataclass, replace


@dataclass(frozen=True, kw_only=True)
class Pace:
    """How a test spends its samples."""

    patience: float  # it gives up once it looks slower than certifying a rule that misses so often
    patience_if_wide: float = 0.0  # added in full from a coverage of 1/2, where more is at stake
    # With a `look`, a call draws at most that many, or `growth` times the draws so far. That
    # spends more calls to waste fewer samples on a bad rule.
    look: int | None = None
    growth: float = 0.0
    margin: float = 1.0  # log evidence sought beyond the need, so that one call mostly suffices
    forecast_weight: float = 4.0  # as the draws in which the target allows this many misses


@dataclass(frozen=True, kw_only=True)
class Effort:
    """How a search spends its samples."""

    exploring: tuple[int, ...]  # samples in each round before the first test
    aim: float
    bold_aim: float  # for the first test, if it is worth the samples
    caution: float  # the aim is multiplied by this after each failed test
    pace: Pace
    rounds: int
    pool_size: int
    feature_cost: float  # see `planner.worth`
    min_coverage: float = 0.0  # a narrower rule is not worth certifying
    borrowed_samples: int = 48
    widenings: int = 3  # tries to better a certified rule
    is_sparse: bool = False  # see `Surrogate`
    # If set, exploring only asks whether each planned condition is needed, with this many samples.
    challenge: int | None = None
    usual_features: float = math.inf  # with more, exploring grows in proportion
    # From this round on the aim halves after a failed test: the surrogate is evidently too hopeful.
    wary_round: float = math.inf
    informed_share: float = 1.0  # of the exploring, when a prior already knows the features


ONLINE = Effort(
    exploring=(280,),
    aim=0.53,
    bold_aim=0.68,
    caution=0.9,
    pace=Pace(patience=0.72),
    rounds=6,
    pool_size=1024,
    feature_cost=0.5,
)
OFFLINE = Effort(
    exploring=(400, 1200),
    aim=0.72,
    bold_aim=0.72,
    caution=0.85,
    pace=Pace(patience=0.85),
    rounds=4,
    pool_size=2048,
    feature_cost=0.25,
    min_coverage=1e-4,
)
WORDS = Effort(  # for a quick model, where a call costs more than its inputs do
    exploring=(200, 60),
    aim=0.53,
    bold_aim=0.85,
    caution=0.95,
    pace=Pace(patience=0.62, patience_if_wide=0.16, look=128, growth=1.5, margin=0.4),
    rounds=10,
    pool_size=384,
    feature_cost=0.0,
    borrowed_samples=24,
    widenings=0,
    is_sparse=True,
    challenge=20,
    usual_features=40,
    wary_round=2,
    informed_share=0.5,
)
SLOW_WORDS = replace(  # more calls, to waste fewer evaluations
    WORDS,
    exploring=(160, 100, 100),
    aim=0.55,
    bold_aim=0.9,
    pace=replace(WORDS.pace, look=32, growth=0.4, margin=0.2),
    pool_size=1024,
    wary_round=3,
    informed_share=0.7,  # a slow model's bank is small
)
SUPERPIXELS = replace(  # every evaluation is slow, and most pictures have few parts
    WORDS,
    exploring=(36, 20, 20),
    aim=0.47,
    bold_aim=0.47,
    pace=Pace(
        patience=0.6, patience_if_wide=0.08, look=24, growth=0.4, margin=0.2, forecast_weight=2
    ),
    pool_size=256,
    borrowed_samples=8,
    challenge=10,
    informed_share=1.0,
)
