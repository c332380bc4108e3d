"""The home page."""

from fastanchors_core.ui.home import show_home
from fastanchors_core.ui.shell import page

page(show_home)
