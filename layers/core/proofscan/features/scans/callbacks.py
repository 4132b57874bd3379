"""Callback URLs: a target that calls one proves that it fetches what it is told to."""

import asyncio
import re
from contextlib import suppress

from boto3.dynamodb.conditions import Attr
from pydantic import ConfigDict

from proofscan.aws.items import Key, Record
from proofscan.aws.parameters import public_url
from proofscan.aws.tables import events_table
from proofscan.aws.writes import ConditionFailedError, index_fields
from proofscan.features.scans.models import Scan

_WORD = re.compile(r"[a-z0-9]{8,32}")
# The caller is anyone, so what a scan's record can hold is bounded.
_MOST_CALLS = 2000


class _Calls(Record):
    """One attribute for each token that was called."""

    model_config = ConfigDict(extra="allow")
    calls: int = 0


def _key(callback_key: str) -> Key:
    return Key(f"CALLBACK#{callback_key}", "calls")


def open_callbacks(scan: Scan, callback_key: str) -> None:
    fields = index_fields(expires_at=scan.deadline)
    events_table().count(_key(callback_key), {"calls": 0}, **fields).run()


def record_call(callback_key: str, token: str) -> None:
    """Stores nothing of the call but that it came."""
    if _WORD.fullmatch(callback_key) and _WORD.fullmatch(token):
        with suppress(ConditionFailedError):
            events_table().update(
                _key(callback_key),
                assign={f"token_{token}": True},
                add={"calls": 1},
                condition=Attr("calls").lt(_MOST_CALLS),
            ).run()


class ScanCallbacks:
    def __init__(self, callback_key: str) -> None:
        self._callback_key = callback_key
        self._base = f"{public_url()}/api/v1/callbacks/{callback_key}"

    def url_for(self, token: str) -> str:
        return f"{self._base}/{token}"

    async def was_called(self, token: str) -> bool:
        calls = await asyncio.to_thread(events_table().get, _key(self._callback_key), _Calls)
        return calls is not None and hasattr(calls, f"token_{token}")
