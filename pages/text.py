"""Anchors for texts."""

from fastanchors_core.ui.shell import page
from fastanchors_core.ui.texts.page import show_text_page

page(show_text_page)
