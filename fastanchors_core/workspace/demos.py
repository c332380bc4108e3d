"""The demos as workspaces, and a catalogue that lists them without loading them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fastanchors_core.demo.adult import TARGET, adult_splits, load_adult
from fastanchors_core.demo.common import cached_model
from fastanchors_core.demo.pictures import IMAGE_MODEL_TITLES, PicturesDemo, load_pictures
from fastanchors_core.demo.reviews import TEXT_MODEL_TITLES, load_reviews
from fastanchors_core.demo.tables import ModelledTable
from fastanchors_core.explainers.rule_bank import RuleBank
from fastanchors_core.explainers.tabular import TabularExplainer
from fastanchors_core.models.training import MODEL_TITLES, train
from fastanchors_core.support.files import ASSETS
from fastanchors_core.types import ProgressCallback
from fastanchors_core.workspace.tabular import rows_like
from fastanchors_core.workspace.text import own_texts
from fastanchors_core.workspace.workspace import Workspace

_RETRAINED = "rf-half"
_RETRAINED_TITLE = {_RETRAINED: "Random forest, retrained on half the rows"}
_HELD_OUT_TEXTS = 400  # each has to be embedded


def _setup_code(loader: str, kind: str, options: dict[str, Any]) -> str:
    given = "".join(f", {name}={value!r}" for name, value in options.items())
    lines = f"from fastanchors_core.demo import {loader}\n", f"demo = {loader}({kind!r}{given})"
    return "\n".join([*lines, "explainer = demo.explainer"])


def table_workspace(
    name: str, table: ModelledTable, explainer: TabularExplainer | None = None
) -> Workspace:
    """One of the small tables with its forest."""
    return Workspace(
        domain="tabular",
        name=name,
        key=name,
        model=table.model,
        model_title=MODEL_TITLES["rf"],
        explainer=explainer or table.explainer(),
        table=table,
        inputs=table.rows,
        held_out=np.arange(len(table.rows)),
        demo_kind="rf",
        training=lambda: None,  # the explainer's reference rows
    )


def adult_workspace(kind: str) -> Workspace:
    """The census data with one of its models."""
    demo = load_adult(kind)
    table = ModelledTable(
        demo.model, demo.class_names, demo.train.rows, demo.test.rows, columns=demo.columns
    )
    return replace(
        table_workspace("Adult", table, demo.explainer),
        key=f"adult-{kind}",
        model_title=MODEL_TITLES[kind],
        outcomes=demo.test.outcomes,
        read_rows=partial(rows_like, demo.train.rows, TARGET),
        with_model=lambda model: table_workspace(
            "Adult", replace(table, model=model, class_names=None)
        ),
        default_bank=demo.bank,
        demo_kind=kind,
        training_outcomes=demo.train.outcomes,
        bank_path=demo.shipped_bank_path,
        setup_code=_setup_code("load_adult", kind, {}),
    )


def _retrained_adult() -> Workspace:
    """Something for an audit to find."""
    training, test = adult_splits()
    rows, outcomes = training.rows, training.outcomes
    trained = cached_model(f"adult-{_RETRAINED}", lambda: train("rf", rows[::2], outcomes[::2]))
    table = ModelledTable(trained.pipeline, trained.labels, rows, test.rows)
    return replace(
        table_workspace("Adult", table),
        key=f"adult-{_RETRAINED}",
        model_title=_RETRAINED_TITLE[_RETRAINED],
        outcomes=test.outcomes,
    )


def reviews_workspace(kind: str, **options: Any) -> Workspace:
    """The film reviews with one of their models. `options` go to `TextExplainer`."""
    demo = load_reviews(kind, **options)
    return Workspace(
        domain="text",
        name="full film reviews" if kind == "full" else "film reviews",
        key=f"reviews-{kind}{options}",
        model=demo.model,
        model_title=TEXT_MODEL_TITLES[kind],
        explainer=demo.explainer,
        options=options,
        inputs=demo.test.texts,
        held_out=np.arange(_HELD_OUT_TEXTS),
        outcomes=pd.Series(demo.test.outcomes),
        with_model=partial(own_texts, "film reviews", demo.test.texts, None),
        default_bank=lambda progress: None if "encoder" in options else demo.bank(),
        demo_kind=kind,
        training=lambda: demo.train.texts,
        bank_path=demo.shipped_bank_path,
        setup_code=_setup_code("load_reviews", kind, options),
    )


def pictures_workspace(demo: PicturesDemo, options: dict[str, Any]) -> Workspace:
    """The gallery with a model, whose explainer was made with these options."""
    return Workspace(
        domain="image",
        name="Pictures",
        key=f"pictures-{demo.kind}{options}",
        model=demo.model,
        model_title=IMAGE_MODEL_TITLES.get(demo.kind, demo.kind),
        explainer=demo.explainer,
        options=options,
        inputs=list(demo.gallery.values()),
        held_out=np.arange(len(demo.gallery)),
        ids=pd.Series(list(demo.gallery)),
        default_bank=lambda progress: None if "encoder" in options else demo.bank(),
        demo_kind=demo.kind,
        training=demo.training_pictures,
        bank_path=demo.shipped_bank_path,
        setup_code=_setup_code("load_pictures", demo.kind, options),
    )


@dataclass(frozen=True)
class Listing:
    """A workspace in a list of choices. A demo's model is loaded only by `open`."""

    domain: str
    key: str
    title: str
    model_title: str
    open: Callable[[], Workspace] = field(compare=False)
    bank_path: Path | None = None  # where a demo's shipped bank is, if it has one
    inputs: str = ""  # the same for demos whose models can be compared

    @classmethod
    def of(cls, own: Workspace) -> "Listing":
        """The user's data."""
        return cls(own.domain, own.key, own.title, own.model_title, lambda: own)

    @property
    def is_demo(self) -> bool:
        """Whether it ships with the product."""
        return self.bank_path is not None


def _listed(
    domain: str, data: str, titles: dict[str, str], open_kind: Callable[[str], Workspace]
) -> Iterator[Listing]:
    for kind, title in titles.items():
        name, bank = f"{data.capitalize()}: {title}", ASSETS / data / f"{kind}.bank"
        inputs = f"{data}, in full" if kind == "full" else data
        yield Listing(
            domain, f"{domain}-{kind}", name, title, partial(open_kind, kind), bank, inputs
        )


DEMOS = (
    *_listed("tabular", "adult", MODEL_TITLES, adult_workspace),
    *_listed("tabular", "adult", _RETRAINED_TITLE, lambda kind: _retrained_adult()),
    *_listed("text", "reviews", TEXT_MODEL_TITLES, reviews_workspace),
    *_listed(
        "image",
        "pictures",
        IMAGE_MODEL_TITLES,
        lambda kind: pictures_workspace(load_pictures(kind), {}),
    ),
)
BANKED_DEMOS = tuple(demo for demo in DEMOS if demo.bank_path and demo.bank_path.exists())


def usable_bank(workspace: Workspace, progress: bool | ProgressCallback = True) -> RuleBank | None:
    """Its default bank, checked and opened, so that no clock counts the loading of an encoder."""
    if (bank := workspace.default_bank(progress)) is not None:
        workspace.explainer.bank_mismatch(bank)
    return bank
