"""From a problem and its test results to trained models."""
