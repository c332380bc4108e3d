"""RT-Polarity beside alibi: `python -m benchmarks.text`."""

import argparse
import logging
from dataclasses import replace
from functools import partial
from typing import Any

from benchmarks.command import new_parser, resumable
from benchmarks.masked_lanes import MaskedLanes, Peer
from benchmarks.masked_report import ALL_LANES, FAST_LANES, Plan, markdown, run_plan
from benchmarks.peak_memory import in_new_process, megabytes
from benchmarks.records import kept, record_parts, rounded
from fastanchors_core.demo import ReviewsDemo, load_reviews
from fastanchors_core.demo.reviews import TEXT_MODEL_TITLES
from fastanchors_core.domains.text.words import words_of
from fastanchors_core.settings import Settings
from fastanchors_core.types import Json

_PLANS = {"rf": Plan(150, ALL_LANES, 2000, 500), "bert": Plan(30, FAST_LANES, 400, 50)}
_MEMORY_TEXT = "He was really nice today and helped me a lot."


def main() -> None:
    """Run what is not yet done, and print the report."""
    parser = new_parser(__doc__, "text")
    parser.add_argument("--models", nargs="+", choices=_PLANS, default=list(_PLANS))
    parser.add_argument("--sentences", type=int, help="default: 150 for rf and 30 for bert")
    parser.add_argument("--all-lanes", action="store_true", help="vanilla and paper on bert too")
    arguments = parser.parse_args()
    with resumable(parser, arguments) as where:
        models = {kind: _run_model(kind, arguments) for kind in arguments.models}
        memory = kept(arguments.folder / "memory.json", _memory) if "bert" in models else None
        if arguments.record:
            record_parts(
                arguments.record, models | ({"bert_megabytes": memory} if memory else {}), where
            )
        print("\n\n".join(markdown(TEXT_MODEL_TITLES[kind], one) for kind, one in models.items()))
        if memory:
            print(f"\nPeak memory with DistilBERT, in MB: {memory}")


def _run_model(kind: str, arguments: argparse.Namespace) -> Json:
    plan, demo = _PLANS[kind], load_reviews(kind)
    lanes = ALL_LANES if arguments.all_lanes else plan.lanes
    plan = replace(plan, inputs=arguments.sentences or plan.inputs, lanes=lanes)
    explainer, texts = demo.explainer, demo.test.texts
    runner = MaskedLanes(
        explainer, demo.bank(), texts, explainer.words, _alibi(demo), plan.truth_samples
    )
    return run_plan(runner, plan, arguments.folder / f"{kind}-{len(lanes)}-lanes")


def _alibi(demo: ReviewsDemo) -> Peer:
    # Here, so that they add nothing to the memory of our own process.
    import spacy
    from alibi.explainers import AnchorText

    calls: list[int] = []

    def predict(texts: list[str]) -> Any:
        calls.append(len(texts))
        return demo.model.predict_proba([str(text) for text in texts])

    def explain(text: str) -> tuple[list[int], int]:
        calls.clear()
        found = peer.explain(text, threshold=Settings.precision, delta=Settings.delta)
        # alibi also masks punctuation, which costs it no coverage here.
        return calls, sum(bool(words_of(token)) for token in found.anchor)

    logging.getLogger("alibi").setLevel(logging.ERROR)
    peer = AnchorText(predict, sampling_strategy="unknown", nlp=spacy.blank("en"))
    return explain


def _memory() -> Json:
    return rounded({name: in_new_process(_peak, name) for name in ("alibi", "ours")})


def _peak(library: str) -> float:
    def work() -> None:
        demo = load_reviews("bert")
        ours = partial(demo.explainer.explain, bank=demo.bank())
        (ours if library == "ours" else _alibi(demo))(_MEMORY_TEXT)
        demo.model.predict([" ".join(demo.test.texts[:30])] * 4)  # each fills the window

    return megabytes(work)[1]


if __name__ == "__main__":
    main()
