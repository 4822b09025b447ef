"""Concrete, mortar and alkali-activated mix design from your own test results."""
