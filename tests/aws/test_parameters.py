from types import SimpleNamespace

import pytest
from botocore.exceptions import ReadTimeoutError

from proofscan.aws import parameters
from proofscan.model.errors import UnavailableError
from proofscan.model.settings import Settings


class Store:
    """Stands in for the SSM and Secrets Manager clients, and can go down."""

    def __init__(self):
        self.up = False

    def get_parameter(self, **_):
        return {"Parameter": {"Value": self._answer()}}

    def get_secret_value(self, **_):
        return {"SecretString": self._answer()}

    def _answer(self):
        if not self.up:
            raise ReadTimeoutError(endpoint_url="injected")
        return "https://scans.example.com/"


@pytest.fixture
def store(monkeypatch):
    store = Store()
    clients = SimpleNamespace(client=lambda _: store, secrets_manager=lambda: store)
    monkeypatch.setattr(parameters, "clients", clients)
    monkeypatch.setattr(parameters, "settings", lambda: Settings(public_url_parameter="/url"))
    monkeypatch.setattr(parameters, "CACHE_SECONDS", 0)
    return store


def test_the_public_url_outlasts_an_outage_once_it_is_known(store):
    with pytest.raises(UnavailableError):
        parameters.public_url()
    for store.up in (True, False):
        assert parameters.public_url() == "https://scans.example.com"


@pytest.mark.usefixtures("store")
def test_a_secret_that_cannot_be_read_is_an_outage_and_no_crash():
    with pytest.raises(UnavailableError):
        parameters.secret("signing")
