"""Anchors for pictures."""

from fastanchors_core.ui.images.page import show_image_page
from fastanchors_core.ui.shell import page

page(show_image_page)
