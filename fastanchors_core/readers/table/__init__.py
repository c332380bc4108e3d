"""A table from any kind of file, with an account of what was understood."""
