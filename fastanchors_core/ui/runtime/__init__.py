"""What outlives a rerun of the page: long work, and remembered results."""
