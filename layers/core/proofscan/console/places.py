"""The console's sections and tabs, and the role and plan that each one needs."""

from dataclasses import dataclass

from proofscan.features.identity.plans import Feature
from proofscan.model.vocabulary import Role


@dataclass(frozen=True)
class Place:
    """A tab, with every page below its path."""

    path: str
    title: str
    purpose: str
    feature: Feature | None = None
    role: Role = Role.VIEWER


@dataclass(frozen=True)
class Section:
    title: str
    icon: str
    places: tuple[Place, ...]


def _section(title: str, icon: str, *places: Place) -> Section:
    return Section(title, icon, places)


SECTIONS = (
    _section("Overview", "overview", Place("/", "Overview", "Proved risk across every project.")),
    _section(
        "Scans",
        "scan",
        Place("/scans", "Scans", "Every scan, whether a person, a pipeline or a rule started it."),
        Place("/scans/playbooks", "Playbooks", "Saved settings and logins, to run or schedule."),
    ),
    _section(
        "Findings",
        "finding",
        Place("/findings", "Findings", "One entry for each flaw in each project, with its proof."),
        Place("/findings/chains", "Attack chains", "What the unfixed findings add up to."),
    ),
    _section(
        "Reports",
        "report",
        Place("/reports", "Reports", "Export a scan, or see what changed between two."),
    ),
    _section(
        "Compliance",
        "compliance",
        Place(
            "/compliance",
            "Compliance",
            "What your scans show about each control of a framework.",
            Feature.COMPLIANCE,
        ),
    ),
    _section(
        "Attack surface",
        "globe",
        Place("/asm", "Monitors", "Watch a domain or an origin for changes.", Feature.MONITORING),
        Place(
            "/asm/inventory",
            "Inventory",
            "Every host, port and route that a monitor has seen.",
            Feature.MONITORING,
        ),
        Place("/asm/changes", "Changes", "What appeared, went or weakened.", Feature.MONITORING),
    ),
    _section(
        "Triggers",
        "bolt",
        Place("/triggers", "CI Gate", "Stop a build that has a proved flaw.", Feature.CI_GATE),
        Place(
            "/triggers/rules",
            "Rules",
            "Notify a team or start a playbook when something happens.",
            Feature.TRIGGERS,
        ),
        Place(
            "/triggers/webhooks",
            "Webhooks",
            "Signed calls to your own systems and to Slack.",
            Feature.TRIGGERS,
        ),
    ),
    _section(
        "Organization",
        "people",
        Place("/organization", "People", "Who has access, and with which role."),
        Place("/organization/targets", "Targets", "Prove that a system is yours to scan."),
        Place("/organization/keys", "API keys", "Credentials for pipelines.", role=Role.ADMIN),
        Place(
            "/organization/sso",
            "Single sign-on",
            "Log in through your own OpenID Connect provider.",
            Feature.SSO,
            Role.ADMIN,
        ),
        Place("/organization/usage", "Plan and usage", "What the plan includes, and what is used."),
        Place("/organization/audit", "Audit log", "Who changed what, and when.", role=Role.ADMIN),
        Place("/organization/account", "Your account", "How you log in."),
    ),
)


def locate(path: str) -> tuple[Section, Place]:
    """The place with the longest path that holds this one."""
    holding = (
        (section, place)
        for section in SECTIONS
        for place in section.places
        if f"{path}/".startswith(place.path.rstrip("/") + "/")
    )
    return max(holding, key=lambda found: len(found[1].path))
