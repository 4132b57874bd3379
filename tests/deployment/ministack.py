"""ministack, an emulator that accepts a real `sam deploy` and enforces the roles in it."""

import os
import signal
import subprocess
from contextlib import contextmanager, suppress

import httpx

from tests.deployment.tools import isolated, tool
from tests.support.servers import closed_port
from tests.support.service import eventually


def _answers(url):
    with suppress(httpx.TransportError):
        return httpx.get(f"{url}/_ministack/health").is_success


@contextmanager
def running_ministack(folder):
    """Gives its address. Left to itself it binds every address and drives the user's Docker."""
    port = closed_port()
    environment = isolated(
        BIND_HOST="127.0.0.1",
        GATEWAY_PORT=port,
        DOCKER_HOST=f"unix://{folder}/no-docker.sock",
        LAMBDA_EXECUTOR="local",
        IOT_MTLS_ENABLED="0",
        SFTP_ENABLED="0",
        AUTH="true",
        LAMBDA_ACCOUNT_CONCURRENCY=1000,
        TMPDIR=folder,
        STATE_DIR=folder / "state",
        S3_DATA_DIR=folder / "s3",
    )
    with (folder / "ministack.log").open("w") as log:
        command = [tool("ministack", "ministack")]
        server = subprocess.Popen(
            command, env=environment, stdout=log, stderr=log, start_new_session=True
        )
    try:
        url = f"http://127.0.0.1:{port}"
        eventually(lambda: _answers(url))
        yield url
    finally:
        # Its group holds the functions' processes too.
        os.killpg(server.pid, signal.SIGKILL)
        server.wait()
