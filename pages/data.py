"""The page for the visitor's own data and model."""

from fastanchors_core.ui.own.page import show_data_page
from fastanchors_core.ui.shell import page

page(show_data_page)
