"""Several rows' decisions as one HTML page, for an auditor."""

import math
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from importlib import metadata
from typing import Any, Unpack

import pandas as pd
from markupsafe import Markup

from fastanchors_core.domains.subject import UNHASHED
from fastanchors_core.domains.tabular.dictionary import ColumnName, ColumnSpec
from fastanchors_core.domains.tabular.flips import VALUES_TRIED
from fastanchors_core.domains.tabular.wording import LIMIT_WORDS
from fastanchors_core.errors import FastAnchorsError, brief
from fastanchors_core.explainers.base import Options
from fastanchors_core.explainers.rule_bank import RuleBank
from fastanchors_core.explainers.tabular import (
    TabularExplainer,
    fingerprints_of,
    own_columns,
    renamed_classes,
    table_of,
)
from fastanchors_core.plots import sections
from fastanchors_core.plots.bank.sections import facts_table
from fastanchors_core.plots.bank.words import known_share
from fastanchors_core.plots.decision import WAYS_TITLE, ways_list
from fastanchors_core.plots.markup import join, note, quiet, table, tag
from fastanchors_core.plots.sections import html_page
from fastanchors_core.plots.views.tabular import RowView, flips_table, shown
from fastanchors_core.plots.words import cautions, counted, share
from fastanchors_core.results import Explanation, ShortRule
from fastanchors_core.settings import Settings
from fastanchors_core.support.progress import reporter
from fastanchors_core.support.spelling import matched_names
from fastanchors_core.types import REAL_ROWS, ProgressCallback

MAX_REPORT_ROWS = 200
_SURVEYED_ROWS = 2000


def rows_report(
    explainer: TabularExplainer,
    rows: pd.DataFrame,
    bank: RuleBank | None = None,
    *,
    sensitive: Iterable[ColumnName] = (),
    title: str = "Decisions explained",
    notes: Iterable[str] = (),
    progress: bool | ProgressCallback = False,
    **options: Unpack[Options],
) -> str:
    """One self-contained HTML page on these rows, which it names by their index.

    For each `sensitive` column, and those of the column dictionary, it says for how many rows that
    column alone changes the decision.
    `notes` are printed with the settings, and `options` are those of `explain`, except that
    `reasons` and `recourse` are on unless they are switched off.
    """
    if not isinstance(explainer, TabularExplainer):
        raise FastAnchorsError(f"The report is for a TabularExplainer, not {brief(explainer)}.")
    rows, source = own_columns(explainer, rows), table_of(explainer)
    if len(rows) > MAX_REPORT_ROWS:
        raise FastAnchorsError(
            f"A report holds at most {MAX_REPORT_ROWS} rows, not {len(rows):,}. For more, write a "
            "CSV file with explain_many or `fastanchors explain --all`."
        )
    is_list = isinstance(sensitive, Iterable) and not isinstance(sensitive, str)
    names: list[Any] = list(
        dict.fromkeys(sensitive if is_list else ([sensitive] if sensitive is not None else []))
    )
    titles = matched_names(names, source.names)
    names = [source.names[source.place_of(titles.get(name, name))] for name in names]
    names += [name for name, spec in source.specs.items() if spec.sensitive and name not in names]
    options = {"reasons": True, "recourse": True, **options}
    searching: Options = {**options, "recourse": False}  # the ways must spare `sensitive` too
    ids, results, cases, counts = list(map(shown, rows.index)), [], [], []
    with reporter(progress, "Writing the report", "parts") as report:
        for number, cells in enumerate(source.reader.rows(rows)):
            row = dict(zip(source.names, cells, strict=True))
            for event in explainer.stream(row, bank, **searching):
                report(number, len(rows) + len(names))  # lets a long search be stopped
                if isinstance(event, Explanation):
                    results.append(event)
            fixed = names if options["recourse"] else None
            cases.append((f"Row {ids[number]}", _case(explainer, row, results[-1], fixed)))
        for number, name in enumerate(names):
            report(len(rows) + number, len(rows) + len(names))
            counts.append(_sensitivity(explainer, name, rows))
    view = RowView({}, source)
    parts = [("Sensitive columns", _sensitive_table(counts))] if counts else []
    method = ("Settings and fingerprints", _method(explainer, bank, Settings(**options), notes))
    reading = (note(tag("b", "", a), " ", b) for a, b in cautions("its answer", "rows", "column"))
    opening = [_summary(ids, results, view), tag("p", ""), tag("div", "fa-cards", *reading)]
    return html_page(title, opening, [*parts, *cases, method])


