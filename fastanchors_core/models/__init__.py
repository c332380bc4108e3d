"""Adapters that turn a model into "batch -> labels"."""
