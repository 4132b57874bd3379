import pytest

from tests.contract.names import public_names
from tests.contract.published import RELEASES


@pytest.mark.parametrize("release", sorted(RELEASES.iterdir()), ids=lambda path: path.name)
def test_no_released_option_parameter_setting_or_check_is_gone(release):
    released = set((release / "names.txt").read_text().splitlines())

    assert released
    assert released - public_names() == set()
