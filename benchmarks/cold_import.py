"""What the API function's imports cost beside its libraries alone. Exits 1 past the limit."""

import os
import subprocess
import sys
from pathlib import Path
from statistics import median

API_FUNCTION = Path(__file__).parents[1] / "functions" / "api"
BARE = """
import boto3, fastapi, mangum
from aws_lambda_powertools import Logger
Logger(), mangum.Mangum(fastapi.FastAPI())
"""
WITH_ROUTES = """
import app
from proofscan.api.routing import Parts
Parts(app.handler.app.router).require([{!r}])
"""


def measure_import() -> bool:
    def cpu_seconds(script: str) -> float:
        # The layer ships bytecode, so it is written here too.
        environment = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}
        command = [sys.executable, "-c", f"{script}\nimport time; print(time.process_time())"]
        return float(subprocess.check_output(command, cwd=API_FUNCTION, env=environment))

    scripts = (BARE, "import app", *map(WITH_ROUTES.format, ("scans", "console")))
    rounds = [[cpu_seconds(each) for each in scripts] for _ in range(15)]
    bare, alone, scans, console = map(median, zip(*rounds, strict=True))
    print(f"Cold import: bare {bare:.2f} s, API function {alone:.2f} s, {alone / bare:.2f} times")
    print(f"With the scan routes loaded: {scans:.2f} s, {scans / bare:.2f} times")
    print(f"With the console loaded: {console:.2f} s, {console / bare:.2f} times")
    return bool(scans <= 1.3 * bare)


if __name__ == "__main__":
    sys.exit(0 if measure_import() else 1)
