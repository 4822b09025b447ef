"""Proven bounds for tree models."""
