"""Whole reviews, and planted words and marks, beside alibi: `python -m benchmarks.documents`."""

import logging
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image

from benchmarks.command import existing, new_parser, resumable
from benchmarks.image import split_photos
from benchmarks.image_peer import alibi_rule
from benchmarks.peak_memory import in_new_process, megabytes
from benchmarks.records import kept, record_parts, rounded
from fastanchors_core import ImageExplainer, TextExplainer
from fastanchors_core.demo import load_pictures, load_reviews
from fastanchors_core.domains.text.documents import chance_of, document_of
from fastanchors_core.domains.text.words import DOCUMENT_WORDS
from fastanchors_core.explainers.text import DEFAULT_MASK, item_of
from fastanchors_core.models.training import train_linear
from fastanchors_core.settings import Settings
from fastanchors_core.support.pixels import read_pixels
from fastanchors_core.support.threads import one_thread
from fastanchors_core.types import Json, Pixels

_TRAINING, _REVIEWS, _PEER_REVIEWS, _FEW = 5000, 60, 8, 10
_TRUTH_SAMPLES, _MARKED_PHOTOS = 2000, 20
_MARK = np.s_[176:216, 8:48]  # in a picture of 224 × 224


class Reviews:
    """A linear model, and the reviews that it was not fitted on."""

    def __init__(self, path: Path) -> None:
        table = pd.read_csv(path).sample(frac=1, random_state=0)
        table = table[table["text"].str.count(" ") > DOCUMENT_WORDS]
        texts, outcomes = table["text"].tolist(), table["label"].tolist()
        self.model = train_linear(texts[:_TRAINING], outcomes[:_TRAINING])
        self.explainer, self._texts = TextExplainer(self.model), texts[_TRAINING:]
        names, weights = self.model[0].get_feature_names_out(), self.model[1].coef_[0]
        self._weights = dict(zip(names, weights, strict=True))
        self.usual = [text for text in self._texts if 250 <= len(text.split()) <= 900][:_REVIEWS]

    def of_length(self, words: int, count: int) -> list[str]:
        """Reviews that are joined, or cut, to so many words."""
        stream = " ".join(self._texts[: count * words // 100]).split()
        return [" ".join(stream[n * words : (n + 1) * words]) for n in range(count)]

    def judged(self, judge: TextExplainer, text: str, rule: Sequence[Any], cost: int) -> Json:
        """A rule's figures, with its precision on fresh samples."""
        check, tokens = (
            judge.measure(text, rule, samples=_TRUTH_SAMPLES),
            self.model[0].build_analyzer(),
        )
        sign = 1 if check.label == self.model.classes_[1] else -1
        weights = [sum(self._weights.get(token, 0) for token in tokens(c.word)) for c in rule]
        return {
            "empty": not rule,
            "over five words": len(rule) > 5,
            "words": len(rule),
            "speaking": sum(bool(sign * weight > 0) for weight in weights),
            "evaluations": cost,
            "below": check.precision < Settings.precision,
            "clearly below": check.precision_upper < Settings.precision,
        }

    def ours(self, explainer: TextExplainer, text: str) -> Json:
        """`fast`, with no bank."""
        result = explainer.explain(text)
        return self.judged(explainer, text, result.conditions, result.samples)

    def alibi(self, text: str) -> Json:
        """Its search on our units and samples, which it takes for the columns of a picture."""
        from alibi.explainers import AnchorImage

        logging.getLogger("alibi").setLevel(logging.ERROR)
        item = self.explainer._subject.as_searched(
            item_of(self.explainer, text), *self.explainer.predict([text])
        )
        document, chance, calls = document_of(item), chance_of(item), []
        picture = np.zeros((2, len(document.parts), 3), dtype=np.uint8)
        picture[0] = 255  # a hidden column turns grey

        def predict(batch: Pixels) -> Any:
            calls.append(len(batch))
            samples = map(document.pieces, batch[:, 0, :, 0] == 255)
            return self.model.predict_proba(list(map(DEFAULT_MASK.join, samples)))

        np.random.seed(0)  # alibi draws from the global generator
        columns = np.indices(picture.shape[:2])[1]
        peer = AnchorImage(predict, picture.shape, np.uint8, segmentation_fn=lambda _: columns)
        calls.clear()
        found = peer.explain(picture, 1 - chance, Settings.precision, Settings.delta)
        rule = [document.parts[number] for number in found.raw["feature"]]
        return self.judged(self.explainer, text, rule, sum(calls))


def _lane(run: Callable[[str], Json], texts: Sequence[str]) -> Json:
    runs = pd.DataFrame(map(run, texts))
    means = {name: runs[name].mean() for name in runs.columns}
    return rounded(means | {"inputs": len(runs), "speaking": means["speaking"] / means["words"]})


def _rules(reviews: Reviews) -> Json:
    ours, model, texts = partial(reviews.ours, reviews.explainer), reviews.model, reviews.usual
    labels_only = partial(reviews.ours, TextExplainer(lambda some: model.predict(some)))
    return {
        "fast": _lane(ours, texts),
        "fast, labels only": _lane(labels_only, texts),
        "fast, the first few": _lane(ours, texts[:_PEER_REVIEWS]),
        "fast, labels only, the first few": _lane(labels_only, texts[:_PEER_REVIEWS]),
        "alibi, the first few": _lane(reviews.alibi, texts[:_PEER_REVIEWS]),
    }


def _growth(reviews: Reviews) -> Json:
    explain, figures = reviews.explainer.explain, dict[str, Any]()
    for words in (500, 1500, 5000):
        costs = [explain(text).samples for text in reviews.of_length(words, 2 * _FEW)]
        figures[f"evaluations at {words} words"] = np.mean(costs)
    for words in (200, 1000):
        texts = reviews.of_length(words, 10 * _FEW)
        closest = np.argsort(abs(reviews.model.predict_proba(texts)[:, 1] - 0.5))[:_FEW]
        started = time.perf_counter()
        for number in closest:
            explain(texts[number])
        figures[f"seconds, borderline at {words} words"] = (time.perf_counter() - started) / _FEW
    return rounded(figures)


def _planted_words(reviews: Reviews) -> Json:
    def model(texts: list[str]) -> Any:
        return np.where(["quokka" in text for text in texts], -1, reviews.model.predict(texts))

    explainer, rng, found = TextExplainer(model), np.random.default_rng(0), []
    for words in map(str.split, reviews.usual):
        words.insert(int(rng.integers(len(words))), "quokka")
        rule: Any = explainer.explain(" ".join(words)).conditions
        found.append([condition.word for condition in rule] == ["quokka"])
    return rounded({"inputs": len(found), "found": np.mean(found)})


def _has_mark(batch: Pixels) -> Any:
    """Whether most of the mark's place is red."""
    place = batch[:, *_MARK].astype(int)
    is_red = (place[..., 0] > 180) & (place[..., 1:].max(axis=-1) < 80)
    return np.eye(2)[(is_red.mean(axis=(1, 2)) > 0.5).astype(int)]


def _planted_marks(photos: Path) -> Json:
    pictures = []
    for path in split_photos(photos)[1][:_MARKED_PHOTOS]:
        pictures.append(np.array(Image.fromarray(read_pixels(path)).resize((224, 224))))
        pictures[-1][_MARK] = 255, 0, 0
    figures: Json = {"inputs": len(pictures)}
    for segments in (15, 50):
        auto, mean = (
            ImageExplainer(_has_mark, fill=f, segments=segments) for f in ("auto", "mean")
        )
        found = []
        for picture in pictures:
            np.random.seed(0)
            ids = auto.view(picture)[1]
            rules = {
                name: {
                    condition.to_dict()["segment"] for condition in one.explain(picture).conditions
                }
                for name, one in (("auto", auto), ("mean", mean))
            }
            peers = alibi_rule(mean, _has_mark, picture)[1]
            rules["alibi, mean"] = set(np.unique(ids)[peers].tolist())
            on_mark = set(ids[_MARK].ravel().tolist())
            found.append({name: bool(rule) and rule <= on_mark for name, rule in rules.items()})
        shares = pd.DataFrame(found).mean()
        figures |= {f"{name} at {segments}": share for name, share in shares.items()}
    return rounded(figures)


def _peak(kind: str) -> float:
    """A slow model with its bank: DistilBERT on the longest text, or ResNet-18 on a photograph."""

    def work() -> None:
        if kind == "ResNet-18":
            pictures = load_pictures()
            pictures.explainer.explain(pictures.gallery["hen"], pictures.bank(), reuse=False)
            return
        demo, whole = load_reviews("bert"), " ".join(load_reviews("full").test.texts[:40])
        demo.explainer.explain(" ".join(whole.split()[:19_000]), demo.bank(), reuse=False)

    return megabytes(work)[1]


def main() -> None:
    """Run what is not yet done, and print the figures."""
    parser = new_parser(__doc__, "documents")
    parser.add_argument("--reviews", type=existing, required=True, help="CSV of text and label")
    parser.add_argument("--photos", type=existing, required=True, help="a folder per class")
    parser.add_argument("--parts", nargs="+", help="default: all")
    arguments = parser.parse_args()
    with resumable(parser, arguments) as where, one_thread():
        reviews = Reviews(arguments.reviews)
        tasks: dict[str, Callable[[], Json]] = {
            "rules": partial(_rules, reviews),
            "growth": partial(_growth, reviews),
            "planted words": partial(_planted_words, reviews),
            "planted marks": partial(_planted_marks, arguments.photos),
            "megabytes": lambda: rounded(
                {n: in_new_process(_peak, n) for n in ("DistilBERT", "ResNet-18")}
            ),
        }
        parts = {}
        for name in arguments.parts or tasks:
            parts[name] = kept(arguments.folder / f"{name}.json", tasks[name])
            print(name, parts[name], flush=True)
        if arguments.record:
            record_parts(arguments.record, parts, where)


if __name__ == "__main__":
    main()
