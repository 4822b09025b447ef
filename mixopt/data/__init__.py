"""Test results in a problem's terms, and their checks."""
