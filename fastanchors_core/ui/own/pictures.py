"""From uploaded pictures to an explainer."""

from dataclasses import replace

from fastanchors_core.demo.pictures import IMAGE_MODEL_TITLES, load_pictures
from fastanchors_core.types import ProgressCallback
from fastanchors_core.ui.own.state import served
from fastanchors_core.ui.own.steps import SERVED_MODEL, last_step, three_steps, wait_for
from fastanchors_core.ui.widgets import kept_uploads
from fastanchors_core.workspace.image import own_pictures
from fastanchors_core.workspace.workspace import Workspace, as_flags

MAX_UPLOADED_PICTURES = 500


def show_picture_steps() -> Workspace | None:
    """Draw the steps. Returns the data at the moment that it is loaded."""
    first, second, third = three_steps("Choose the network")
    with first:
        uploads = kept_uploads(
            f"Up to {MAX_UPLOADED_PICTURES} JPEG, PNG, WebP, GIF, BMP or TIFF files",
            "picture-files",
        )
    kinds, given = {title: kind for kind, title in IMAGE_MODEL_TITLES.items()}, served("image")
    choice = second.selectbox(
        "Model", [*([SERVED_MODEL] if given else []), *kinds], key="own-image-model"
    )
    second.caption("A network of your own comes by `--model` when the dashboard is started.")
    if not 0 < len(uploads) <= MAX_UPLOADED_PICTURES:
        wait_for(third, f"First upload 1 to {MAX_UPLOADED_PICTURES} pictures.")
        return None
    given = given if choice == SERVED_MODEL else None
    files = sorted((upload.name, upload.getvalue()) for upload in uploads)

    def load(report: ProgressCallback) -> Workspace:
        model = given.given_model if given else load_pictures(kinds[choice]).model
        own = own_pictures(
            "Your pictures", files, model, report, **(given.options if given else {})
        )
        flags = as_flags({"data": "FOLDER", "model": given.model_flag if given else kinds[choice]})
        return replace(own, flags=flags, model_title=own.model_title if given else choice)

    key = choice, tuple(upload.file_id for upload in uploads)
    return last_step(
        third, "image", key, load, "The first time, the network is downloaded: up to 102 MB."
    )
