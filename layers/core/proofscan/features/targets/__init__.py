"""Targets, and proof that an organization owns them."""
