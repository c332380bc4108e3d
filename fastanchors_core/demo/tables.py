"""Small tables with a model each, on which LIME is shown."""

from dataclasses import dataclass
from typing import Any

import pandas as pd
from sklearn.datasets import load_breast_cancer, make_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import train_test_split

from fastanchors_core.demo.adult import adult_model, adult_splits
from fastanchors_core.domains.tabular.dictionary import Dictionary
from fastanchors_core.explainers.tabular import TabularExplainer
from fastanchors_core.lime.sampling import Sampler
from fastanchors_core.types import IntArray

SYNTHETIC_COLUMNS = 30
FEWEST_SYNTHETIC_COLUMNS = 4
_SYNTHETIC_ROWS = 500
_TEST_SHARE = 0.1


@dataclass(frozen=True, eq=False)
class ModelledTable:
    """A fitted model, the rows that samples come from, and the rows to explain."""

    model: Any
    class_names: list[Any] | None
    reference: pd.DataFrame
    rows: pd.DataFrame
    categorical: list[str] | None = None
    columns: Dictionary | None = None
    model_id: str | None = None
    held_out: IntArray | None = None  # the reference rows that the model was not fitted on
    predictions: Any = None
    reference_rows: int | None = None

    def explainer(self) -> TabularExplainer:
        """Making it asks the model about every reference row."""
        return TabularExplainer(
            self.model,
            self.reference,
            self.categorical,
            columns=self.columns,
            class_names=self.class_names,
            model_id=self.model_id,
            held_out=self.held_out,
            predictions=self.predictions,
            reference_rows=self.reference_rows,
        )

    def sampler(self) -> Sampler:
        """For LIME."""
        return Sampler(self.model, self.reference, self.categorical, self.class_names, self.columns)


def cancer_table() -> ModelledTable:
    """Breast Cancer Wisconsin (Diagnostic), from scikit-learn."""
    data = load_breast_cancer(as_frame=True)
    return _with_forest(data.data, data.target, data.target_names.tolist())


def synthetic_table(columns: int = SYNTHETIC_COLUMNS) -> ModelledTable:
    """Two columns decide the class, two more mix those, and the others are noise."""
    values, outcomes = make_classification(_SYNTHETIC_ROWS, columns, random_state=0)
    rows = pd.DataFrame(values, columns=[f"x{number}" for number in range(columns)])
    return _with_forest(rows, outcomes, ["class 0", "class 1"])


def adult_table(kind: str = "rf") -> ModelledTable:
    """The Adult demo."""
    trained, (training, test) = adult_model(kind), adult_splits()
    return ModelledTable(trained.pipeline, trained.labels, training.rows, test.rows)


def _with_forest(rows: pd.DataFrame, outcomes: Any, names: list[str]) -> ModelledTable:
    """The paper's set-up: a random forest on nine tenths of the rows."""
    training, test, known, _ = train_test_split(
        rows, outcomes, test_size=_TEST_SHARE, random_state=0
    )
    forest = RandomForestClassifier(random_state=0).fit(training, known)
    return ModelledTable(forest, names, training, test.reset_index(drop=True))
