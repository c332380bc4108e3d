"""Where the app, its assets and its cache are, in a checkout and once installed."""

import os
from pathlib import Path

from platformdirs import user_cache_path

_PACKAGE = Path(__file__).resolve().parent
# A wheel carries app.py, pages/ and assets/ inside the package.
_INSTALLED = (_PACKAGE / "app_files").is_dir()
APP_ROOT = _PACKAGE / "app_files" if _INSTALLED else _PACKAGE.parent
ASSETS = APP_ROOT / "assets"


def cache_folder() -> Path:
    """The folder for trained models and refreshed banks. Deleting it costs only time."""
    if chosen := os.environ.get("FASTANCHORS_CACHE"):
        return Path(chosen)
    return user_cache_path("fastanchors") if _INSTALLED else APP_ROOT / "cache"
