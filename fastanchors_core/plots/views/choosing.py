"""The view for an input that comes without its explainer."""

from collections.abc import Callable
from typing import Any

from fastanchors_core.domains.image.picture import Picture
from fastanchors_core.domains.image.stored import from_record
from fastanchors_core.domains.text.words import Text
from fastanchors_core.plots.views.base import View
from fastanchors_core.plots.views.image import PictureView
from fastanchors_core.plots.views.tabular import NOT_STORED, RowView
from fastanchors_core.plots.views.text import TextView
from fastanchors_core.types import Json


def view_of_item(item: Any) -> View:
    """For a result's own input. A row has lost its columns' names, so its view only words rules."""
    if isinstance(item, Text):
        return TextView(item, None)
    return PictureView(item, "", "") if isinstance(item, Picture) else RowView({})


def _stored_row(record: Any, signature: Json) -> View:
    names = [column["name"] for column in signature["columns"]]
    withheld = dict.fromkeys(signature.get("withheld", ()), NOT_STORED)
    return RowView(dict(zip(names, record, strict=True)) | withheld)


# By domain: the view for a bank's record and signature.
STORED_VIEWS: dict[str, Callable[[Any, Json], View]] = {
    "tabular": _stored_row,
    "text": lambda record, _: TextView(Text(record), None),
    "image": lambda record, _: PictureView(from_record(record), "", ""),
}
