"""Runs the tasks of the scan state machine."""

from proofscan.workers.scan import handle

handler = handle
