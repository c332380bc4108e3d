"""The reports on a whole model, in words and as HTML."""
