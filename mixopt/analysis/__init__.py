"""Working out results: of a solve, of the user's own mixes, of a comparison and of an explanation."""
