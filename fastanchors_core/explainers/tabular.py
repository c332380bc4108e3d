"""Anchors for the rows of a table."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from fastanchors_core.domains.tabular.conditions import ColumnName
from fastanchors_core.domains.tabular.dictionary import Change, Dictionary, checked_change
from fastanchors_core.domains.tabular.domain import TabularDomain
from fastanchors_core.domains.tabular.flips import Flip, changed_decisions, single_flips
from fastanchors_core.domains.tabular.leaning import Leaning
from fastanchors_core.domains.tabular.predictions import ReferencePredictions
from fastanchors_core.domains.tabular.probes import RowProbes
from fastanchors_core.domains.tabular.real.search import RealRows
from fastanchors_core.domains.tabular.table import MAX_REFERENCE_ROWS, Table, meeting
from fastanchors_core.errors import FastAnchorsError, brief, brief_list
from fastanchors_core.explainers.inspecting import ModelInspector
from fastanchors_core.explainers.rule_bank import RuleBank
from fastanchors_core.inspection.classes import one_per_input
from fastanchors_core.inspection.glance import certified_rules, table_glance
from fastanchors_core.inspection.inputs import Inputs, TableInputs
from fastanchors_core.inspection.reports import Glance
from fastanchors_core.models.adapting import InForm
from fastanchors_core.models.matching import form_for, matched_to
from fastanchors_core.models.predictor import ClassNames, Labels, Predictor
from fastanchors_core.pipeline.decision import answered
from fastanchors_core.pipeline.real_rows import RealStage
from fastanchors_core.pipeline.single import own_labels
from fastanchors_core.results import Application, Explanation, Recourse, ShortRule
from fastanchors_core.search.driver import Meter
from fastanchors_core.search.scheduler import all_or_raise, together
from fastanchors_core.settings import Settings, checked_count
from fastanchors_core.support.frames import ambiguous_rows, as_pandas, row_count
from fastanchors_core.support.spelling import as_labels
from fastanchors_core.types import IntArray, Label, ProgressCallback

_ROWS_AT_ONCE, _ROWS_TRIED = 20_000, 1000
MAY_BE_FITTED = (
    "These include reference rows. If the model was trained on them, it makes fewer errors here "
    "than on new rows, and other ones. Use rows that it has not seen."
)


class TabularExplainer(ModelInspector):
    """Explains a classifier of table rows.

    `model` is a fitted estimator, or a function from a DataFrame to labels or class scores.
    `data` holds the model's input columns and no target; it is the reference for precision and
    coverage. `categorical` names columns of numbers that are really categories. `columns` is a
    dictionary of labels, units, missing codes, cut points, barred columns and one-hot groups,
    which also says which columns are sensitive, and how each may change.
    `model_id` names a model that cannot be hashed, so that its saved banks stay certified.
    `held_out` are the positions of rows that the model was not fitted on, to test rules with.

    The model is asked once about every reference row, here, unless `predictions` has its answer
    for each row of `data`. `reference_rows` is the most rows of `data` to use.
    """

    def __init__(
        self,
        model: Any,
        data: Any,
        categorical: Iterable[ColumnName] | None = None,
        *,
        columns: Dictionary | None = None,
        class_names: ClassNames | None = None,
        model_id: str | None = None,
        held_out: Iterable[int] | None = None,
        predictions: Any = None,
        reference_rows: int | None = None,
    ) -> None:
        table = Table(data, categorical, columns, _most_rows(model, reference_rows, predictions))
        count, rows = row_count(data) or 0, None if sparse.issparse(data) else as_pandas(data)
        matched = matched_to(model, rows, table.form)
        predict = Predictor(matched, class_names)
        _check_gaps_are_alike(table, rows, predict)
        _check_form_is_enough(model, data, table)
        known = None if predictions is None else _given_labels(predictions, data, table, predict)
        reference = ReferencePredictions(table, predict, known)
        probes = RowProbes(reference, predict)
        real = RealRows(reference, predict, _positions(held_out, count))
        reference.prepare(real.used)
        self._domain = TabularDomain(reference, probes, real, Leaning(matched, predict, reference))
        super().__init__(model, predict, self._domain, model_id)

    def short_rules(
        self, x: Any, *, precision: float = 0.95, delta: float = 0.05
    ) -> list[ShortRule]:
        """The best rule on real rows for each number of columns up to five, the shortest first.

        One that is no better than a shorter one is left out. The bounds hold together, with chance
        1 − `delta`. `precision` is what the rules aim for.
        """
        subject, row = self._subject, self._domain.read(x)
        settings, meter = (
            Settings(precision=precision, delta=delta),
            Meter(largest_batch=subject.call_size(row)),
        )
        (first,) = own_labels(subject, [row], settings)
        stage = RealStage(self._domain, row, first.label, settings, delta, meter)
        return together([stage.short_rules()], subject.predict, 1)[0]

    def recourse(
        self,
        x: Any,
        label: Label | None = None,
        *,
        change: Mapping[ColumnName, Change | None] | None = None,
        precision: float = 0.95,
        delta: float = 0.05,
    ) -> Recourse:
        """Up to three different ways to give `x` this label, or any other, the best first.

        `change` sets or lifts some columns' limits for this row. `precision` and `delta` are those
        of the certified rules that a way may land in.
        """
        (ways,) = self.recourse_many([x], label, change=change, precision=precision, delta=delta)
        return ways

    def recourse_many(
        self,
        xs: Any,
        label: Label | None = None,
        *,
        change: Mapping[ColumnName, Change | None] | None = None,
        precision: float = 0.95,
        delta: float = 0.05,
    ) -> list[Recourse]:
        """What `recourse` gives for each row, from shared model calls."""
        subject, domain, known = self._subject, self._domain, self._domain.reference.labels
        settings, limits = Settings(precision=precision, delta=delta), _limits(domain.table, change)
        if label is not None and label not in known:
            raise FastAnchorsError(
                f"label is {brief(label)}, but on the reference rows the model gives "
                f"{brief_list(known)}."
            )
        rows, certainty = self._read_all(xs), (settings.precision, settings.delta)
        works = (
            domain.ways.recourse(row, (first.label, label), limits, certainty)
            for row, first in zip(rows, own_labels(subject, rows, settings), strict=True)
        )
        return all_or_raise(answered(subject, domain, works, None))

    def matching_rows(self, conditions: Any) -> "pd.Series[Any]":
        """The model's label on each reference row that meets a rule, by position in `data`."""
        table, reference = self._domain.table, self._domain.reference
        matching = table.matching(self._domain.read_conditions(conditions))
        labels = np.array(reference.labels, dtype=object)[reference.answers[matching]]
        return pd.Series(labels, index=table.source_rows[matching], name="prediction")

    def apply(self, rule: Any, rows: pd.DataFrame, *, label: Label | None = None) -> Application:
        """Which of these rows meet a rule, and on how many of them the model gives its label.

        `rule` is a result, or conditions with a `label`. Further columns in `rows` are ignored.
        """
        if isinstance(rule, Explanation | ShortRule):
            rule, label = rule.conditions, rule.label if label is None else label
        if label is None:
            raise FastAnchorsError("Give a result, or with bare conditions the label= they claim.")
        known = self._domain.reference.labels
        if label not in known and str(label) in map(str, known):
            raise FastAnchorsError(f"label is {label!r}, but the model gives {brief_list(known)}.")
        rows = own_columns(self, rows)
        meets = meeting(self._domain.table, self._domain.read_conditions(rule), rows)
        met = rows[meets]
        parts = (
            met.iloc[start : start + _ROWS_AT_ONCE] for start in range(0, len(met), _ROWS_AT_ONCE)
        )
        labels = [label for part in parts for label in self.predict(part)]
        return Application(
            label=label,
            meets=pd.Series(meets, rows.index, name="meets"),
            predictions=pd.Series(labels, met.index, name="prediction"),
            rows=len(met),
            coverage=len(met) / len(rows),
            rows_agree=labels.count(label) / len(labels) if labels else None,
        )

    def depends_on(self, column: ColumnName, rows: pd.DataFrame) -> "pd.Series[bool]":
        """For each row, whether changing only this column changes the model's answer."""
        place, rows = self._domain.table.place_of(column), own_columns(self, rows)
        reference, predict = self._domain.reference, self._subject.predict
        return pd.Series(
            changed_decisions(reference, place, self._read_all(rows), predict),
            rows.index,
            name=column,
        )

    def flips(self, x: Any) -> list[Flip]:
        """For each column where one exists, the smallest single change found to flip `x`."""
        return single_flips(self._domain.reference, self._domain.read(x), self._subject.labels)

    def _own_inputs(self, xs: Any, ids: Any) -> Any:
        is_further = isinstance(ids, str) and ids not in self._domain.table.one_hot_map.given_names
        return as_pandas(xs).drop(columns=ids) if is_further else xs

    def _inputs(self, rows: Any) -> TableInputs:
        return TableInputs(self._subject, self._domain, rows)

    def _usual_inputs(self, bank: RuleBank) -> pd.DataFrame:
        return self._domain.table.frame(self._domain.table.codes)

    def _glance(
        self, bank: RuleBank | None, rows: Any, most: int, report: ProgressCallback
    ) -> Glance:
        if bank is not None and (mismatch := self.bank_mismatch(bank)):
            raise FastAnchorsError(
                f"The bank's rules are not certified here, because {mismatch}. Refresh it first."
            )
        inputs = self._inputs(rows)
        features, labels = inputs.features, inputs.labels(report)
        if bank is not None:
            stored = certified_rules(self._domain, self._open(bank))
            return table_glance(self._domain, stored, features, labels, most)
        is_new = ~inputs.among_reference(self._domain.real.split.choosing)
        if not is_new.any():
            raise FastAnchorsError("These rows chose the rules, and cannot count them. Give more.")
        found = table_glance(self._domain, None, features[is_new], labels[is_new], most)
        note = f"The counts leave out {(~is_new).sum():,} reference rows, which chose the rules."
        return found if is_new.all() else replace(found, notes=(note,))

    def _seen_labels(self) -> list[Label]:
        return self._domain.reference.labels

    def _doubts(self, inputs: Inputs) -> list[str]:
        assert isinstance(inputs, TableInputs)
        fitted = inputs.among_reference(self._domain.real.split.may_be_fitted)
        return [MAY_BE_FITTED] if fitted.any() else []


