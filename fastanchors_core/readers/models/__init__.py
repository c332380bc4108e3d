"""Saved models: opening them, and checking those that a visitor may have made."""
