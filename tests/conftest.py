import gc
import os
from functools import cache

import pytest
from hypothesis import HealthCheck, settings
from planted import approve, loans
from streamlit.components.v2 import manifest_scanner

from fastanchors_core import RuleBank, TabularExplainer
from fastanchors_core.demo import load_adult
from fastanchors_core.demo.common import refreshed_bank_path

# Two test processes run at once, and a network on two threads each would only slow both.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")  # for the servers, which keep their threads
os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
gc.set_threshold(50_000)  # at the default, much time goes into walking the libraries' objects

LONGEST_FILES = ("test_browser", "test_serving", "test_workers", "test_text_page")

settings.register_profile(
    "quick",
    max_examples=40,
    derandomize=True,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")


def pytest_collection_modifyitems(items):
    """The longest files go first, so that both processes end at about the same time."""
    items.sort(key=lambda item: item.path.stem not in LONGEST_FILES)


@pytest.fixture(scope="session", autouse=True)
def cache_folder(tmp_path_factory):
    """Demo models train from nothing, and no test touches the checkout's cache."""
    folder = tmp_path_factory.mktemp("cache")
    os.environ["FASTANCHORS_CACHE"] = str(folder)
    return folder


@pytest.fixture(scope="session", autouse=True)
def quick_visits():
    """AppTest has no browser to wait for, and would scan every installed package on each visit."""
    scan_once = cache(manifest_scanner.scan_component_manifests)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(manifest_scanner, "scan_component_manifests", scan_once)
        patch.setattr("fastanchors_core.ui.explain.race._SETTLING_SECONDS", 0)
        yield


@pytest.fixture(scope="session")
def data():
    return loans()


@pytest.fixture(scope="session")
def explainer(data):
    return TabularExplainer(approve, data, model_id="approve")


@pytest.fixture(scope="session")
def bank(explainer):
    return explainer.pretrain(n=12)


@pytest.fixture(scope="session")
def adult(cache_folder):
    """The forest demo. Under other library versions, a small bank stands in for a long refresh."""
    demo = load_adult("rf")
    if demo.explainer.bank_mismatch(RuleBank.load(demo.shipped_bank_path)):
        demo.explainer.pretrain(n=10).save(refreshed_bank_path(demo.shipped_bank_path))
    return demo
