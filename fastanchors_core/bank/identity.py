"""Naming what decides a result, so that finished work is reused for the very same job alone."""

import hashlib
import json
from importlib import metadata
from typing import Any

from fastanchors_core.bank.retrieval import OpenBank
from fastanchors_core.domains.protocol import Domain, ReusableRules, segmentation_of
from fastanchors_core.domains.subject import Subject


def subject_identity(subject: Subject) -> str:
    """The model, the data and the neighbourhood, under this version of FastAnchors."""
    domain = subject.domain
    return json.dumps(
        [
            metadata.version("fastanchors"),
            subject.model_fingerprint,
            subject.model_hash,
            subject.data_identity(),
            domain.neighbourhood_name,
            domain.signature,
        ]
    )


def wording_identity(subject: Subject) -> str:
    """What changes the words of a result, although its search stays the same."""
    return repr((subject.predict.class_names, subject.reusable and subject.reusable.wording))


def bank_identity(bank: OpenBank) -> str:
    """All that a search reads of a bank."""
    made = vars(bank.provenance) | {"build_seconds": None}
    digest = hashlib.sha256(ascii((made, bank.prototypes, bank.rules, bank.real_rules)).encode())
    for array in (bank.embeddings, *bank.arrays.values()):
        digest.update(array.tobytes())
    return digest.hexdigest()


def item_identity(domain: Domain, item: Any) -> str:
    """The input, and for a picture its superpixels too."""
    ids = segmentation_of(item)
    cut = None if ids is None else hashlib.sha256(ids.tobytes()).hexdigest()
    # A row's identity leaves out the columns that a bank withholds, which the model still reads.
    return repr((item if isinstance(domain, ReusableRules) else domain.identity(item), cut))
