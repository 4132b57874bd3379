from typing import Annotated

from fastapi import APIRouter, Query

from proofscan.features.dashboard.summary import Summary, summary
from proofscan.features.dashboard.trends import TrendDay, trends
from proofscan.features.identity.access import requires
from proofscan.features.identity.caller import Caller, KeyScope
from proofscan.model.paging import Page
from proofscan.model.vocabulary import Role

router = APIRouter(prefix="/dashboard", tags=["dashboard"])

Reader = Annotated[Caller, requires(Role.VIEWER, scopes=(KeyScope.REPORTS_READ,))]
Days = Annotated[int, Query(ge=1, le=366, description="UTC days, ending with today.")]


@router.get("/summary", name="get_dashboard_summary")
def dashboard_summary(caller: Reader, days: Days = 30) -> Summary:
    """Open findings, risk, time to fix, gate pass rate, riskiest projects, scans and quota."""
    return summary(caller.org, days)


@router.get("/trends", name="list_dashboard_trends")
def dashboard_trends(caller: Reader, days: Days = 30) -> Page[TrendDay]:
    """The figures at the end of each day, the oldest first, in one page."""
    return Page(items=trends(caller.org_id, days))
