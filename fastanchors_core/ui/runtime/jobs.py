"""Long work that no page waits for. It goes on, on any page, for as long as the tab is open."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any, TypeVar

import streamlit as st
from streamlit import runtime
from streamlit.runtime.scriptrunner import get_script_run_ctx

from fastanchors_core.errors import FastAnchorsError
from fastanchors_core.types import ProgressCallback
from fastanchors_core.ui.runtime.memory import JOBS, forget, kept, remembered
from fastanchors_core.ui.runtime.tasks import Task
from fastanchors_core.ui.text import in_page_words, literal

T = TypeVar("T")
JobKey = tuple[Hashable, ...]  # the kind of work, and then what it is for


@dataclass
class Job:
    """`finish` takes the work's result, in the visitor's own run of a page."""

    title: str
    task: Task
    finish: Callable[[Any], Any] | None = None  # without it, the task is not the visitor's to stop
    is_running: bool = True
    outcome: Any = None  # what `finish` gave
    error: str = ""


def job_for(key: JobKey) -> Job | None:
    """The visitor's last job with this key."""
    return kept(JOBS).get(key)


def start_job(
    key: JobKey, title: str, work: Callable[[ProgressCallback], T], finish: Callable[[T], Any]
) -> None:
    """A job that is running already goes on. The next run of a page shows its progress."""
    context = get_script_run_ctx()
    assert context is not None
    session = context.session_id

    def is_tab_open() -> bool:
        return not runtime.exists() or bool(runtime.get_instance().is_active_session(session))

    if not ((job := job_for(key)) and job.is_running):
        follow(
            key, Job(title, Task(lambda own: own.post((work(own.report),)), is_tab_open), finish)
        )


def follow(key: JobKey, job: Job) -> None:
    """Show its progress."""
    forget(JOBS, key)
    remembered(JOBS, key, lambda: job)


def _settle(job: Job) -> None:
    if (error := job.task.error) is not None:
        job.is_running = False
        if not isinstance(error, FastAnchorsError):
            raise error
        job.error = in_page_words(str(error))
        st.toast(literal(f"{job.title} failed. {job.error}"), duration="long")
    elif job.finish and job.outcome is None and (result := job.task.result) is not None:
        job.outcome = job.finish(result[0])
        st.toast(literal(f"{job.title}: done."))


def show_jobs() -> None:
    """Take in what has ended, and show in a corner of every page what is still running."""
    with st.container(key="jobs"):
        for job in list(kept(JOBS).values()):
            if job.is_running and job.task.finished:
                _settle(job)
                job.is_running = False  # last, since a click can end this run at any st call
        if any(job.is_running for job in kept(JOBS).values()):
            _show_progress()


@st.fragment(run_every=1)
def _show_progress() -> None:
    for number, job in enumerate(job for job in list(kept(JOBS).values()) if job.is_running):
        if job.task.finished:
            st.rerun()
        done, is_stopping = job.task.share_done, job.task.cancel.is_set()
        st.progress(done, "Stopping…" if is_stopping else literal(f"{job.title}… {done:.0%}"))
        if job.finish:
            st.button("Stop this work", key=f"stop-job-{number}", on_click=job.task.cancel.set)


def show_job_state(job: Job | None) -> bool:
    """Beside the button that starts it. Returns whether it is running."""
    if job and job.error:
        st.error(literal(job.error))
    elif job and job.is_running:
        st.caption(literal(f"{job.title}. You can go on, on this page or any other."))
    return bool(job and job.is_running)
