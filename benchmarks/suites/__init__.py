"""One module per suite, each with a `run(settings)`."""
