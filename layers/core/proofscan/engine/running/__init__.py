"""Running checks on their subjects and keeping account of what came of it."""
