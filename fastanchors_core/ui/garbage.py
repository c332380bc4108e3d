"""Full garbage collections, spaced so that they cost visitors little.

They free replaced uploads and models, which sit in reference cycles. Streamlit would run one after
every run of a page, but each walks all of torch's objects while every visitor waits.
"""

import gc
import threading
from time import monotonic

_REST_PER_SECOND_SPENT = 30


class Collector:
    """Rests after each collection, the longer the more it cost."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._due_at = monotonic()

    def collect_if_due(self) -> None:
        """Any thread may call this."""
        with self._lock:
            if (started := monotonic()) >= self._due_at:
                gc.collect()
                ended = monotonic()
                self._due_at = ended + _REST_PER_SECOND_SPENT * (ended - started)


COLLECTOR = Collector()
