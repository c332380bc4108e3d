"""The LIME page."""
