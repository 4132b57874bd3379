"""A report, rendered for people and for CI platforms."""