def domain_of(explainer: TabularExplainer) -> TabularDomain:
    """For our own pages, which watch parts of a search."""
    return explainer._domain


def table_of(explainer: TabularExplainer) -> Table:
    """The reference table, for our own pages and reports."""
    return explainer._domain.table


def fingerprints_of(explainer: TabularExplainer) -> tuple[str, str, str]:
    """The model's name and fingerprint, and the data's fingerprint."""
    subject = explainer._subject
    return subject.model_name, subject.model_fingerprint, explainer._domain.fingerprint


def renamed_classes(explainer: TabularExplainer) -> dict[Any, str]:
    """The model's own labels that results show under another name."""
    return explainer._subject.predict.renamed


def own_columns(explainer: TabularExplainer, rows: object) -> pd.DataFrame:
    """A user's DataFrame, with the data's columns alone."""
    names = table_of(explainer).one_hot_map.given_names
    if isinstance(rows := as_pandas(rows), np.ndarray) and rows.shape[1:] == (len(names),):
        rows = pd.DataFrame(rows, columns=names)
    if not isinstance(rows, pd.DataFrame) or not len(rows):
        raise FastAnchorsError("rows must be a DataFrame with at least one row.")
    if lacking := [name for name in names if name not in rows]:
        raise FastAnchorsError(f"The rows lack the columns {brief_list(lacking)}.")
    if rows[names].shape[1] > len(names):
        raise FastAnchorsError("The rows repeat the name of one of the data's columns.")
    return rows[names]


