"""The reports on a bank in plain words, for the page and the command alike."""

from typing import Any

import pandas as pd

from fastanchors_core.domains.stored import STORED_FORMS
from fastanchors_core.inspection.reports import Audit, Comparison, Evaluation, Overview
from fastanchors_core.plots.words import counted, duration, share

Figure = tuple[str, str, str]  # a title, a value and what it means

_SHOWN_OF_HASH = 12
_SAMPLING = "Certified and general rules: reference rows, overwritten to meet the rule"
_AUDITED = {"real": "real-row rule", "certified": "certified rule", "general": "general rule"}


def known_share(value: Any) -> str:
    """A share, or a dash."""
    return "–" if pd.isna(value) else share(float(value))


def overview_figures(view: Overview) -> list[Figure]:
    """The bank's size and cost, and its typical rule."""
    facts = view.summary
    form = STORED_FORMS[facts["domain"]]
    noun, feature = form.noun, form.feature
    figures = [("Prototypes", f"{facts['prototypes']:,}", f"from {counted(facts['inputs'], noun)}")]
    if facts["columns"]:
        figures.append(("Certified rules", f"{facts['certified_rules']:,}", "ready for reuse"))
        figures.append(
            ("Rules on real rows", f"{facts['real_rules']:,}", "tested when they are used")
        )
    cost = f"{counted(facts['build_samples'], 'model evaluation')}"
    return [
        *figures,
        ("Rule length", f"{facts['mean_length']:.1f}", f"{feature}s on average"),
        ("Coverage", share(facts["mean_coverage"]), "of a rule on average"),
        ("Last refresh" if facts["refreshes"] else "Build", duration(facts["build_seconds"]), cost),
    ]


def overview_facts(view: Overview) -> list[tuple[str, str]]:
    """What the bank was built for and with."""
    facts = view.summary
    identity = facts["model_fingerprint"]
    known_by = (
        "cannot be recognised again" if identity.startswith("unhashed:") else _short(identity)
    )
    data = f"{STORED_FORMS[facts['domain']].noun.capitalize()}s, embedded by {facts['encoder']}"
    settings = f"General rules at τ = {facts['general_target']:g}, seed {facts['seed']}"
    if facts["columns"]:
        names = ", ".join(map(str, facts["columns"]))
        count = counted(len(facts["columns"]), "column")
        data = f"{count}: {names} ({_short(facts['data_fingerprint'])})"
        settings = f"Certified at τ = {facts['target']:g} and δ = {facts['delta']:g}. {settings}"
    if facts["refreshes"]:
        settings += f"; refreshed {counted(facts['refreshes'], 'time')}"
    return [
        ("Model", f"{facts['model']} ({known_by})"),
        ("Data", data),
        ("Holds", facts["real_data"]),
        ("Sampling", _SAMPLING if facts["columns"] else facts["neighbourhood"]),
        ("Settings", settings),
    ]


def _short(identity: str | None) -> str:
    if identity and identity.startswith("id:"):
        return "known by its model_id"
    return f"fingerprint {(identity or '')[:_SHOWN_OF_HASH]}"


def evaluation_figures(report: Evaluation, domain: str) -> list[Figure]:
    """What the bank does for an average input."""
    s, figures = report.summary, []
    if s["covered"] is not None:
        meaning = f"of {counted(s['inputs'], 'row')} meet a certified rule"
        figures.append(("Covered", share(s["covered"]), meaning))
    if not s["searched"]:
        return figures
    error = "" if s["saved_error"] is None else f" ± {s['saved_error']:,.0f}"
    gain = f"{100 * s['coverage_gain']:+.1f} points"
    return [
        *figures,
        (
            "Evaluations saved",
            f"{s['saved']:,.0f}{error}",
            f"of {s['unaided']:,.0f} without a bank",
        ),
        ("Coverage gained", gain, f"on {share(s['unaided_coverage'])} without a bank"),
        ("Borrowed rule survives", known_share(s["survived"]), "of refinements keep all of it"),
        ("Refining adds", f"{s['added']:.1f}", f"{STORED_FORMS[domain].feature}s on average"),
    ]


def evaluation_basis(report: Evaluation) -> str:
    """What the figures rest on."""
    s = report.summary
    left = f" Left out, as already in the bank: {s['left_out']:,}." if s["left_out"] else ""
    rejected = f" The model fails on another {s['rejected']:,}." if s["rejected"] else ""
    error = " ± is a standard error." if s["saved_error"] is not None else ""
    real, overwritten = s["on_real_rows"], s["searched"] - s["on_real_rows"]
    where = ""
    if s["covered"] is not None and s["searched"]:
        where = (
            f" With it, {real:,} got a rule on real rows, and {overwritten:,} on overwritten rows."
        )
    return (
        f"This rests on {counted(s['inputs'], 'input')}, with a random {s['searched']:,} of them "
        f"explained with and without the bank.{where}{left}{rejected}{error}"
    )


def audit_verdict(report: Audit) -> tuple[str, str]:
    """How much is stale, and what follows from it."""
    s = report.summary
    parts = [
        f"{s[f'stale_{kind}']:,} of {counted(s[f'{kind}_rules'], noun)}"
        for kind, noun in _AUDITED.items()
        if s[f"{kind}_rules"]
    ]
    each = "Real-row rules were counted on real rows, and each other" if s["real_rules"] else "Each"
    advice = (
        f"{each} was measured on {s['samples']:,} fresh samples. A rule is stale only on clear "
        "evidence, so this is no certificate."
    )
    if s["mismatch"] and s["certified_rules"]:
        advice += f" Until the bank is refreshed none is reused, because {s['mismatch']}."
    return f"Stale: {', '.join(parts)}.", advice


def comparison_figures(report: Comparison) -> list[Figure]:
    """How many prototypes fall into each kind of difference."""
    s = report.summary
    return [
        ("Same", f"{s['same']:,}", "prototypes with the same class and rule"),
        ("Other rule", f"{s['other_rule']:,}", "in both, with the same class"),
        ("Other class", f"{s['other_class']:,}", "in both, predicted differently"),
        ("Only in the first", f"{s['only_in_first']:,}", "prototypes"),
        ("Only in the second", f"{s['only_in_second']:,}", "prototypes"),
    ]


def differing_facts(report: Comparison) -> list[list[str]]:
    """Each fact that differs, and its two values."""

    def text(fact: str, value: Any) -> str:
        if fact in ("mean_precision", "mean_coverage"):
            return known_share(value)
        if fact.endswith("fingerprint"):
            return str(value)[:_SHOWN_OF_HASH]
        if fact == "build_seconds":
            return duration(value)
        if isinstance(value, int | float):
            return f"{value:,}" if isinstance(value, int) else f"{value:.3g}"
        return ", ".join(map(str, value)) if isinstance(value, list) else str(value)

    rows = report.facts[report.facts["differs"]].itertuples(index=False)
    return [[fact.replace("_", " "), text(fact, a), text(fact, b)] for fact, a, b, _ in rows]
