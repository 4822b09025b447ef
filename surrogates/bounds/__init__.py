"""Prediction intervals, calibrated on held-out errors."""