def _summary(ids: Sequence[str], results: Sequence[Explanation], view: RowView) -> Markup:
    def status(result: Explanation) -> str:
        if isinstance(lead := result.lead, ShortRule):
            return f"short, not certified; at least {math.floor(100 * lead.precision_lower)}%"
        rows = "real" if result.neighbourhood == REAL_ROWS else "overwritten"
        return f"{result.status} on {rows} rows"

    lines = [
        [
            name,
            result.label,
            " AND ".join(view.phrases(result.lead.conditions)) or "(no condition)",
            status(result),
            f"{known_share(result.lead.rows_agree)} of {result.lead.rows:,}",
        ]
        for name, result in zip(ids, results, strict=True)
    ]
    return table(["Row", "Decision", "Rule", "Status", "Real rows that agree"], lines)


def _case(
    explainer: TabularExplainer,
    row: dict[ColumnName, Any],
    result: Explanation,
    fixed: Sequence[ColumnName] | None,
) -> Markup:
    """`fixed` are the columns that no way may change, or None for no ways."""
    view, rule = RowView(row, table_of(explainer)), result.lead.conditions
    values = [tag("h3", "", "Its values"), view.draw(rule)]
    changes = []
    if fixed is not None:
        change: Any = dict.fromkeys(fixed, "never")
        ways = explainer.recourse(row, change=change, precision=result.target, delta=result.delta)
        changes = [tag("h3", "", WAYS_TITLE), ways_list(ways, row, view)]
    changes += [
        tag("h3", "", "Single changes that flip it, whatever the limits"),
        flips_table(explainer.flips(row), row, view, rule),
    ]
    halves = tag("div", "fa-halves", tag("div", "", *values), tag("div", "", *changes))
    return join([sections.answer(view, result), halves])


def _sensitivity(explainer: TabularExplainer, name: ColumnName, rows: pd.DataFrame) -> list[str]:
    source = table_of(explainer)
    sample = source.codes[:: -(-len(source) // _SURVEYED_ROWS)]
    chosen = explainer.depends_on(name, rows)
    others = explainer.depends_on(name, source.one_hot_map.unfold(source.frame(sample)))
    return [
        RowView({}, source).title(name),
        f"{chosen.sum():,} of {len(chosen):,}",
        ", ".join(map(shown, chosen.index[chosen])) or "–",
        f"{others.sum():,} of {len(others):,} ({share(others.mean())})",
    ]


def _sensitive_table(counts: Sequence[list[str]]) -> Markup:
    remark = (
        f"Up to {VALUES_TRIED} of a column's own values are tried, on up to {_SURVEYED_ROWS:,} "
        "evenly spaced reference rows. A count of 0 does not show that a model is fair: other "
        "columns can stand in for this one."
    )
    header = ["Column", "Of this report's rows", "Which", "Of the reference rows"]
    lead = tag("p", "", "For how many rows does changing only this column change the decision?")
    return join([lead, table(header, counts), tag("p", "fa-after", quiet(remark))])


def _method(
    explainer: TabularExplainer, bank: RuleBank | None, settings: Settings, notes: Iterable[str]
) -> Markup:
    source, (name, identity, data) = table_of(explainer), fingerprints_of(explainer)
    used = "None"
    if bank is not None:
        doubt = explainer.bank_mismatch(bank)
        used = counted(len(bank), "prototype") + (
            f"; its rules were tested again, as {doubt}" if doubt else ""
        )
    asked = ", ".join(f"{key} = {v}" for key, v in vars(settings).items() if v is not None)
    made = (
        f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC, by FastAnchors {metadata.version('fastanchors')}"
    )
    renamed = [f"{own!r} is shown as {new!r}" for own, new in renamed_classes(explainer).items()]
    facts = [
        ("Model", name),
        ("Its classes", "; ".join(renamed) or "Shown as the model names them"),
        (
            "Its fingerprint",
            "None: it cannot be hashed" if identity.startswith(UNHASHED) else identity,
        ),
        (
            "Reference data",
            f"{counted(len(source), 'row')}, {counted(len(source.names), 'column')}",
        ),
        ("Its fingerprint", data),
        ("Real rows", "Some of the reference rows choose a rule, and the others only test it."),
        ("Overwritten rows", RowView.sampling),
        ("Settings", asked),
        ("Rule bank", used),
        *((f"Column {n}", said) for n, m in source.specs.items() if (said := _settings_of(m))),
        *(("Note", text) for text in ([notes] if isinstance(notes, str) else notes)),
        ("Made", made),
    ]
    return facts_table(facts)


def _settings_of(spec: ColumnSpec) -> str:
    listed = {
        "shown as": ([spec.label] if spec.label else []),
        "missing codes": spec.missing,
        "from low to high": spec.low_to_high,
        "cut at": spec.cuts,
        "one-hot over": [column for _, column in spec.one_hot],
    }
    flags = {"barred from rules": spec.barred, "sensitive": spec.sensitive}
    flags |= {words: spec.change == change for change, words in LIMIT_WORDS.items()}
    said = [f"{what} {', '.join(map(shown, values))}" for what, values in listed.items() if values]
    return "; ".join(said + [what for what, is_so in flags.items() if is_so])
