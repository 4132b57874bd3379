"""S3: the one bucket, with the template's expiry rules."""

import time

from proofscan.local.cloud.calls import AwsError, Document, Operations
from proofscan.local.cloud.database import Database

_DAY = 86400


class Objects:
    def __init__(self, database: Database, bucket: Document) -> None:
        self._database = database
        self._rules = bucket["LifecycleConfiguration"]["Rules"]

    def operations(self) -> Operations:
        return {"PutObject": self._put, "GetObject": self._get, "DeleteObject": self._delete}

    def expire(self) -> None:
        for rule in self._rules:
            if "ExpirationInDays" in rule:
                self._database.write(
                    "DELETE FROM objects WHERE key GLOB ? AND written_at < ?",
                    f"{rule['Prefix']}*",
                    time.time() - rule["ExpirationInDays"] * _DAY,
                )

    def _put(self, request: Document) -> Document:
        self._database.write(
            "REPLACE INTO objects VALUES (?, ?, ?, ?)",
            request["Key"],
            time.time(),
            request["ContentType"],
            request["Body"],
        )
        return {}

    def _get(self, request: Document) -> Document:
        for content_type, body in self._database.read(
            "SELECT content_type, body FROM objects WHERE key = ?", request["Key"]
        ):
            return {"ContentType": content_type, "Body": body}
        raise AwsError("NoSuchKey", "The specified key does not exist.", 404)

    def _delete(self, request: Document) -> Document:
        self._database.write("DELETE FROM objects WHERE key = ?", request["Key"])
        return {}
