"""The public class for a bank."""

import os
from pathlib import Path
from typing import BinaryIO

from fastanchors_core.bank.contents import Contents
from fastanchors_core.bank.file_format import read_bank, write_bank
from fastanchors_core.errors import FastAnchorsError, brief
from fastanchors_core.inspection.overview import comparison, overview, real_data
from fastanchors_core.inspection.reports import Comparison, Overview
from fastanchors_core.support.files import replacing


class RuleBank(Contents):
    """Pretrained rules that let a search start near its answer. Made by `explainer.pretrain`."""

    def __len__(self) -> int:
        return len(self.prototypes)

    def __repr__(self) -> str:
        return (
            f"<RuleBank: {self.provenance.domain}, {len(self)} prototypes, "
            f"{len(self.rules)} certified rules; it holds {real_data(self)}>"
        )

    def overview(self) -> Overview:
        """What the bank holds, and what it was built for and with."""
        return overview(self)

    def compare(self, other: "RuleBank") -> Comparison:
        """How another bank differs from this one."""
        return comparison(self, checked_bank(other))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the bank to one file. If that fails, a file already there is left whole."""
        if not isinstance(path, str | os.PathLike):
            raise FastAnchorsError(f"A bank is saved to a path, not to {brief(path)}.")
        try:
            with replacing(Path(path)) as file:
                write_bank(self, file)
        except OSError as error:
            raise FastAnchorsError(
                f"The bank could not be saved to {path}: {error.strerror or error}."
            ) from error

    @classmethod
    def load(cls, path: str | os.PathLike[str] | BinaryIO) -> "RuleBank":
        """Read a bank from a path or an open binary file. No code in it is ever run."""
        if not isinstance(path, str | os.PathLike):
            if not hasattr(path, "read"):
                raise FastAnchorsError(
                    f"A bank is read from a path or an open binary file, not from {brief(path)}."
                )
            return cls(**vars(read_bank(path, Path(str(getattr(path, "name", "The file"))).name)))
        try:
            with Path(path).open("rb") as file:
                return cls.load(file)
        except OSError as error:
            raise FastAnchorsError(f"The bank {path} cannot be read: {error.strerror}.") from error


def checked_bank(bank: object) -> RuleBank:
    """A user's argument that must be a bank."""
    if not isinstance(bank, RuleBank):
        raise FastAnchorsError(
            f"bank is {brief(bank)}, but must be a RuleBank. Open a file with RuleBank.load."
        )
    return bank
