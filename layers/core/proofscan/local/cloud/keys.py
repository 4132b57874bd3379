"""KMS and Secrets Manager. Their material has a file of its own, apart from what it protects."""

import base64
import json
import os
import secrets
import threading
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from pydantic import BaseModel, Field, ValidationError

from proofscan.local.cloud.calls import AwsError, Document, Operations
from proofscan.local.definition import last_part
from proofscan.local.folder import write_privately
from proofscan.model.errors import InvalidInputError

_NONCE_BYTES = 12
_KEY_BYTES = 32

_Stage = Annotated[str, Field(pattern="^AWS(CURRENT|PREVIOUS)$")]
_Value = Annotated[str, Field(min_length=1)]


class _Material(BaseModel):
    data_key: str = Field(pattern=r"^[0-9a-f]{64}$")
    # For each secret, its value at each version stage.
    secrets: dict[str, Annotated[dict[_Stage, _Value], Field(min_length=1)]]


def _context(request: Document) -> bytes:
    return json.dumps(request.get("EncryptionContext", {}), sort_keys=True).encode()


def _encoded(value: bytes) -> str:
    return base64.b64encode(value).decode()


class Keys:
    def __init__(self, path: Path, secret_names: Iterable[str]) -> None:
        self._path = path
        self._lock = threading.Lock()
        self._material = self._load()
        self._cipher = AESGCM(bytes.fromhex(self._material.data_key))
        if missing := set(secret_names) - self._material.secrets.keys():
            for name in missing:
                self._material.secrets[name] = {"AWSCURRENT": secrets.token_hex(_KEY_BYTES)}
            write_privately(path, self._material.model_dump_json())

    def kms_operations(self) -> Operations:
        return {"GenerateDataKey": self._generate_data_key, "Decrypt": self._decrypt}

    def secret_operations(self) -> Operations:
        return {"GetSecretValue": self._get_secret, "PutSecretValue": self._put_secret}

    def _load(self) -> _Material:
        if not self._path.exists():
            return _Material(data_key=secrets.token_hex(_KEY_BYTES), secrets={})
        try:
            return _Material.model_validate_json(self._path.read_bytes())
        except ValidationError:
            raise InvalidInputError(
                "--data-dir", f"{self._path} is damaged; restore it from a backup"
            ) from None

    def _generate_data_key(self, request: Document) -> Document:
        key, nonce = os.urandom(_KEY_BYTES), os.urandom(_NONCE_BYTES)
        wrapped = nonce + self._cipher.encrypt(nonce, key, _context(request))
        return {"Plaintext": _encoded(key), "CiphertextBlob": _encoded(wrapped)}

    def _decrypt(self, request: Document) -> Document:
        wrapped = base64.b64decode(request["CiphertextBlob"])
        nonce, encrypted = wrapped[:_NONCE_BYTES], wrapped[_NONCE_BYTES:]
        try:
            return {
                "Plaintext": _encoded(self._cipher.decrypt(nonce, encrypted, _context(request)))
            }
        except (InvalidTag, ValueError):
            raise AwsError("InvalidCiphertextException") from None

    def _get_secret(self, request: Document) -> Document:
        stages = self._material.secrets.get(last_part(request["SecretId"]), {})
        stage = request.get("VersionStage", "AWSCURRENT")
        if stage not in stages:
            raise AwsError("ResourceNotFoundException", "No such secret or version")
        return {"ARN": request["SecretId"], "SecretString": stages[stage]}

    def _put_secret(self, request: Document) -> Document:
        with self._lock:
            previous = self._get_secret({"SecretId": request["SecretId"]})["SecretString"]
            # A call that boto3 repeats must not push the previous value out.
            if previous != request["SecretString"]:
                stages = {"AWSCURRENT": request["SecretString"], "AWSPREVIOUS": previous}
                self._material.secrets[last_part(request["SecretId"])] = stages
                write_privately(self._path, self._material.model_dump_json())
        return {"ARN": request["SecretId"]}
