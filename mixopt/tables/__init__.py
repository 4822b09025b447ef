"""Laboratory files, read as they are."""
