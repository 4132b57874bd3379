"""The same checks against applications in PHP and Node."""

import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import httpx

from tests.injection.sites import PARAMETER_CHECKS, assert_found
from tests.support.programs import require_program
from tests.support.scanning import scan
from tests.support.servers import closed_port

APPS = Path(__file__).with_name("apps")


@contextmanager
def running(command, port, folder):
    url = f"http://127.0.0.1:{port}"
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, cwd=folder, **quiet) as server:
        try:
            while not answers(url):
                assert server.poll() is None
                time.sleep(0.05)
            yield url
        finally:
            server.terminate()


def answers(url):
    try:
        return httpx.get(url, timeout=60).is_success
    except httpx.ConnectError:
        return False


def test_php(tmp_path):
    (tmp_path / "terms.txt").write_text("Be kind.")
    php, port = require_program("php", "install php-cli"), closed_port()
    command = [php, "-d", "display_errors=1", "-S", f"127.0.0.1:{port}", APPS / "app.php"]
    with running(command, port, tmp_path) as url:
        result = scan(url, checks=PARAMETER_CHECKS, concurrency=1)
    expected = {
        "/sum": "code_injection",
        "/greet": "code_injection",
        "/lookup": "command_injection",
        "/include": "path_traversal",
        "/input": "reflected_xss",
        "/leave": "open_redirect",
    }
    assert_found(result, {(check, route, "q") for route, check in expected.items()})


def test_node(tmp_path):
    (tmp_path / "terms.txt").write_text("Be kind.")
    node, port = require_program("node", "install nodejs"), closed_port()
    with running([node, APPS / "app.js", str(port)], port, tmp_path) as url:
        result = scan(url, checks=PARAMETER_CHECKS, concurrency=1)
    expected = {
        "/sum": "code_injection",
        "/greet": "code_injection",
        "/literal": "template_injection",
        "/lookup": "command_injection",
        "/read": "path_traversal",
    }
    assert_found(result, {(check, route, "q") for route, check in expected.items()})
