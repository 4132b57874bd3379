"""The data folder: its files, and the lock that gives it one owner at a time."""

import os
import secrets
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pydantic import BaseModel, Field

from proofscan.model.errors import ConflictError, InvalidInputError

DEFAULT_DATA_DIR = Path(".proofscan")
DEFAULT_PORT = 8000

_WAIT_SECONDS = 60


def write_privately(path: Path, text: str) -> None:
    """Replaces the file in one step, readable by its owner alone, and on disk when this returns."""
    draft = path.with_suffix(".new")
    with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "w") as file:
        file.write(text)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)


class Endpoint(BaseModel):
    """How to reach a running service. The key is new at every start."""

    url: str
    service_url: str
    secret: str = Field(repr=False)

    @classmethod
    def fresh(cls, url: str, service_url: str) -> "Endpoint":
        return cls(url=url, service_url=service_url, secret=secrets.token_hex(32))


class DataFolder:
    def __init__(self, path: Path) -> None:
        self.path = path.expanduser().resolve()
        self.database = self.path / "data.sqlite"
        self.keys = self.path / "keys.json"
        self.log = self.path / "service.log"
        self._endpoint = self.path / "endpoint.json"

    @contextmanager
    def claim(self) -> Iterator[Endpoint | None]:
        """Holds the lock and gives None, or gives the endpoint of the service that holds it."""
        try:
            self._create()
            lock = os.open(self.path / "lock", os.O_RDWR | os.O_CREAT, 0o600)
        except OSError as error:
            reason = "it is not a folder" if self.path.is_file() else error.strerror
            raise InvalidInputError("--data-dir", f"cannot use {self.path}: {reason}") from None
        try:
            yield self._lock_or_find_service(lock)
        finally:
            os.close(lock)

    @contextmanager
    def publishing(self, endpoint: Endpoint) -> Iterator[None]:
        write_privately(self._endpoint, endpoint.model_dump_json())
        try:
            yield
        finally:
            self._endpoint.unlink(missing_ok=True)

    def require_keys_for_data(self) -> None:
        if self.database.exists() and not self.keys.exists():
            raise InvalidInputError(
                "--data-dir",
                f"{self.keys} is missing, and the stored secrets cannot be read without it",
            )

    def _create(self) -> None:
        new = not self.path.exists()
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        if new:
            # The default folder lies in whatever project the user stands in, and holds keys.
            (self.path / ".gitignore").write_text("*\n")

    def _lock_or_find_service(self, lock: int) -> Endpoint | None:
        # `proofscan scan` imports this module too, and runs on Windows.
        if sys.platform == "win32":
            raise InvalidInputError("--data-dir", "the local service needs Linux, macOS or WSL")
        import fcntl

        deadline = time.monotonic() + _WAIT_SECONDS
        while time.monotonic() < deadline:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                try:
                    return Endpoint.model_validate_json(self._endpoint.read_bytes())
                except FileNotFoundError:
                    # The holder is an admin command, or a service that is starting or stopping.
                    time.sleep(0.1)
            else:
                # A killed service leaves its file behind.
                self._endpoint.unlink(missing_ok=True)
                return None
        raise ConflictError(f"{self.path} is in use by another Proofscan command")
