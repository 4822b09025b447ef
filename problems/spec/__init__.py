"""The tables of a problem file, each checked on its own."""
