"""RT-Polarity beside alibi: `python -m benchmarks.text`."""

import argparse
from dataclasses import replace
from functools import partial

from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.pipeline import make_pipeline

from benchmarks.command import new_parser, resumable
from benchmarks.masked_lanes import MaskedLanes, Peer
from benchmarks.masked_report import ALL_LANES, FAST_LANES, Plan, markdown, run_plan
from benchmarks.peak_memory import in_new_process, megabytes
from benchmarks.records import kept, record_parts, rounded
from benchmarks.text_peer import alibi_peer
from fastanchors_core import TextExplainer
from fastanchors_core.demo import ReviewsDemo, load_reviews
from fastanchors_core.demo.reviews import TEXT_MODEL_TITLES
from fastanchors_core.types import Json

_PLANS = {
    "rf": Plan(100, ALL_LANES, 1000),
    "smooth": Plan(100, ("alibi", "fast, no bank"), 1000),
    "bert": Plan(30, FAST_LANES, 200),
}
_TITLES = TEXT_MODEL_TITLES | {"smooth": "A smoother forest"}
_MEMORY_TEXT = "He was really nice today and helped me a lot."


def main() -> None:
    """Run what is not yet done, and print the report."""
    parser = new_parser(__doc__, "text")
    parser.add_argument("--models", nargs="+", choices=_PLANS, default=list(_PLANS))
    parser.add_argument("--sentences", type=int, help="default: 100, and 30 for bert")
    parser.add_argument("--all-lanes", action="store_true", help="vanilla and paper on bert too")
    arguments = parser.parse_args()
    with resumable(parser, arguments) as where:
        models = {kind: _run_model(kind, arguments) for kind in arguments.models}
        memory = kept(arguments.folder / "memory.json", _memory) if "bert" in models else None
        if arguments.record:
            record_parts(
                arguments.record, models | ({"bert_megabytes": memory} if memory else {}), where
            )
        print("\n\n".join(markdown(_TITLES[kind], one) for kind, one in models.items()))
        if memory:
            print(f"\nPeak memory with DistilBERT, in MB: {memory}")


def _run_model(kind: str, arguments: argparse.Namespace) -> Json:
    plan, demo = _PLANS[kind], _smooth_forest() if kind == "smooth" else load_reviews(kind)
    lanes = ALL_LANES if arguments.all_lanes and kind == "bert" else plan.lanes
    plan = replace(plan, inputs=arguments.sentences or plan.inputs, lanes=lanes)
    bank = None if kind == "smooth" else demo.bank()
    runner = MaskedLanes(demo.explainer, bank, demo.test.texts, _alibi(demo), plan.truth_samples)
    return run_plan(runner, plan, arguments.folder / f"{kind}-{len(lanes)}-lanes")


def _smooth_forest() -> ReviewsDemo:
    """A model that no constant was tuned on: 100 trees, with at least 2 sentences in a leaf."""
    demo = load_reviews("rf")
    forest = RandomForestClassifier(100, min_samples_leaf=2, random_state=0)
    model = make_pipeline(CountVectorizer(), forest).fit(demo.train.texts, demo.train.outcomes)
    return replace(demo, model=model, explainer=TextExplainer(model))


def _alibi(demo: ReviewsDemo) -> Peer:
    return alibi_peer(demo.explainer, demo.model.predict_proba)


def _memory() -> Json:
    return rounded({name: in_new_process(_peak, name) for name in ("alibi", "ours")})


def _peak(library: str) -> float:
    def work() -> None:
        demo = load_reviews("bert")
        ours = partial(demo.explainer.explain, bank=demo.bank(), reuse=False)
        (ours if library == "ours" else _alibi(demo))(_MEMORY_TEXT)
        demo.model.predict([" ".join(demo.test.texts[:30])] * 4)  # each fills the window

    return megabytes(work)[1]


if __name__ == "__main__":
    main()
