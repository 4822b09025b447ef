"""Which mixes to cast next."""
