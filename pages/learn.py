"""The Learn page."""

from fastanchors_core.ui.learn.page import show_learn_page
from fastanchors_core.ui.shell import page

page(show_learn_page)
