"""For a model that ships no bank: borrow ResNet-18's, and offer to build one."""

import hashlib
from contextlib import suppress
from functools import partial
from pathlib import Path

import streamlit as st

from fastanchors_core.demo import PicturesDemo
from fastanchors_core.demo.common import cache_bank
from fastanchors_core.errors import FastAnchorsError
from fastanchors_core.explainers.rule_bank import RuleBank
from fastanchors_core.support.files import cache_folder
from fastanchors_core.types import ProgressCallback
from fastanchors_core.ui.runtime.jobs import job_for, show_job_state, start_job
from fastanchors_core.workers.checkpoint import CheckpointFolder
from fastanchors_core.workspace.workspace import resumable_build

OWN_PROTOTYPES = 8
_EVERY = 5  # of the training pictures. Embedding them shows no progress, so it must be brief.


@st.cache_resource(show_spinner=False)
def _banks() -> dict[Path, RuleBank]:
    """Held for all visitors, so that a failing cache loses no build."""
    return {}


def bank_at(path: Path) -> RuleBank:
    """The bank that was saved there, or would have been."""
    banks = _banks()
    return banks[path] if path in banks else banks.setdefault(path, RuleBank.load(path))


def own_bank_path(demo: PicturesDemo) -> Path | None:
    """Draw the offer. Once the model has a bank of its own, return its path for `bank_at`."""
    digest = hashlib.sha256(str(demo.model.model_id).encode()).hexdigest()[:12]
    path, banks = cache_folder() / f"pictures-{demo.kind}-{digest}.bank", _banks()
    with suppress(FastAnchorsError):  # a missing or damaged one is built again
        bank_at(path)
        st.caption("It uses a bank that was built for it here.")
        return path

    def build(report: ProgressCallback) -> None:
        pictures = demo.training_pictures()[::_EVERY]
        work = partial(demo.explainer.pretrain, pictures, OWN_PROTOTYPES, progress=report)
        folder = CheckpointFolder(cache_folder() / "builds" / path.stem)
        banks[path] = resumable_build(work, folder, lambda bank: cache_bank(bank, path))

    st.caption(
        "This model has no bank of its own, so it borrows ResNet-18's rules as starting points. "
        "Every rule is still tested on this model."
    )
    cost = f"{OWN_PROTOTYPES} prototypes from the demo's pictures. On a CPU it takes minutes."
    job = job_for(("own-bank", path))
    if not show_job_state(job) and st.button("Resume" if job else "Build its own bank", help=cost):
        start_job(("own-bank", path), "Building its own bank", build, lambda _: None)
        st.rerun()
    return None
