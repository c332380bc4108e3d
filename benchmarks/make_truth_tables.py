"""ResNet-18's truth tables: `python -m benchmarks.make_truth_tables FILE.npz PICTURE...`.

A table is its answer on every subset of a picture's superpixels, so each further one doubles the
work. Tables already in the file are kept.
"""

import argparse
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from fastanchors_core import ImageExplainer
from fastanchors_core.demo import load_pictures

_CALL = 32


def main() -> None:
    """Add a table for each picture, under its file's name."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("pictures", type=Path, nargs="+")
    parser.add_argument("--segments", type=int, default=12, help="about so many superpixels")
    arguments = parser.parse_args()
    explainer = load_pictures(segments=arguments.segments).explainer
    tables = dict(np.load(arguments.file)) if arguments.file.exists() else {}
    for picture in arguments.pictures:
        if (name := f"{picture.parent.name}-{picture.stem}") not in tables:
            tables[name] = packed_table(explainer, picture)
            np.savez_compressed(arguments.file, **tables)


def packed_table(explainer: ImageExplainer, picture: Any) -> Any:
    """Bit m is 1 where the answer is unchanged with just the superpixels in bit mask m."""
    subject = explainer._subject
    item = subject.domain.read(picture)
    (label,) = subject.labels([item])
    neighbourhood = subject.domain.neighbourhood(item, label, False, ())
    listing = neighbourhood.enumerate((), 2 ** len(neighbourhood.conditions))
    assert listing is not None
    codes = listing[0].codes
    labels = [
        subject.predict(neighbourhood.inputs(codes[start : start + _CALL]))
        for start in tqdm(range(0, len(codes), _CALL), unit="call", leave=False)
    ]
    return np.packbits(np.concatenate(labels) == label)


if __name__ == "__main__":
    main()
