"""The Model page."""

from fastanchors_core.ui.model.page import show_model_page
from fastanchors_core.ui.shell import page

page(show_model_page)
