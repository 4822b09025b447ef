"""Trained models as plain arrays. Nothing here imports a training library."""
