"""The search for the best mixes."""
