"""The public class for a bank."""

import os
from pathlib import Path

from fastanchors_core.bank.contents import Contents
from fastanchors_core.bank.file_format import read_bank, write_bank


class RuleBank(Contents):
    """Pretrained rules that let a search start near its answer. Made by `explainer.pretrain`."""

    def __len__(self) -> int:
        return len(self.prototypes)

    def __repr__(self) -> str:
        return (
            f"<RuleBank: {self.provenance.domain}, {len(self)} prototypes, "
            f"{len(self.rules)} certified rules>"
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the bank to one file. If that fails, a file already there is left whole."""
        write_bank(self, Path(path))

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "RuleBank":
        """Read a bank. No code in the file is ever run."""
        return cls(**vars(read_bank(Path(path))))
