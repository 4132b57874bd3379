"""A security scanner and scanning service that proves what it finds."""

__version__ = "1.1.0"
