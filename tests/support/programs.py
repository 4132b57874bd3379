import os
import shutil

import pytest


def require_program(name, how_to_get_it, path=None):
    """The program's path. Without it the test skips, or fails under CI."""
    if found := shutil.which(name, path=path):
        return found
    message = f"needs {name}: {how_to_get_it}"
    if os.environ.get("CI") == "true":
        pytest.fail(message)
    pytest.skip(message)
