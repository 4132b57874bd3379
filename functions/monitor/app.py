"""Runs the tasks of the monitor state machine."""

from proofscan.workers.monitor import handle

handler = handle
