#!/bin/sh
# Lambda passes its interpreter and its own runtime, which cannot stream. Run ours instead.
export PYTHONPATH="$LAMBDA_TASK_ROOT:/opt/python${PYTHONPATH:+:$PYTHONPATH}"
exec "$1" -u -m proofscan.api.streaming_runtime
