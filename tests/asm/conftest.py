import pytest

from proofscan.engine.surface import names
from tests.asm.estate import Estate


@pytest.fixture
def estate(tenant, monkeypatch):
    # Two of the usual names keep dozens of runs quick.
    monkeypatch.setattr(names, "_USUAL_LABELS", "www api")
    with Estate(tenant) as made:
        yield made
