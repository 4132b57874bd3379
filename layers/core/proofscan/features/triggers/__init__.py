"""Outbound webhooks and the rules engine."""
