"""The recorded benchmarks, each with where it was measured."""

from collections.abc import Sequence

import plotly.graph_objects as go
import streamlit as st

from fastanchors_core.demo.recorded import paper_runs, peer_runs
from fastanchors_core.explainers.race import LANES
from fastanchors_core.plots import benchmarks
from fastanchors_core.plots.markup import table
from fastanchors_core.plots.sections import figure_cards
from fastanchors_core.plots.words import duration
from fastanchors_core.types import Json
from fastanchors_core.ui.benchmarks.live import show_live
from fastanchors_core.ui.links import opening_link, warn_of_ignored
from fastanchors_core.ui.widgets import CHART_CONFIG

_HEADLINES = ("Adult, forest", "RT-Polarity, smoother forest", "Photographs, ResNet-18")
_ABOUT = {  # what each model is, by a part of a run's title
    "Adult, forest": "A random forest of 50 fully grown trees, behind a one-hot encoder.",
    "network": "A network with two hidden layers of 50 units.",
    "XGBoost": "XGBoost with 100 trees of depth 5.",
    "histogram": "scikit-learn's histogram boosting at its defaults. Nothing was tuned on it.",
    "Polarity, forest": "A random forest of 50 fully grown trees on word counts. The search was "
    "tuned on it, with other sentences.",
    "smoother": "A random forest of 100 trees on word counts, with at least two sentences in a "
    "leaf. Nothing was tuned on it.",
    "DistilBERT": "DistilBERT, fine-tuned on SST-2, whose sentences come from the same reviews.",
    "SmolLM2": "A language model with 135 million weights, in the place of the paper's Llama 2 7B.",
    "Photographs, ResNet": "timm's ResNet-18, trained on ImageNet.",
    "YOLO": "This YOLO is not the published ImageNet model. It is the same small network, trained "
    "here on 12 classes of photographs.",
    "truth tables": "A truth table holds ResNet-18's label for every subset of one picture's "
    "superpixels. It gives each rule's exact precision, but no scores and no times.",
}
_FEW_INPUTS = 50  # among fewer, one or two hard inputs decide a ratio of totals
_IDEAS = {
    "vanilla": "Anchors as published",
    "vanilla, cached": "The same, but never asking the model about one input twice",
    "paper": "The bank alone: the nearest prototype's rule, moved onto the input",
    "paper, random conditions": "The bank alone, but its rule is moved onto random conditions",
    "paper, same class": "The bank alone, lending only within the predicted class",
    "paper, own rule": "The bank alone, with each test input as its own prototype",
    "fast, no bank": "Our guided search alone, which has that cache too",
    "fast, no bank, low effort": "Our search alone, settling for narrower rules",
    "fast, no bank, high effort": "Our search alone, spending more on wider rules",
    "fast, borrowed rule": "Both: our search, starting from a prototype's rule",
    "fast, bank reuse": "Both, returning a stored rule if one fits",
}


def show_benchmarks_page() -> None:
    """Draw the page."""
    link, peers = opening_link(), peer_runs()
    st.title("Benchmarks", anchor=False)
    st.markdown(
        "These results are **recorded**, at a target precision of τ = 95%. Times depend on the "
        "machine, so trust the ratios, or [run a comparison here](#live)."
    )
    warnings = st.container()
    st.html(figure_cards([_headline(run) for run in peers if run["title"] in _HEADLINES]))
    _show_peers(peers)
    _show_ideas(paper_runs("ideas"))
    _show_paper(paper_runs("table"))
    with warnings:
        warn_of_ignored(link, {})
    st.header("Run a comparison here", anchor="live", divider="gray")
    show_live()


def _headline(run: Json) -> tuple[str, str, str]:
    lane = run["lanes"]["fast, no bank"]
    basis = f"on {('only ' if run['inputs'] < _FEW_INPUTS else '')}{run['inputs']} inputs"
    meaning = (
        f"than alibi in all and {lane['faster_median']:.0f}× on the median input, with no bank"
    )
    return run["title"], f"{lane['faster_than_alibi']:.0f}× faster", f"{meaning}, {basis}"


