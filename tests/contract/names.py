"""The public names that the OpenAPI document does not hold."""

import re

import typer
import yaml

from proofscan.cli.main import app
from proofscan.engine.catalog import check_infos
from proofscan.local.definition import stack
from proofscan.model.settings import Settings
from tests.deployment.tools import ROOT


def _options(command, words):
    yield words
    for parameter in command.params:
        for spelling in (*parameter.opts, *parameter.secondary_opts):
            yield f"{words} {spelling}"
    for name, each in getattr(command, "commands", {}).items():
        yield from _options(each, f"{words} {name}")


def public_names():
    action = yaml.safe_load((ROOT / "action.yml").read_bytes())
    template = stack().template.document
    manual = "".join(page.read_text(encoding="utf-8") for page in ROOT.glob("docs/*.md"))
    settings = {f"PROOFSCAN_{name.upper()}" for name in Settings.model_fields}
    return {
        *_options(typer.main.get_command(app), "proofscan"),
        *(f"action {part} {name}" for part in ("inputs", "outputs") for name in action[part]),
        *(f"stack {part} {name}" for part in ("Parameters", "Outputs") for name in template[part]),
        *(f"setting {name}" for name in settings & set(re.findall(r"PROOFSCAN_\w+", manual))),
        *(f"check {check.id}" for check in check_infos()),
    }
