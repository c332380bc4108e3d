"""The Tabular page."""

from fastanchors_core.ui.explain.page import show_domain_page
from fastanchors_core.ui.shell import page
from fastanchors_core.ui.tabular.page import TabularPage

page(lambda: show_domain_page(TabularPage))
