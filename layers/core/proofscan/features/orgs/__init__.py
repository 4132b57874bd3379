"""Managing an organization: its people and keys, and what operators do to it."""
