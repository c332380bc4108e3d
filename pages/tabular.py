"""The Tabular page."""

from fastanchors_core.ui.shell import page
from fastanchors_core.ui.tabular.page import show_tabular_page

page(show_tabular_page)
