"""What each plan includes."""

from enum import StrEnum

from proofscan.features.identity.organizations import Organization
from proofscan.model.errors import ForbiddenError
from proofscan.model.settings import settings
from proofscan.model.vocabulary import Plan


class Feature(StrEnum):
    CI_GATE = "ci_gate"
    API_SCANS = "api_scans"
    TRIGGERS = "triggers"
    SCHEDULES = "schedules"
    MONITORING = "monitoring"
    COMPLIANCE = "compliance"
    SSO = "sso"


_GATES = {
    Feature.CI_GATE: (Plan.PRO, "the CI Gate"),
    Feature.API_SCANS: (Plan.PRO, "API scans"),
    Feature.TRIGGERS: (Plan.PRO, "triggers"),
    Feature.SCHEDULES: (Plan.PRO, "schedules"),
    Feature.MONITORING: (Plan.PRO, "monitoring"),
    Feature.COMPLIANCE: (Plan.PRO, "compliance"),
    Feature.SSO: (Plan.ENTERPRISE, "single sign-on"),
}


def lowest_plan(feature: Feature) -> Plan:
    return _GATES[feature][0]


def allows(plan: Plan, feature: Feature) -> bool:
    return plan.rank >= lowest_plan(feature).rank


def features_of(plan: Plan) -> list[Feature]:
    return [feature for feature in Feature if allows(plan, feature)]


def require_feature(org: Organization, feature: Feature) -> None:
    if not allows(org.plan, feature):
        needed, name = _GATES[feature]
        raise ForbiddenError(
            f"The {org.plan} plan does not include {name}; the {needed} plan does",
            code="plan_required",
        )


def daily_quota(plan: Plan) -> int:
    return {
        Plan.FREE: settings().quota_free,
        Plan.PRO: settings().quota_pro,
        Plan.ENTERPRISE: settings().quota_enterprise,
    }[plan]
