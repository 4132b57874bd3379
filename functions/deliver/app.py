"""Sends the delivery queue's webhook calls."""

from proofscan.workers.deliver import handle

handler = handle
