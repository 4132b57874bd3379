"""An operator's way into a data folder."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from proofscan.local.environment import local_environment
from proofscan.local.folder import DEFAULT_PORT, DataFolder


@contextmanager
def local_stores(data_dir: Path) -> Iterator[None]:
    """Inside, store functions act on that folder, through its service if one is running."""
    folder = DataFolder(data_dir)
    with folder.claim() as endpoint, ExitStack() as opened:
        if endpoint is None:
            from proofscan.local.cloud.account import open_account

            account = open_account(folder, f"http://127.0.0.1:{DEFAULT_PORT}")
            endpoint = opened.enter_context(account).endpoint
        with local_environment(endpoint):
            yield
