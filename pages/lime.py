"""LIME's kernel widths, compared."""

from fastanchors_core.ui.lime.page import show_lime_page
from fastanchors_core.ui.shell import page

page(show_lime_page)
