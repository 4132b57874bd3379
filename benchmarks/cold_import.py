"""What the API function's imports cost beside its libraries alone. Exits 1 past the limit."""

import os
import subprocess
import sys
from pathlib import Path
from statistics import median

API_FUNCTION = Path(__file__).parents[1] / "functions" / "api"
LIMIT = 1.3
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
SCRIPTS = {
    "bare": BARE,
    "the function": "import app",
    "scan routes, for a key": WITH_ROUTES.format("scans"),
    "scan routes, for a token": WITH_ROUTES.format("scans") + "import jwt",
    "console": WITH_ROUTES.format("console") + "import jwt",
}


def cpu_seconds(script: str) -> float:
    # The layer ships bytecode, so it is written here too.
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}
    command = [sys.executable, "-c", f"{script}\nimport time; print(time.process_time())"]
    return float(subprocess.check_output(command, cwd=API_FUNCTION, env=environment))


def measure_import() -> bool:
    rounds = [{name: cpu_seconds(script) for name, script in SCRIPTS.items()} for _ in range(31)]
    # Within a round, since a machine's speed drifts.
    ratios = {name: median(each[name] / each["bare"] for each in rounds) for name in SCRIPTS}
    for name, ratio in ratios.items():
        print(f"{name:26}{median(each[name] for each in rounds):5.2f} s {ratio:6.2f} times")
    return max(ratios["the function"], ratios["scan routes, for a key"]) <= LIMIT


if __name__ == "__main__":
    sys.exit(0 if measure_import() else 1)
