"""Reports on a bank."""