def _show_peers(runs: Sequence[Json]) -> None:
    st.header("Beside other libraries", anchor="peers", divider="gray")
    run = _choose(runs, "peers")
    st.html(table(*benchmarks.peer_cells(run)))
    st.caption(
        "Means per input. alibi is another Anchors library, and the rest are our methods, of which "
        "“fast” is the default. A ratio is that of the totals, the median over the inputs, and "
        "then the share of inputs on which alibi wins. An evaluation is one input sent to the "
        "model. Rule length counts columns, words or superpixels. A dash means not measured."
    )
    caveat = (
        " Over so few, the hardest one or two weigh most." if run["inputs"] < _FEW_INPUTS else ""
    )
    st.caption(_one_off_costs(run) + _origin(run) + caveat)
    if "batches" in run:
        st.html(table(*benchmarks.batch_cells(run)))
    _draw(benchmarks.cost_chart(run))


def _one_off_costs(run: Json) -> str:
    if "first" not in run:
        return (
            "alibi gets our words or superpixels. One-off costs, such as a bank's, are left out. "
        )
    ours, theirs = (
        f"{duration(one['seconds'])} and {one['evaluations']:,.0f} evaluations"
        for one in run["first"].values()
    )
    return (
        "Unless its name says otherwise, “fast” works on real rows where they suffice. One-off "
        f"costs are left out: with setting up, a first explanation takes us {ours}, and alibi "
        f"{theirs}. The bank took {run['bank']['evaluations']:,} evaluations to build. "
    )


def _show_ideas(runs: Sequence[Json]) -> None:
    st.header("Do the rules have the precision they claim?", anchor="precision", divider="gray")
    run = _choose(runs, "precision_of")
    raced = {lane.title for lane in LANES}
    _draw(benchmarks.precision_chart({n: lane for n, lane in run["lanes"].items() if n in raced}))
    st.caption(f"Each dot is an accepted rule, measured again on fresh samples. {_origin(run)}")

    st.header("What each idea contributes", anchor="ideas", divider="gray")
    run = _choose(runs, "ideas")
    header, rows = benchmarks.ideas_cells(run)
    st.html(table([header[0], "Idea", *header[1:]], ([n, _IDEAS[n], *rest] for n, *rest in rows)))
    st.caption(
        f"With a bank of {run['prototypes']:,} prototypes. The reduction is the share of vanilla's "
        f"evaluations saved, with its 95% interval. A range on one column can take two "
        f"conditions. On a table, every lane overwrites rows. {_origin(run)}"
    )


def _show_paper(runs: Sequence[Json]) -> None:
    st.header("The paper's results beside ours", anchor="paper", divider="gray")
    st.markdown(
        "“Accelerating Anchors via Specialization and Feature Transformation” starts the search "
        "from a bank of N prototypes. Here it runs against vanilla, with none of our own ideas."
    )
    st.html(table(*benchmarks.largest_bank_cells(runs)))
    st.caption(
        "Acceleration is vanilla's total time over the method's, and brackets are 95% intervals. "
        "The paper used Llama 2 with 7 billion weights, and a YOLOv8 trained on ImageNet; our "
        "YOLO was trained here on 12 classes. "
        "On texts and pictures a borrowed rule seldom fits, and with a quick model, embedding the "
        "input takes longer than the bank saves."
    )
    run = _choose(runs, "paper")
    st.html(table(*benchmarks.table_2_cells(run)))
    left, right = st.columns(2, gap="large")
    with left:
        st.subheader("Figure 3: time per input", anchor=False)
        _draw(benchmarks.sorted_times_chart(run))
    with right:
        st.subheader("Figure 4: the rules against N", anchor=False)
        _draw(benchmarks.fidelity_chart(run))
    st.caption(f"True precision also counts the searches that reached no anchor. {_origin(run)}")


def _choose(runs: Sequence[Json], key: str) -> Json:
    by_title = {run["title"]: run for run in runs}
    title = st.pills(
        "Data and model",
        list(by_title),
        default=runs[0]["title"],
        required=True,
        key=key,
        bind="query-params",
        label_visibility="collapsed",
    )
    for about in (about for word, about in _ABOUT.items() if word in title):
        st.caption(about)
    return by_title[title]


def _draw(figure: go.Figure) -> None:
    st.plotly_chart(figure, config=CHART_CONFIG)


def _origin(run: Json) -> str:
    where = run["environment"]
    return (
        f"Recorded on {where['date']}, for {run['inputs']:,} test inputs, on {where['cores']} "
        f"cores of an {where['processor']} under {where['system']}."
    ).replace("(R)", "")
