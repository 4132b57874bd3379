"""The daily scan quota: one counter per organization and UTC day."""

from datetime import UTC, datetime, time, timedelta

from boto3.dynamodb.conditions import Attr
from pydantic import BaseModel

from proofscan.aws.items import Key, Record
from proofscan.aws.tables import main_table
from proofscan.aws.writes import ABSENT, Write
from proofscan.features.identity.organizations import Organization
from proofscan.features.identity.plans import daily_quota
from proofscan.model.clock import Timestamp, now
from proofscan.model.errors import RateLimitedError


class Usage(BaseModel):
    used: int
    limit: int
    remaining: int
    resets_at: Timestamp


class _Counter(Record):
    used: int = 0


def _key(org_id: int, moment: datetime) -> Key:
    return Key(f"ORG#{org_id}#QUOTA", moment.date().isoformat())


def _next_midnight(moment: datetime) -> datetime:
    return datetime.combine(moment.date() + timedelta(days=1), time(), UTC)


def usage(org: Organization) -> Usage:
    moment, limit = now(), daily_quota(org.plan)
    used = (main_table().get(_key(org.id, moment), _Counter) or _Counter()).used
    return Usage(
        used=used, limit=limit, remaining=max(0, limit - used), resets_at=_next_midnight(moment)
    )


def charge_write(org: Organization, moment: datetime) -> Write:
    limit = daily_quota(org.plan)
    under_limit = Attr("used").lt(limit)
    return main_table().count(
        _key(org.id, moment), {"used": 1}, condition=ABSENT | under_limit if limit else under_limit
    )


def refund_write(org_id: int, charged_at: datetime) -> Write:
    return main_table().count(_key(org_id, charged_at), {"used": -1})


def quota_spent(org: Organization) -> RateLimitedError:
    moment = now()
    return RateLimitedError(
        f"The {org.plan} plan's scan quota ({daily_quota(org.plan)} a day) is used up; "
        "it resets at midnight UTC",
        retry_after=int((_next_midnight(moment) - moment).total_seconds()) + 1,
        code="quota_exceeded",
    )
