"""Proofscan installed outside its checkout, from a wheel and from a git URL."""

import json
import re
import shutil
import sys

import httpx
import pytest

from proofscan.local.shop import running_shop
from tests.deployment.tools import ROOT, run
from tests.local.processes import PROOFSCAN, logged_in, served
from tests.support.programs import require_program
from tests.support.scans import start
from tests.support.service import wait_for_scan

pytestmark = pytest.mark.timeout(1200)

UV = PROOFSCAN.with_name("uv")
FOLDERS = ("layers", "functions", "statemachines")
FILES = ("pyproject.toml", "README.md", "template.yaml")


def from_a_wheel(folder):
    run(UV, "build", "--wheel", "--no-build-isolation", "--python", sys.executable, "-o", folder)
    (wheel,) = folder.glob("*.whl")
    return wheel.as_uri()


def from_a_git_url(folder):
    """A repository of the files as they are now, committed or not."""
    git = [require_program("git", "install git"), "-c", "commit.gpgsign=false"]
    for name in FOLDERS:
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in FILES:
        shutil.copy(ROOT / name, folder)
    author = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    for step in (["init"], ["add", "."], [*author, "commit", "--no-verify", "-m", "Snapshot"]):
        run(*git, *step, cwd=folder)
    return f"git+{folder.as_uri()}"


@pytest.mark.parametrize("publish", [from_a_wheel, from_a_git_url])
def test_the_base_install_scans_and_the_local_extra_serves(publish, tmp_path):
    source, environment = publish(tmp_path / "source"), tmp_path / "environment"
    python, command = environment / "bin/python", environment / "bin/proofscan"
    install = [UV, "pip", "install", "--python", python, "-c", ROOT / "requirements/dev.txt"]
    run(UV, "venv", "--python", sys.executable, environment, cwd=tmp_path)

    run(*install, f"proofscan @ {source}", cwd=tmp_path)

    listed = run(UV, "pip", "list", "--python", python, "--format=json", cwd=tmp_path).stdout
    assert not {"moto", "boto3", "fastapi"} & {package["name"] for package in json.loads(listed)}
    assert "needs the local extra" in run(command, "serve", cwd=tmp_path, expect=2).stderr
    with running_shop() as shop:
        options = ["--depth=quick", "--format=json", "--rate=0"]
        report = json.loads(run(command, "scan", shop.url, *options, cwd=tmp_path, expect=1).stdout)
        assert {79, 89} <= {finding["cwe"] for finding in report["findings"]}

        run(*install, f"proofscan[local] @ {source}", cwd=tmp_path)

        with served(tmp_path, command) as service, logged_in(service.url, service.output()) as user:
            assert wait_for_scan(user, start(user, shop.url))["status"] == "completed"
            assert_page_and_its_assets_load(f"{service.url}/api/docs")
            assert_page_and_its_assets_load(f"{service.url}/login")


def assert_page_and_its_assets_load(url):
    page = httpx.get(url, timeout=60).raise_for_status()
    assets = re.findall(r'(?:src|href)="(/[^"]+\.(?:js|css)[^"]*)"', page.text)
    assert assets
    for asset in assets:
        httpx.get(page.url.join(asset), timeout=60).raise_for_status()
