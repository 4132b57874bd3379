"""Starts work that has fallen due and rescues work that was lost."""

from proofscan.workers.schedule import handle

handler = handle
