"""Runs the deployment tools with none of the user's AWS or Proofscan settings."""

import json
import os
import subprocess
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.support.programs import require_program

ROOT = Path(__file__).parents[2]


def tool(environment, name):
    return require_program(name, "run `make tools`", path=ROOT / f".venv-{environment}" / "bin")


def isolated(**variables):
    kept = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("AWS_", "PROOFSCAN_", "PYTHON", "MAKE"))
    }
    return kept | {
        "AWS_ACCESS_KEY_ID": "test",
        "AWS_SECRET_ACCESS_KEY": "test",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "AWS_EC2_METADATA_DISABLED": "true",
        "SAM_CLI_TELEMETRY": "0",
        **{name: str(value) for name, value in variables.items()},
    }


def run(*command, cwd=ROOT, expect=0, stdin=None, **variables):
    """Gives the finished process, whose exit code was `expect`."""
    done = subprocess.run(
        command, cwd=cwd, env=isolated(**variables), input=stdin, capture_output=True, text=True
    )
    assert done.returncode == expect, f"{done.stdout[-4000:]}\n{done.stderr[-4000:]}"
    return done


def sam(*arguments, **variables):
    with TemporaryDirectory() as settings:
        # Otherwise it asks the internet whether it is out of date.
        Path(settings, "metadata.json").write_text(json.dumps({"lastVersionCheck": time.time()}))
        return run(tool("sam", "sam"), *arguments, **variables | {"__SAM_CLI_APP_DIR": settings})
