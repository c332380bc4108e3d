"""The recorded benchmarks, and a small comparison run live."""

from fastanchors_core.ui.benchmarks.page import show_benchmarks_page
from fastanchors_core.ui.shell import page

page(show_benchmarks_page)
