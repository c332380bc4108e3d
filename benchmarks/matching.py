"""HT's rule against a random one of its length: `python -m benchmarks.matching --photos FOLDER`."""

from collections.abc import Callable, Sequence
from contextlib import closing
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.command import existing, new_parser, resumable
from benchmarks.image import split_photos
from benchmarks.records import kept, record_parts, rounded
from fastanchors_core import Borrowed, RuleBank
from fastanchors_core.demo import load_pictures, load_reviews
from fastanchors_core.explainers.base import Explainer
from fastanchors_core.search.driver import ForLeads
from fastanchors_core.types import Json

_SAMPLES = 32
_PHOTOS, _TRAINING_PHOTOS, _PROTOTYPES, _SENTENCES = 36, 72, 24, 60


def _one_input(explainer: Explainer, bank: RuleBank, x: Any, seed: int) -> Json:
    """The precision of each way to choose as many parts as the prototype lends."""
    with closing(explainer.stream(x, bank, reuse=False)) as events:
        borrowed = next(event for event in events if isinstance(event, Borrowed))
    if not borrowed.matches:
        return {}
    subject, domain, (label,) = (
        explainer._subject,
        explainer._open(bank).domain,
        explainer.predict([x]),
    )
    item = subject.as_searched(domain.read(x), label)
    around = domain.neighbourhood(item, label, False, ())
    parts = list(around.conditions)
    nearest = (
        domain.nearest_condition(match.source, borrowed.prototype_input, item, parts)
        for match in borrowed.matches
    )
    by_role = {parts.index(match.target) for match in borrowed.matches if match.target}
    # The parts whose hiding costs the label most. HT may not ask the model, so this is its ceiling.
    leads = subject.predict(
        ForLeads(around.inputs(1 - np.eye(len(parts), dtype=np.uint8)), label, over_all=True)
    )
    rules = {
        "role": by_role,
        "likeness": {found[0] for found in nearest if found},
        "asking the model": set(np.argsort(leads)[: len(by_role)].tolist()),
    }

    @cache
    def precision(places: frozenset[int]) -> float:
        rule = [parts[place] for place in sorted(places)]
        return explainer.measure(x, rule, samples=_SAMPLES, seed=seed).precision

    shuffled = np.random.default_rng(seed).permutation(len(parts)).tolist()
    gains = {
        name: precision(frozenset(places)) - precision(frozenset(shuffled[: len(places)]))
        for name, places in rules.items()
    }
    return gains | {
        "random": precision(frozenset(shuffled[: len(by_role)])),
        "length": len(by_role),
    }


def _compare(explainer: Explainer, bank: RuleBank, inputs: Sequence[Any], folder: Path) -> Json:
    done = [
        kept(folder / f"{number}.json", partial(_one_input, explainer, bank, x, number))
        for number, x in enumerate(inputs)
    ]
    rows = pd.DataFrame([one for one in done if one])
    means = {name: rows[name].mean() for name in rows.columns}
    return rounded({"inputs": len(rows), **means, "role's standard error": rows["role"].sem()})


def _photographs(photos: Path, folder: Path) -> Json:
    (training, test), explainer = split_photos(photos), load_pictures().explainer
    if not (path := folder / "photos.bank").exists():
        some = training[:_TRAINING_PHOTOS]
        explainer.pretrain(some, _PROTOTYPES, checkpoint=folder / "build").save(path)
    return _compare(explainer, RuleBank.load(path), test[:_PHOTOS], folder)


def _sentences(folder: Path) -> Json:
    demo = load_reviews("bert")
    return _compare(demo.explainer, demo.bank(), demo.test.texts[:_SENTENCES], folder)


def main() -> None:
    """Run what is not yet done, and print the figures."""
    parser = new_parser(__doc__, "matching")
    parser.add_argument("--photos", type=existing, help="a folder per class")
    arguments = parser.parse_args()
    tasks: dict[str, Callable[[Path], Json]] = {"DistilBERT": _sentences}
    if arguments.photos:
        tasks["photographs"] = partial(_photographs, arguments.photos)
    with resumable(parser, arguments) as where:
        parts = {}
        for name, task in tasks.items():
            (arguments.folder / name).mkdir(exist_ok=True)
            parts[name] = task(arguments.folder / name)
            print(name, parts[name], flush=True)
        if arguments.record:
            record_parts(arguments.record, parts, where)


if __name__ == "__main__":
    main()
