"""What is known of Portland concrete before any test: priors for strength and slump, updated by a table."""
