"""A model with its inputs, a demo's or the user's, for the command and every page."""
