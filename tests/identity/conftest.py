import pytest

from tests.identity.forging_provider import forging_provider
from tests.support.people import visitor


@pytest.fixture
def client(service):
    """Anonymous, with a cookie jar."""
    with visitor(service.url) as anonymous:
        yield anonymous


@pytest.fixture
def provider():
    with forging_provider() as running:
        yield running
