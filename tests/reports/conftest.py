import pytest


@pytest.fixture(autouse=True)
def _scans_stored_by_hand_are_left_alone(service):
    with service.paused("schedule"):
        yield
