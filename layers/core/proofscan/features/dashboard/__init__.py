"""The figures of an organization, read from tallies."""
