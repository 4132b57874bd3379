"""`proofscan serve` as a process of its own, so that it can be killed."""

import re
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import httpx

from tests.deployment.tools import isolated
from tests.support.service import api_client, eventually

PROOFSCAN = Path(sys.executable).with_name("proofscan")


class Served:
    def __init__(self, process, output):
        self.process = process
        self._output = output
        eventually(lambda: "Ctrl-C" in self.output() or process.poll() is not None, timeout=180)
        assert process.poll() is None, self.output()
        self.url = printed(self.output(), "Console")
        httpx.get(f"{self.url}/health", timeout=180).raise_for_status()

    def output(self):
        return self._output.read_text()


def printed(output, label):
    return re.search(rf"{label}: +(\S+)", output)[1]


@contextmanager
def served(folder, command=PROOFSCAN, **variables):
    """Runs in `folder`, on the default data folder there. Killed at the end if it still runs."""
    output = folder / "serve.txt"
    with output.open("w") as file:
        process = subprocess.Popen(
            [command, "serve", "--port", "0"],
            cwd=folder,
            env=isolated(**variables),
            stdout=file,
            stderr=file,
        )
    try:
        yield Served(process, output)
    finally:
        process.kill()
        process.wait()


@contextmanager
def logged_in(url, output):
    """A client of the user whose e-mail address and password a command printed."""
    login = {"email": printed(output, "Email"), "password": printed(output, "Password")}
    with api_client(url) as client:
        token = client.post("/auth/login", json=login).raise_for_status().json()["token"]
        client.headers["Authorization"] = f"Bearer {token}"
        yield client
