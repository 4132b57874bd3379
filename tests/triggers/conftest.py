from datetime import UTC, datetime

import pytest
import time_machine

from tests.triggers.receivers import receiving
from tests.triggers.workbench import Workbench


@pytest.fixture
def receiver():
    with receiving() as receiver:
        yield receiver


@pytest.fixture
def bench(service, tenant):
    """The clock stands still and the workers run only when the test says so."""
    with (
        service.paused(),
        time_machine.travel(datetime.now(UTC), tick=False) as clock,
        pytest.MonkeyPatch.context() as patch,
    ):
        yield Workbench(tenant, clock, patch)
