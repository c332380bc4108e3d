"""`fastanchors describe` and `fastanchors report`."""

import argparse
import json

import pandas as pd

from fastanchors_core.cli.flags import search_options
from fastanchors_core.cli.inputs.opening import check_output, write_page
from fastanchors_core.cli.inputs.tabular import (
    inputs_at,
    open_plan,
    open_table_source,
    table_rows,
    tell,
)
from fastanchors_core.errors import FastAnchorsError
from fastanchors_core.explainers.rule_bank import RuleBank
from fastanchors_core.plots.rows_report import rows_report
from fastanchors_core.plots.words import counted
from fastanchors_core.workspace.columns import rows_with_ids, shared_id
from fastanchors_core.workspace.plan import column_summaries, file_summary

_PRINTED = ("column", "type", "missing", "use", "values")


def describe(arguments: argparse.Namespace) -> None:
    """Print what was understood of a table. A column in doubt ends it with an error."""
    plan = open_plan(arguments)
    columns, notes = column_summaries(plan), plan.notes()
    if arguments.json:
        rows = len(plan.file.grid.cells)
        print(json.dumps({"format": 1, "rows": rows, "columns": columns, "notes": notes}))
    else:
        cells = [[key.capitalize() for key in _PRINTED]]
        cells += [[" ".join(str(column[key]).split()) for key in _PRINTED] for column in columns]
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        lines = ["  ".join(map(str.ljust, line, widths)).rstrip() for line in cells]
        print("\n".join([file_summary(plan), "", *lines, "", *notes]).rstrip())
    if problems := [column["problem"] for column in columns if column["problem"]]:
        raise FastAnchorsError("\n".join(problems))


def report(arguments: argparse.Namespace) -> None:
    """Write one HTML file on the chosen rows."""
    check_output(arguments, "bank")
    bank = RuleBank.load(arguments.bank) if arguments.bank else None
    source = open_table_source(arguments)
    inputs = table_rows(arguments, source)
    rows = (
        _with_ids(inputs, arguments.ids)
        if arguments.ids
        else inputs_at(inputs, arguments.rows, "--rows")
    )
    assert isinstance(rows, pd.DataFrame)
    page = rows_report(
        source.tabular,
        rows,
        source.default_bank(True) if bank is None else bank,
        sensitive=arguments.sensitive or (),
        title=f"Decisions explained: {source.heading}",
        notes=source.report_notes,
        progress=True,
        **search_options(arguments),
    )
    write_page(arguments.out, page)
    print(f"Saved {arguments.out}: {counted(len(rows), 'row')}.")


def _with_ids(rows: pd.DataFrame, ids: list[str]) -> pd.DataFrame:
    if rows.index.name is None:
        raise FastAnchorsError(
            "No column of ids was found. Name it with --id-column, or use --rows."
        )
    tell(shared_id(rows.index, one) for one in dict.fromkeys(ids))
    return rows_with_ids(rows, ids)
