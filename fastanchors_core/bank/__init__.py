"""Rule banks: building, storing, retrieval and the horizontal transformation."""
