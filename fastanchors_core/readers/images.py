"""The pictures in a folder."""

from pathlib import Path

from fastanchors_core.errors import FastAnchorsError
from fastanchors_core.readers.limits import MAX_PICTURES

SUFFIXES = (".jpg", ".jpeg", ".png", ".webp", ".gif", ".bmp", ".tif", ".tiff")


def picture_files(path: Path) -> list[Path]:
    """Those in a folder and below it, by name and without hidden ones. A file stands for itself."""
    if not path.is_dir():
        return [path]
    found = [
        file
        for file in sorted(path.rglob("*"))
        if file.suffix.lower() in SUFFIXES
        and file.is_file()
        and not any(part.startswith(".") for part in file.relative_to(path).parts)
    ]
    if not found:
        raise FastAnchorsError(f"{path} holds no file that ends in {', '.join(SUFFIXES)}.")
    if len(found) > MAX_PICTURES:
        raise FastAnchorsError(
            f"{path} holds {len(found):,} pictures, but the limit is {MAX_PICTURES:,}."
        )
    return found
