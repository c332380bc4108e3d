"""`fastanchors lime`."""

import argparse
import json

from fastanchors_core.cli.inputs.tabular import open_table_source, refuse_data_flags, row_at
from fastanchors_core.demo.tables import ModelledTable, adult_table, cancer_table
from fastanchors_core.errors import FastAnchorsError
from fastanchors_core.lime.comparing import Compared, compare, comparison_to_dict
from fastanchors_core.lime.kernel import Kernel
from fastanchors_core.lime.results import LimeExplanation, LimeStability
from fastanchors_core.lime.study import REPEATS, Study
from fastanchors_core.plots.lime.sections import csi_text, fit_text, kernel_text, samples_text
from fastanchors_core.types import Label


def explain_with_lime(arguments: argparse.Namespace) -> None:
    """Print one row's weights, their stability, or the paper's three settings."""
    if arguments.compare and (arguments.metric, arguments.kernel_width) != (None, None):
        raise FastAnchorsError("--compare sets its own metrics and widths. Leave those flags out.")
    table = _table_of(arguments)
    sampler = table.sampler()
    row = sampler.table.reader.row(row_at(table.rows, arguments.row))
    study = Study(sampler, row, arguments.samples, arguments.seed, arguments.model_id)
    label, most = _label(arguments.label, sampler.scorer.classes), arguments.max_features
    repeats = REPEATS if arguments.repeats is None else arguments.repeats
    if arguments.compare:
        compared = compare(study, repeats, label, most)
        plain = comparison_to_dict(compared, arguments.demo or arguments.data.name, arguments.row)
        print(json.dumps(plain) if arguments.json else _table(compared, most is not None))
        return
    kernel = Kernel.read(arguments.metric or "manhattan", arguments.kernel_width, study.columns)
    stability = None if arguments.repeats is None else study.stability(kernel, repeats, label, most)
    result = study.explain(kernel, label, most)
    print(
        json.dumps((stability or result).to_dict())
        if arguments.json
        else _summary(result, stability)
    )


def _table_of(arguments: argparse.Namespace) -> ModelledTable:
    if not arguments.demo or (arguments.demo == "adult" and arguments.threshold is not None):
        table = open_table_source(arguments).table
        assert table is not None
        return table
    refuse_data_flags(arguments)
    if arguments.demo == "adult":
        return adult_table(arguments.model)
    if arguments.model != "rf":
        raise FastAnchorsError(f"--demo {arguments.demo} has a forest only. Leave --model out.")
    return cancer_table()


def _label(given: str | None, classes: list[Label]) -> Label | None:
    """A flag is text, but a model's classes need not be."""
    return next((label for label in classes if str(label) == given), given)


def _summary(result: LimeExplanation, stability: LimeStability | None) -> str:
    lines = [
        str(result),
        "",
        f"Kernel     {kernel_text(result)}",
        f"Samples    {samples_text(result.effective_samples)} effective, of {result.samples:,}",
        f"Fit (R²)   {fit_text(result)}",
    ]
    if stability:
        repeats = len(stability.explanations)
        lines.append(
            f"Stability  CSI {csi_text(stability)}, VSI {stability.vsi:.1f} ({repeats} repeats)"
        )
    return "\n".join(lines + [f"Note       {note}" for note in result.notes])


def _table(compared: list[Compared], selects: bool) -> str:
    layout = "{:<20}{:>7}{:>11}{:>11}{:>7}{:>7}{:>17}"
    header = layout.format("Setting", "Width", "Effective", "R²", "CSI", "VSI", "Rank difference")
    rows = [
        layout.format(
            one.setting.title,
            f"{one.explanation.kernel_width:.3g}",
            samples_text(one.explanation.effective_samples),
            fit_text(one.explanation),
            csi_text(one.stability),
            f"{one.stability.vsi:.1f}" if selects else "-",
            f"{one.rank_difference.mean:.2f}",
        )
        for one in compared
    ]
    notes = compared[-1].explanation.notes
    about = f"The score of {compared[0].explanation.label}, under three kernels:"
    return "\n".join([about, header, *rows, *(f"Note: {note}" for note in notes)])
