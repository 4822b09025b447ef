"""Comparing and explaining the models of a problem."""
