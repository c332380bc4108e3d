"""Building a bank in the background. Finished work is kept, so a stopped build resumes."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import joblib
import streamlit as st

from fastanchors_core.explainers.rule_bank import RuleBank
from fastanchors_core.models.identity import fingerprint
from fastanchors_core.support.files import cache_folder
from fastanchors_core.types import ProgressCallback
from fastanchors_core.ui.banks.shelf import Shelved, open_demo, take_new_bank
from fastanchors_core.ui.runtime.jobs import job_for, show_job_state, start_job
from fastanchors_core.ui.runtime.memory import JOBS, kept, remembered, remembered_last
from fastanchors_core.workers.checkpoint import CheckpointFolder
from fastanchors_core.workers.scratch import ScratchFolder
from fastanchors_core.workspace.demos import Listing
from fastanchors_core.workspace.workspace import Workspace, resumable_build

USUAL_SIZES = {"tabular": 200, "text": 10, "image": 4}
_MOST_JOBS = 4  # a wave of a table's build has four tasks
_workers = threading.Lock()


def jobs_for(subject: Listing) -> int:
    """A network stays in this process, where it is loaded already. So does a user's own code."""
    stays = subject.domain != "tabular" or (
        not subject.is_demo and fingerprint(subject.open().model) is None
    )
    return 1 if stays else min(int(joblib.cpu_count()), _MOST_JOBS)


@contextmanager
def spare_jobs(subject: Listing) -> Iterator[int]:
    """One visitor at a time gets worker processes. The others get the same bank without."""
    is_mine = jobs_for(subject) > 1 and _workers.acquire(blocking=False)
    try:
        yield jobs_for(subject) if is_mine else 1
    finally:
        if is_mine:
            _workers.release()


def checkpoint_folder(subject: Listing, count: int) -> Path:
    """For own data it is private, and goes when the visitor does."""
    if not subject.is_demo:
        private = remembered_last("folder", None, ScratchFolder)
        return private.path / f"{subject.key}-{count}"
    return cache_folder() / "builds" / f"{subject.key}-{count}"


def begun_count(subject: Listing) -> int | None:
    """The size of its last build, from any page, if that gave no bank yet."""
    for (*kind, count), job in reversed(kept(JOBS).items()):
        if kind == ["build", subject.key]:
            return None if job.outcome else int(count)
    return None


def bank_so_far(subject: Listing) -> RuleBank | None:
    """What its last build has made until now, which is of use before that ends."""
    return _banks_so_far().get(subject.key)


def _banks_so_far() -> dict[str, RuleBank]:
    return remembered("banks-so-far", None, dict)


def offer_build(
    subject: Listing, count: int, label: str, about: str | None = None
) -> Shelved | None:
    """Draw the button, or how the build stands. Returns the bank once there is one."""
    key, path = ("build", subject.key, count), checkpoint_folder(subject, count)
    job = job_for(key)
    if job and job.outcome:
        new: Shelved = job.outcome
        return new

    so_far = _banks_so_far()

    def build(opened: Workspace, told: ProgressCallback) -> RuleBank:
        with spare_jobs(subject) as jobs:
            inputs = opened.bank_inputs(keeps_held_out=True)
            work = partial(opened.explainer.pretrain, inputs, count, n_jobs=jobs, progress=told)
            work = partial(work, interim=partial(so_far.__setitem__, subject.key))
            return resumable_build(work, CheckpointFolder(path))

    is_begun = job is not None or path.is_dir()
    if not show_job_state(job) and st.button(
        "Resume" if is_begun else label, type="primary", help=about
    ):
        work = partial(build, open_demo(subject))
        title = f"Building a bank of {count} for {subject.title}"
        start_job(key, title, work, partial(take_new_bank, "Built", subject))
        st.rerun()
    return None
