"""Reads the mapping from weaknesses to controls, which lies beside the catalog of checks."""

import re
import tomllib
from functools import cache
from importlib.resources import files

from pydantic import BaseModel

from proofscan.model.errors import InvalidInputError

TESTING = "testing"
DISCLAIMER = (
    "The mapping from findings to controls is Proofscan's own judgement, not an official one. "
    "A finding shows a gap, but its absence does not prove a control: a scan sees only what it "
    "reaches from outside, and staging may differ from production. This is evidence for an "
    "assessment, and is neither a certification nor a penetration test."
)


class Control(BaseModel, frozen=True, extra="forbid"):
    id: str
    title: str
    kinds: frozenset[str] = frozenset()
    unseen: str | None = None
    partly: bool = False

    def concerns(self, check_id: str, cwe: int) -> bool:
        tags = _tags_of(check_id, cwe)
        return self.id in tags or not self.kinds.isdisjoint(tags)


class Framework(BaseModel, frozen=True, extra="forbid"):
    id: str
    name: str
    note: str
    controls: tuple[Control, ...]


class ComplianceMapping(BaseModel, frozen=True, extra="forbid"):
    weaknesses: dict[int, frozenset[str]]
    checks: dict[str, frozenset[str]]
    frameworks: tuple[Framework, ...]


@cache
def mapping() -> ComplianceMapping:
    text = (files("proofscan") / "engine/compliance.toml").read_text(encoding="utf-8")
    return ComplianceMapping.model_validate(tomllib.loads(text))


@cache
def _tags_of(check_id: str, cwe: int) -> frozenset[str]:
    return mapping().weaknesses.get(cwe, frozenset()) | mapping().checks.get(check_id, frozenset())


def frameworks(chosen: str | None = None) -> list[Framework]:
    """All of them, or those whose id starts so: `pci`, `PCI_DSS` and `owasp` all choose some."""
    every = mapping().frameworks
    matching = [each for each in every if _bare(each.id).startswith(_bare(chosen or ""))]
    if not matching or (chosen and not _bare(chosen)):
        known = ", ".join(each.id for each in every)
        raise InvalidInputError("framework", f"must be one of {known}")
    return matching


def _bare(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())
