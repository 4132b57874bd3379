"""What a monitor keeps in S3: a run's progress, and what the next run must remember."""

import gzip
from enum import StrEnum
from typing import TypeVar

from proofscan.aws.items import Record
from proofscan.aws.objects import discard_object, get_object, put_object
from proofscan.features.asm.models import Run
from proofscan.model.surface import HostSighting

R = TypeVar("R", bound=Record)


class NameSource(StrEnum):
    INVENTORY = "inventory"
    USUAL_NAMES = "usual names"
    DNS_RECORDS = "DNS records"
    CERTIFICATE_LOGS = "certificate transparency"
    CERTIFICATES = "certificates"
    LINKS = "links"


class Memory(Record):
    # A host is not new just because its look-up, or the source that names it, has begun to work.
    unresolved: set[str] = set()
    sources_heard: set[NameSource] = {
        NameSource.INVENTORY,
        NameSource.USUAL_NAMES,
        NameSource.CERTIFICATES,
        NameSource.LINKS,
    }
    # Names that were looked up and found absent.
    absent: set[str] = set()
    wildcard_answers: dict[str, list[str]] = {}


class Progress(Record):
    before: Memory
    sources_heard: set[NameSource] = set()
    names: dict[str, set[NameSource]] = {}
    sightings: dict[str, HostSighting] = {}
    notes: list[str] = []

    @property
    def waiting(self) -> list[str]:
        return [name for name in self.names if name not in self.sightings]


def _memory_key(org_id: int, monitor_id: str) -> str:
    return f"surface/{org_id}/{monitor_id}/memory.json.gz"


def _progress_key(run: Run) -> str:
    # The bucket expires this prefix, for the progress that a crash leaves behind.
    return f"surface/runs/{run.org_id}/{run.monitor_id}/{run.id}.json.gz"


def _load(key: str, model: type[R]) -> R | None:
    packed = get_object(key)
    return model.model_validate_json(gzip.decompress(packed)) if packed else None


def _save(key: str, record: Record) -> None:
    put_object(key, gzip.compress(record.model_dump_json().encode(), 1))


def load_memory(run: Run) -> Memory:
    return _load(_memory_key(run.org_id, run.monitor_id), Memory) or Memory()


def save_memory(run: Run, memory: Memory) -> None:
    _save(_memory_key(run.org_id, run.monitor_id), memory)


def discard_memory(org_id: int, monitor_id: str) -> None:
    discard_object(_memory_key(org_id, monitor_id))


def load_progress(run: Run) -> Progress | None:
    return _load(_progress_key(run), Progress)


def save_progress(run: Run, progress: Progress) -> None:
    _save(_progress_key(run), progress)


def discard_progress(run: Run) -> None:
    discard_object(_progress_key(run))