def _most_rows(model: Any, asked: int | None, predictions: Any) -> int:
    if asked is not None:
        return min(checked_count("reference_rows", asked, 1), MAX_REFERENCE_ROWS)
    inner = model
    while hasattr(inner, "wrapped_model"):
        inner = inner.wrapped_model
    usual = getattr(inner, "usual_reference_rows", None) if predictions is None else None
    return usual or MAX_REFERENCE_ROWS


def _given_labels(given: Any, data: Any, table: Table, predict: Predictor) -> Labels:
    """The reference rows' predictions, as the model spells them. Some are checked on it."""
    count = row_count(data) or 0
    if np.ndim(given := as_pandas(given)) == 2 and np.shape(given)[1] > 1:  # class scores
        given = predict.labels_in(given, len(given))
    index = data.index if isinstance(data, pd.DataFrame) else pd.RangeIndex(count)
    labels = one_per_input(given, "predictions", index, "row").iloc[table.source_rows]
    shuffled = np.random.default_rng(1).permutation(len(table))
    firsts = np.flatnonzero(~labels.duplicated())[:_ROWS_TRIED]
    tried = np.union1d(shuffled[:_ROWS_TRIED], firsts)
    said, names = predict(table.decode(table.codes[tried])), predict.class_names or {}
    labels = as_labels(labels, [*pd.unique(said).tolist(), *names])
    spelt: Labels = labels.map(lambda one: names.get(one, one)).infer_objects().to_numpy()
    if len(wrong := np.flatnonzero(spelt[tried] != said.astype(object))):
        first = tried[wrong[0]]
        raise FastAnchorsError(
            f"The given predictions are not this model's on {len(wrong):,} of {len(tried):,} rows "
            f"that were tried. For row {table.source_rows[first]:,} they have "
            f"{brief(spelt.tolist()[first])}, and the model says {brief(said.tolist()[wrong[0]])}."
        )
    return spelt


