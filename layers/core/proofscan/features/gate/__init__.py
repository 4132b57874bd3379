"""The CI Gate: one call that answers pass or fail."""
