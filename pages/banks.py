"""The bank inspector."""

from fastanchors_core.ui.banks.page import show_banks_page
from fastanchors_core.ui.shell import page

page(show_banks_page)
