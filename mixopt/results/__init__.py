"""Everything that was computed, as plain data."""
