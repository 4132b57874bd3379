"""Other settings for the length of a test."""

from contextlib import contextmanager

import pytest

from proofscan.model.settings import settings


@contextmanager
def changed_settings(**values):
    """Change `PROOFSCAN_*` settings of this process, and so of the `service` fixture."""
    try:
        with pytest.MonkeyPatch.context() as patch:
            for name, value in values.items():
                patch.setenv(f"PROOFSCAN_{name.upper()}", str(value))
            settings.cache_clear()
            yield
    finally:
        settings.cache_clear()
