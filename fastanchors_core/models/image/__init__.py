"""Image networks from a hub or a file. Only using one imports torch."""
