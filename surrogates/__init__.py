"""Regression: models, compiled predictors, tuners, validation and explanations."""
