"""Envelope encryption: AES-GCM under a fresh KMS data key, bound to an organization and purpose.

A sealed value is a format byte, the wrapped key's length (2 bytes), the wrapped key, a nonce and
the encrypted, compressed text. KMS finds its key from the wrapped one, so rotation loses nothing.
"""

import base64
import os
import struct
import zlib

from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from proofscan.aws import clients
from proofscan.model.settings import settings

_FORMAT = 1
_HEADER = struct.Struct(">BH")
_NONCE_BYTES = 12


def _context(org_id: int, purpose: str) -> dict[str, str]:
    # The context reaches CloudTrail, so it holds ids only.
    return {"org_id": str(org_id), "purpose": purpose}


def seal(plain: bytes, org_id: int, purpose: str) -> bytes:
    key = clients.kms().generate_data_key(
        KeyId=settings().data_key_id, KeySpec="AES_256", EncryptionContext=_context(org_id, purpose)
    )
    head = _HEADER.pack(_FORMAT, len(key["CiphertextBlob"])) + key["CiphertextBlob"]
    nonce = os.urandom(_NONCE_BYTES)
    return head + nonce + AESGCM(key["Plaintext"]).encrypt(nonce, zlib.compress(plain, 1), head)


def unseal(sealed: bytes, org_id: int, purpose: str) -> bytes:
    version, key_length = _HEADER.unpack_from(sealed)
    if version != _FORMAT:
        raise ValueError(f"sealed in format {version}, which this release cannot read")
    head, rest = sealed[: _HEADER.size + key_length], sealed[_HEADER.size + key_length :]
    key = clients.kms().decrypt(
        CiphertextBlob=head[_HEADER.size :], EncryptionContext=_context(org_id, purpose)
    )
    packed = AESGCM(key["Plaintext"]).decrypt(rest[:_NONCE_BYTES], rest[_NONCE_BYTES:], head)
    return zlib.decompress(packed)


def seal_text(plain: str, org_id: int, purpose: str) -> str:
    """For a field of a record."""
    return base64.b64encode(seal(plain.encode(), org_id, purpose)).decode()


def unseal_text(sealed: str, org_id: int, purpose: str) -> str:
    return unseal(base64.b64decode(sealed), org_id, purpose).decode()
