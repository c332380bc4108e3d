"""Explain a model's predictions with if-then rules (Anchors), quickly and with a certificate.

The names here are the public interface. Every submodule is internal.
"""

from fastanchors_core.domains.tabular.export import pandas_query, sql_where
from fastanchors_core.errors import FastAnchorsError
from fastanchors_core.events import Borrowed, Progress, Step
from fastanchors_core.explainers.image import ImageExplainer
from fastanchors_core.explainers.lime import LimeExplainer
from fastanchors_core.explainers.rule_bank import RuleBank
from fastanchors_core.explainers.tabular import TabularExplainer
from fastanchors_core.explainers.text import TextExplainer
from fastanchors_core.inspection.reports import (
    Audit,
    Comparison,
    Differences,
    Errors,
    Evaluation,
    Finding,
    Glance,
    Overview,
)
from fastanchors_core.lime.results import LimeExplanation, LimeStability
from fastanchors_core.models.image.classifier import ImageClassifier
from fastanchors_core.models.remote.model import HttpModel
from fastanchors_core.models.text.classifier import HubClassifier
from fastanchors_core.models.text.prompted import PromptedClassifier
from fastanchors_core.models.thresholded import Thresholded
from fastanchors_core.plots.rows_report import rows_report
from fastanchors_core.readers.models.opening import load_model
from fastanchors_core.results import (
    Application,
    Driver,
    Explanation,
    Measurement,
    Reason,
    Recourse,
    Reversal,
    ShortRule,
    Summary,
    Way,
)

__all__ = [
    "Application",
    "Audit",
    "Borrowed",
    "Comparison",
    "Differences",
    "Driver",
    "Errors",
    "Evaluation",
    "Explanation",
    "FastAnchorsError",
    "Finding",
    "Glance",
    "HttpModel",
    "HubClassifier",
    "ImageClassifier",
    "ImageExplainer",
    "LimeExplainer",
    "LimeExplanation",
    "LimeStability",
    "Measurement",
    "Overview",
    "Progress",
    "PromptedClassifier",
    "Reason",
    "Recourse",
    "Reversal",
    "RuleBank",
    "ShortRule",
    "Step",
    "Summary",
    "TabularExplainer",
    "TextExplainer",
    "Thresholded",
    "Way",
    "load_model",
    "pandas_query",
    "rows_report",
    "sql_where",
]
