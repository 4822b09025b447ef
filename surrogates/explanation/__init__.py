"""What a model has learnt: Shapley values, sweeps and outliers."""
