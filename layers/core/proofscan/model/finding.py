"""Findings, their proofs, and the chains that join them."""

from collections.abc import Iterable
from functools import lru_cache
from typing import Annotated, Literal

from pydantic import BaseModel, Field, StringConstraints

from proofscan.model.ids import digest
from proofscan.model.vocabulary import Confidence, Depth, FindingState, Severity

Fingerprint = Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{32}$")]
MOST_FORMER_FINGERPRINTS = 100
OPERATION = "Its name in the API's description; for GraphQL, `Type.field`."
# With the rest of a finding, twenty must fit in a transaction.
LARGEST_SCREENSHOT = 64_000


class CheckInfo(BaseModel):
    """A check's entry in the catalog."""

    id: str
    title: str
    cwe: int
    severity: Severity
    depth: Depth = Field(description="The shallowest depth at which it runs.")
    description: str
    remediation: str
    needs: tuple[str, ...] = Field((), description="What an attacker must have to use the flaw.")
    grants: tuple[str, ...] = Field((), description="What the flaw gives an attacker.")


class Exchange(BaseModel):
    """One request and its answer as HTTP text, redacted and cut to the part that matters."""

    request: str
    response: str
    status: int
    elapsed_ms: int
    user: Literal["first", "second"] | None = Field(None, description="In a scan with two users.")


class BrowserProof(BaseModel):
    """What was seen in a browser."""

    source: str = Field(description="Where the value came from.")
    sink: str = Field(description="What the page passed it to.")
    steps: list[str]
    screenshot: str | None = Field(
        None,
        max_length=LARGEST_SCREENSHOT,
        pattern=r"^[A-Za-z0-9+/]*={0,2}$",
        description="A JPEG in base64, with secrets masked.",
    )


class Proof(BaseModel):
    summary: str
    control: Exchange | None = Field(None, description="Absent when the flaw is simply observed.")
    probe: Exchange | None = None
    evidence: str | None = Field(None, description="The text in the probe's answer that proves it.")
    curl: str
    curl_needs: str | None = Field(None, description="What to put into `curl` before running it.")
    browser: BrowserProof | None = None


class FindingSummary(BaseModel):
    """A finding without its exchanges."""

    id: str
    fingerprint: str
    check_id: str
    title: str
    severity: Severity
    confidence: Confidence
    cwe: int
    url: str
    method: str
    route: str = Field(description="The path with its ids replaced, as in `/orders/{id}`.")
    operation: str | None = Field(None, description=OPERATION)
    parameter: str | None = None
    location: str | None = Field(None, description="Where the parameter is: query, json, cookie...")
    state: FindingState = FindingState.OPEN
    new: bool = Field(True, description="Not in the project's baseline when the scan ended.")
    regressed: bool = False
    former_fingerprints: list[str] = Field(
        [], description="What it was or could have been called while its route had another name."
    )

    @property
    def request_name(self) -> str:
        return request_name(self.method, self.route, self.operation)

    @property
    def confirmed(self) -> bool:
        return self.confidence is Confidence.CONFIRMED


class Finding(FindingSummary):
    description: str
    proof: Proof
    remediation: str

    def summary(self) -> FindingSummary:
        return FindingSummary(**self.model_dump(include=set(FindingSummary.model_fields)))


class ChainStep(BaseModel):
    finding_id: str
    title: str
    description: str


class AttackChain(BaseModel):
    id: str
    title: str
    severity: Severity
    impact: str
    steps: list[ChainStep]
    finding_ids: list[str]
    basis: str = "Inferred from confirmed findings; the chain was not carried out."


class Totals(BaseModel):
    """Findings by severity."""

    critical: int = 0
    high: int = 0
    medium: int = 0
    low: int = 0
    info: int = 0

    @classmethod
    def of(cls, findings: Iterable[FindingSummary]) -> "Totals":
        severities = [finding.severity for finding in findings]
        return cls(**{severity.value: severities.count(severity) for severity in Severity})


@lru_cache(maxsize=4096)
def fingerprint_of(
    check_id: str, method: str, route: str, parameter: str | None, field: str | None = None
) -> str:
    """What makes a flaw the same flaw on another host, with other ids and probe values.

    `field` is the operation, for GraphQL alone.
    """
    return digest(check_id, method.upper(), route, parameter, *filter(None, [field]))


def request_name(method: str, route: str, operation: str | None) -> str:
    return f"{method} {route} ({operation})" if operation else f"{method} {route}"


def finding_id_prefix(namespace: str) -> str:
    """Shared by the findings of a namespace, which in the service is an organization's project."""
    return f"fnd_{digest(namespace)[:14]}"


def finding_id(namespace: str, fingerprint: str) -> str:
    return finding_id_prefix(namespace) + fingerprint[:16]


def worst_first(finding: FindingSummary) -> tuple[int, bool, str, str, str]:
    """The sort key of every list of findings."""
    return (
        -finding.severity.rank,
        not finding.confirmed,
        finding.check_id,
        finding.route,
        finding.fingerprint,
    )
