"""For a model that ships no bank: borrow ResNet-18's, and offer to build one."""

import hashlib
from contextlib import suppress
from pathlib import Path

import streamlit as st

from fastanchors_core.bank.building import Report
from fastanchors_core.bank.rule_bank import RuleBank
from fastanchors_core.demo import PicturesDemo
from fastanchors_core.locations import cache_folder
from fastanchors_core.ui.parts.waiting import awaited
from fastanchors_core.ui.tasks import has_task

OWN_PROTOTYPES = 8
_EVERY = 5  # of the training pictures. Embedding them shows no progress, so it must be brief.


def own_bank_path(demo: PicturesDemo) -> Path | None:
    """Draw the offer, and return the model's own bank once there is one."""
    digest = hashlib.sha256(str(demo.model.model_id).encode()).hexdigest()[:12]
    path = cache_folder() / f"pictures-{demo.kind}-{digest}.bank"
    if not path.exists():
        st.caption(
            "This model has no bank of its own, so it borrows ResNet-18's rules as starting "
            "points. Every rule is still tested on this model."
        )
        cost = f"{OWN_PROTOTYPES} prototypes from the demo's pictures. On a CPU it takes minutes."
        if has_task("own-bank", path) or st.button("Build its own bank", help=cost):
            awaited("own-bank", path, "Building", lambda report: _build(demo, path, report))
        if path.exists():
            st.rerun()
        return None
    st.caption("It uses a bank that was built for it here.")
    return path


def _build(demo: PicturesDemo, path: Path, report: Report) -> RuleBank:
    pictures = demo.training_pictures()[::_EVERY]
    bank = demo.explainer.pretrain(pictures, OWN_PROTOTYPES, progress=report)
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
    bank.save(path)
    return bank
