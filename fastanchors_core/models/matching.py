"""Matching a DataFrame to a model that knows its columns, for the library's explainers."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from fastanchors_core.errors import FastAnchorsError, brief_list
from fastanchors_core.models.adapting import Adapted, Feed, InForm
from fastanchors_core.models.libraries import stages_of
from fastanchors_core.models.libraries.adapter import Adapter
from fastanchors_core.support.frames import Form
from fastanchors_core.support.spelling import matched_names
from fastanchors_core.support.text_columns import is_text


def matched_to(model: Any, data: Any, form: Form | None = None) -> Any:
    """The model as it can be sent rows like these: itself, unless they differ from its own.

    With a `form`, the rows reach it in that, if it can take them so.
    """
    form = form_for(model, data, form)
    sent = model if form is None else InForm(model, form)
    if not isinstance(data, pd.DataFrame):
        return sent
    stages, titles = stages_of(model), data.columns.tolist()
    names = stages[0].columns()
    if names is None:
        return _in_later_order(sent, stages, titles)
    sources, optional = matched_names(names, titles), stages[0].optional_columns()
    if missing := [name for name in names if name not in sources and name not in optional]:
        raise FastAnchorsError(lacking_columns(missing, titles))
    feeds = {name: Feed(source) for name, source in sources.items()}
    if len(stages) == 1 and form is None:  # or else the earlier stages decide the dtypes
        feeds |= _category_feeds(stages[0], {name: data[one] for name, one in sources.items()})
    is_same = list(feeds.values()) == [Feed(title) for title in titles]
    if is_same and list(feeds) == list(map(str, titles)):
        return sent
    return Adapted(sent, feeds, takes_arrays=False)


def form_for(model: Any, data: Any, form: Form | None) -> Form | None:
    """None for pandas. The boosting libraries misread categories in other frames, or crash."""
    if form is None or not isinstance(data, pd.DataFrame):
        return form
    first, *later = stages_of(model)
    if later or not first.has_categories_only_in_pandas:
        return form
    if any(values.dtype == "category" or is_text(values) for _, values in data.items()):
        return None
    sources = matched_names(first.columns() or (), data.columns.tolist())
    columns = {name: data[source] for name, source in sources.items()}
    return None if first.hashed_places() or first.categories(columns.get) else form


def lacking_columns(missing: Sequence[Any], titles: Sequence[Any]) -> str:
    """The refusal of data without these columns."""
    return (
        f"The model needs the columns {brief_list(missing, 20)}, which the data lacks. It has "
        f"{brief_list(titles, 20)}."
    )


def _in_later_order(model: Any, stages: list[Adapter], titles: list[Any]) -> Any:
    """A pipeline's own first step may record no names, and hand on the columns in any order."""
    names = next(filter(None, (stage.columns() for stage in stages)), [])
    order = list(matched_names(names, titles).values())
    if len(set(order)) < len(titles) or order == titles:
        return model
    return Adapted(model, {title: Feed(title) for title in order}, takes_arrays=False)


def _category_feeds(adapter: Adapter, columns: dict[str, "pd.Series[Any]"]) -> dict[str, Feed]:
    given = {name for name, values in columns.items() if values.dtype == "category"}
    if adapter.takes_categories_as_given(len(given)):
        return {}
    feeds = {}
    for name, levels in adapter.categories(columns.get).items():
        values = columns[name]
        if levels is not None and not (name in given and values.cat.categories.tolist() == levels):
            feeds[name] = Feed(values.name).as_category(levels, adapter.accepts_new_categories)
    return feeds
