"""Helpers that know nothing of anchors."""