def _check_form_is_enough(model: Any, data: Any, table: Table) -> None:
    """The same for what only another library's table can tell apart."""
    if table.form is None or (found := ambiguous_rows(data, _ROWS_TRIED)) is None:
        return
    what, given = found
    if form_for(model, as_pandas(given), table.form) is None:
        return
    own, rebuilt = (
        Predictor(InForm(model, form))(as_pandas(given)) for form in (lambda _: given, table.form)
    )
    if (own != rebuilt).any():
        raise FastAnchorsError(f"The model tells apart {what}, and fit the model again.")


def _check_gaps_are_alike(table: Table, data: Any, predict: Predictor) -> None:
    """Rules know one "missing", so the model must not tell a column's kinds of gap apart."""
    for column in table.columns:
        may_differ = column.dtype == object or column.spec.missing
        if not may_differ or not isinstance(data, pd.DataFrame):
            continue
        rows = np.flatnonzero(column.codes == column.missing_code)
        given = data.iloc[table.source_rows[rows]].copy()
        ways = sorted(set(map(repr, given[column.name].tolist())))
        if len(ways) > 1 and (predict(given) != predict(table.decode(table.codes[rows]))).any():
            raise FastAnchorsError(
                f"The column {column.name!r} marks missing values in several ways "
                f"({', '.join(ways)}), and the model tells them apart. Use one way, for example "
                "with data.fillna(np.nan), and fit the model again; or call only one code missing."
            )


def _limits(table: Table, given: object) -> dict[int, Change | None]:
    if not isinstance(given, Mapping | None):
        raise FastAnchorsError(f"change is {brief(given)}, but must look like {{'age': 'up'}}.")
    limits = {table.place_of(n): checked_change(n, limit) for n, limit in (given or {}).items()}
    for place, limit in limits.items():
        table.columns[place].check_change(limit)
    return limits


def _positions(given: object, count: int) -> IntArray | None:
    if given is None:
        return None
    positions = np.array(list(given) if isinstance(given, Iterable) else [-1])
    if positions.dtype.kind not in "iu" or not 0 <= positions.min() <= positions.max() < count:
        raise FastAnchorsError(
            f"held_out is {brief(given)}, but must list positions in data, from 0 to {count - 1}."
        )
    return positions
