"""A first problem file, drafted from a table."""
