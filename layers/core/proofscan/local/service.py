"""The whole service in one process, on a data folder."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from proofscan.local.cloud.account import Account, open_account
from proofscan.local.definition import stack
from proofscan.local.environment import local_environment
from proofscan.local.event_sources import EventSources
from proofscan.local.folder import DataFolder
from proofscan.local.functions import Functions
from proofscan.local.gateway import Gateway
from proofscan.local.listening import listen, serving, url_of
from proofscan.model.errors import ConflictError

_EXPIRY_SECONDS = 3600


@dataclass(frozen=True)
class LocalService:
    url: str
    folder: DataFolder
    account: Account
    functions: Functions
    event_sources: EventSources

    def warm_up(self) -> None:
        """Loads now what the first scan would otherwise wait for."""
        for name in stack().functions():
            self.functions.load(name)
        self.account.executions.warm_up()


@contextmanager
def service_on(folder: DataFolder, port: int) -> Iterator[LocalService]:
    """The caller holds the folder's lock."""
    with ExitStack() as opened:
        listener = opened.enter_context(listen(port))
        account = opened.enter_context(open_account(folder, url_of(listener)))
        opened.enter_context(local_environment(account.endpoint))
        functions = Functions(stack().functions(), account.interceptors)
        sources = EventSources(stack(), account.queues, functions)
        opened.callback(account.executions.halt)
        opened.callback(sources.stop)
        account.executions.run_with(functions.invoke, sources.execution_ended)
        sources.start()
        sources.repeat(_EXPIRY_SECONDS, account.expire)
        opened.enter_context(serving(Gateway(stack().routes(), functions), listener))
        opened.enter_context(folder.publishing(account.endpoint))
        yield LocalService(url_of(listener), folder, account, functions, sources)


@contextmanager
def running_service(data_dir: Path, port: int = 0) -> Iterator[LocalService]:
    """One at a time in a process, since settings and AWS clients belong to the process."""
    folder = DataFolder(data_dir)
    with folder.claim() as other:
        if other:
            raise ConflictError(f"{folder.path} is already being served at {other.public_url}")
        with service_on(folder, port) as service:
            yield service
