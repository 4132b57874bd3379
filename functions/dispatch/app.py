"""Fans the outbox queue's events out to webhooks and rules."""

from proofscan.workers.dispatch import handle

handler = handle
