"""One folder per feature: its routes, models and store."""
