"""Replacing the secret that signs tokens."""

import secrets
from datetime import timedelta

from proofscan.aws import clients, parameters
from proofscan.aws.items import Key, Record
from proofscan.aws.tables import auth_table
from proofscan.features.identity.sessions import LONGEST_TOKEN_LIFETIME
from proofscan.model.clock import Timestamp, now, stamp
from proofscan.model.errors import ConflictError
from proofscan.model.settings import settings

_LAST_ROTATION = Key("SIGNING_SECRET", "ROTATION")


class _Rotation(Record):
    old_tokens_last_until: Timestamp


def rotate_signing_secret(*, end_sessions: bool = False) -> None:
    """Tokens signed with the secret before still verify, unless `end_sessions` drops it too."""
    last = auth_table().get(_LAST_ROTATION, _Rotation)
    if last and now() < last.old_tokens_last_until and not end_sessions:
        raise ConflictError(
            "Tokens from before the last rotation are in use until "
            f"{stamp(last.old_tokens_last_until)}; wait, or add --end-sessions to log everyone out"
        )
    for _ in range(2 if end_sessions else 1):
        clients.secrets_manager().put_secret_value(
            SecretId=settings().signing_secret_id, SecretString=secrets.token_hex(32)
        )
    # An instance goes on signing with the old secret for as long as it has it cached.
    overlap = LONGEST_TOKEN_LIFETIME + timedelta(seconds=parameters.CACHE_SECONDS)
    until = now() if end_sessions else now() + overlap
    auth_table().put(_LAST_ROTATION, _Rotation(old_tokens_last_until=until)).run()
