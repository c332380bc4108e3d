"""Segments: short rules under which the inputs have some flag more often than overall."""
