import pytest

from proofscan.engine import catalog
from proofscan.model.finding import CheckInfo


@pytest.fixture
def only_check(monkeypatch):
    """A decorator that makes the function the one check in the catalog."""

    def declare(kind, **options):
        info = CheckInfo(
            id="trial",
            title="Trial",
            cwe=20,
            severity="high",
            depth="quick",
            description="d",
            remediation="r",
        )

        def register(function):
            check = kind(info, **options)(function)
            monkeypatch.setattr(catalog, "all_checks", lambda: (check,))
            return check

        return register

    return declare
