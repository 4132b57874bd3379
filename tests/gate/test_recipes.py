"""The action and the snippets of docs/ci.md, run as a pipeline would run them."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from proofscan.formats.kinds import ReportFormat
from proofscan.formats.render import render
from proofscan.local.shop import running_shop
from tests.support.programs import require_program
from tests.support.reports import report
from tests.support.scans import held_site

ROOT = Path(__file__).parents[2]
BIN = Path(sys.executable).parent


def snippet(heading):
    section = (ROOT / "docs/ci.md").read_text().partition(f"\n## {heading}\n")[2]
    return re.search(r"```\w+\n(.*?)```", section, re.S)[1]


@pytest.fixture
def pipeline(service, tenant, tmp_path):
    tenant.client.put("/triggers/ci-gate", json={"depth": "quick"}).raise_for_status()
    usual = {
        "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}",
        "PROOFSCAN_URL": service.url,
        "PROOFSCAN_API_KEY": tenant.key_client(["scans:run"]).headers["X-Service-Key"],
    }

    def run(script, **variables):
        command = ["bash", "-e", "-o", "pipefail", "-c", script]
        return subprocess.run(command, env=variables | usual, cwd=tmp_path).returncode

    return run


def test_actionlint_accepts_the_workflow_with_the_action(tmp_path):
    actionlint = require_program("actionlint", "conda-forge has it, as actionlint")
    action = yaml.safe_load((ROOT / "action.yml").read_text())
    shutil.copy(ROOT / "action.yml", tmp_path)
    workflows = tmp_path / ".github/workflows"
    workflows.mkdir(parents=True)
    (tmp_path / ".git").mkdir()
    usage = snippet("GitHub Actions").replace("your-org/proofscan@main", "./")
    (workflows / "usage.yml").write_text(usage)
    # actionlint reads steps only in workflows, so the action's own are put in one.
    inputs = {name: {"type": "string"} for name in action["inputs"]}
    job = {"runs-on": "ubuntu-latest", "steps": action["runs"]["steps"]}
    as_workflow = {"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"steps": job}}
    (workflows / "steps.yml").write_text(yaml.safe_dump(as_workflow))
    linted = subprocess.run([actionlint], cwd=tmp_path, capture_output=True, text=True)
    assert (linted.returncode, linted.stdout) == (0, "")


def test_the_actions_scan_step_fails_the_job_and_leaves_its_report(pipeline, tenant, tmp_path):
    step = yaml.safe_load((ROOT / "action.yml").read_text())["runs"]["steps"][-1]
    (tmp_path / "proofscan").symlink_to(BIN.parent)
    runner = {"RUNNER_TEMP": str(tmp_path), "GITHUB_OUTPUT": "outputs", "GITHUB_SHA": "4f1c9ab"}
    inputs = {"PROJECT": "team/shop", "NEW_ONLY": "true", "FORMAT": "sarif", "OUTPUT": "a b.sarif"}
    with running_shop() as shop:
        given = inputs | runner | {"TARGET": shop.url, "GITHUB_HEAD_REF": "$(exit 7)"}
        assert pipeline(step["run"], **dict.fromkeys(step["env"], "") | given) == 1
    assert (tmp_path / "outputs").read_text() == "exit-code=1\n"
    assert (tmp_path / "a b.sarif").exists()
    (scan,) = tenant.client.get("/security/scans").json()["items"]
    assert scan["labels"] == {"commit": "4f1c9ab", "branch": "$(exit 7)"}


def test_the_workflow_uploads_no_incomplete_scan_even_if_it_passed(pipeline, tmp_path):
    require_program("jq", "apt-get install jq")
    steps = yaml.safe_load(snippet("GitHub Actions"))["jobs"]["gate"]["steps"]
    [asking] = [step["run"] for step in steps if step.get("id") == "whole"]
    for reason in (None, "The target is unreachable."):
        passed = report(reason=reason, on_incomplete="pass")
        (tmp_path / "proofscan.sarif").write_bytes(render(passed, ReportFormat.SARIF))
        pipeline(asking, GITHUB_OUTPUT="outputs")
    assert (tmp_path / "outputs").read_text() == "yes=true\nyes=false\n"


def test_the_gitlab_job_writes_the_report_that_it_declares(pipeline, tmp_path):
    job = yaml.safe_load(snippet("GitLab CI"))["security-gate"]
    with held_site(released=True) as site:
        script = job["script"][-1].replace("https://staging.example.com", site.url)
        assert pipeline(script, CI_PROJECT_PATH="team/shop", CI_COMMIT_SHA="4f1c9ab") == 0
    assert (tmp_path / job["artifacts"]["reports"]["dast"]).exists()


def test_the_curl_recipe_exits_by_the_verdict(pipeline):
    for program in ("curl", "jq"):
        require_program(program, f"apt-get install {program}")
    with held_site(released=True) as site:
        assert pipeline(snippet("curl"), TARGET=site.url) == 0
    assert pipeline(snippet("curl"), TARGET=site.url) == 1
