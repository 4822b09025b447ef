"""The `mixopt` command."""
