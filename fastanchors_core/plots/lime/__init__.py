"""LIME's results."""
