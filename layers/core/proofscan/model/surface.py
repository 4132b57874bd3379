"""What one look at a host shows."""

from enum import StrEnum

from pydantic import BaseModel, Field

from proofscan.model.clock import Timestamp
from proofscan.model.finding import Finding


class Presence(StrEnum):
    PRESENT = "present"
    ABSENT = "absent"
    # The look-up failed, which says nothing about the host.
    UNKNOWN = "unknown"


class RouteKind(StrEnum):
    PAGE = "page"
    API_DOCUMENT = "api_document"
    ADMIN = "admin"
    DEBUG = "debug"


class Route(BaseModel):
    route: str
    url: str
    kind: RouteKind = RouteKind.PAGE


class Certificate(BaseModel):
    sha256: str
    subject: str
    issuer: str
    names: list[str]
    expires_at: Timestamp


class Service(BaseModel):
    """A port that answers HTTP."""

    origin: str
    port: int
    certificate: Certificate | None = None
    technologies: list[str] = []
    security_headers: list[str] = Field([], description="Those that the front page sends.")


class ServiceSighting(Service):
    front_page_status: int
    routes: list[Route] = []
    # Known routes that were asked for and are not there.
    missing_routes: list[str] = []
    # False if the crawl met an error or its limit, so that it may have missed routes.
    crawled_whole: bool = True
    findings: list[Finding] = []
    clean: set[str] = set()


class Host(BaseModel):
    host: str
    addresses: list[str] = []
    cname: str | None = None
    dangling: bool = Field(False, description="Its CNAME leads to a name that does not exist.")
    not_probed: str | None = Field(None, description="Why it is listed but not contacted.")


class HostSighting(Host):
    presence: Presence
    # Its answer is the one that a wildcard record gives any name.
    wildcard: bool = False
    services: list[ServiceSighting] = []
    names_in_certificates: set[str] = set()
    names_in_links: set[str] = set()
