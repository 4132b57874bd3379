"""SQS standard queues, with visibility timeouts and redrive."""

import hashlib
import sqlite3
import threading
import time
import uuid
from dataclasses import dataclass

from proofscan.local.cloud.calls import AwsError, Document, Operations
from proofscan.local.cloud.database import Database
from proofscan.local.definition import Queue, last_part

_MAX_DELAY = 900
_MAX_VISIBILITY = 43200
_MAX_BATCH = 10


@dataclass(frozen=True)
class Message:
    id: str
    body: str
    sent_at: float
    receives: int

    @property
    def receipt(self) -> str:
        return f"{self.id}/{self.receives}"

    @property
    def digest(self) -> str:
        return hashlib.md5(self.body.encode(), usedforsecurity=False).hexdigest()


def _seconds(request: Document, name: str, most: int) -> int:
    seconds: int = request.get(name, 0)
    if not 0 <= seconds <= most:
        raise AwsError("InvalidParameterValue", f"{name} must be between 0 and {most}")
    return seconds


class Queues:
    def __init__(self, database: Database, queues: dict[str, Queue]) -> None:
        self._database = database
        self._queues = queues
        self.changed = {name: threading.Event() for name in queues}
        # Whoever was working on these has gone with the last process.
        database.write("UPDATE messages SET visible_at = 0, in_flight = 0 WHERE in_flight")

    def operations(self) -> Operations:
        return {
            "SendMessageBatch": self._send_batch,
            "ChangeMessageVisibility": self._change_visibility,
        }

    def receive(self, name: str, count: int) -> list[Message]:
        queue, now, received = self._queues[name], time.time(), []
        with self._database.transaction() as connection:
            for message in self._visible(connection, name, now, count):
                if queue.max_receives and message.receives > queue.max_receives:
                    connection.execute(
                        "UPDATE messages SET queue = ? WHERE id = ?",
                        (queue.dead_letter_queue, message.id),
                    )
                    continue
                connection.execute(
                    "UPDATE messages SET visible_at = ?, receives = ?, in_flight = 1 WHERE id = ?",
                    (now + queue.visibility_seconds, message.receives, message.id),
                )
                received.append(message)
        return received

    def delete(self, message: Message) -> None:
        self._database.write("DELETE FROM messages WHERE id = ?", message.id)

    def expire(self) -> None:
        for queue in self._queues.values():
            self._database.write(
                "DELETE FROM messages WHERE queue = ? AND sent_at < ?",
                queue.name,
                time.time() - queue.retention_seconds,
            )

    @staticmethod
    def _visible(
        connection: sqlite3.Connection, name: str, now: float, count: int
    ) -> list[Message]:
        rows = connection.execute(
            "SELECT id, body, sent_at, receives + 1 FROM messages "
            "WHERE queue = ? AND visible_at <= ? ORDER BY visible_at LIMIT ?",
            (name, now, count),
        )
        return [Message(*row) for row in rows]

    def _name(self, request: Document) -> str:
        name = last_part(request["QueueUrl"])
        if name not in self._queues:
            raise AwsError("QueueDoesNotExist", "The specified queue does not exist.")
        return name

    def _send(self, name: str, entries: list[Document]) -> list[Document]:
        now, sent = time.time(), []
        with self._database.transaction() as connection:
            for entry in entries:
                message = Message(str(uuid.uuid4()), entry["MessageBody"], now, 0)
                visible_at = now + _seconds(entry, "DelaySeconds", _MAX_DELAY)
                connection.execute(
                    "INSERT INTO messages VALUES (?, ?, ?, ?, ?, 0, 0)",
                    (message.id, name, message.body, now, visible_at),
                )
                sent.append({"MessageId": message.id, "MD5OfMessageBody": message.digest})
        self.changed[name].set()
        return sent

    def _send_batch(self, request: Document) -> Document:
        entries = request["Entries"]
        if not 0 < len({entry["Id"] for entry in entries}) == len(entries) <= _MAX_BATCH:
            raise AwsError(
                "InvalidParameterValue", "A batch has 1 to 10 entries, with distinct ids"
            )
        sent = zip(entries, self._send(self._name(request), entries), strict=True)
        return {"Successful": [{"Id": entry["Id"], **each} for entry, each in sent], "Failed": []}

    def _change_visibility(self, request: Document) -> Document:
        name = self._name(request)
        if not self._database.write(
            "UPDATE messages SET visible_at = ?, in_flight = 0 "
            "WHERE id = ? AND id || '/' || receives = ?",
            time.time() + _seconds(request, "VisibilityTimeout", _MAX_VISIBILITY),
            request["ReceiptHandle"].partition("/")[0],
            request["ReceiptHandle"],
        ):
            raise AwsError("ReceiptHandleIsInvalid", "The receipt handle is not the latest")
        self.changed[name].set()
        return {}
