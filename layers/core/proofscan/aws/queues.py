"""SQS. A message carries ids only, so a lost one can be rebuilt from the tables."""

from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel

from proofscan.aws import clients
from proofscan.model.errors import UnavailableError

_BATCH_MESSAGES = 10


class Message(BaseModel):
    org_id: int

    @property
    def sender(self) -> str:
        """A fair queue serves other senders first when one has a large or slow backlog."""
        return str(self.org_id)


def send_messages(queue_url: str, messages: Sequence[Message]) -> None:
    for start in range(0, len(messages), _BATCH_MESSAGES):
        entries: list[Any] = [
            {
                "Id": str(number),
                "MessageBody": message.model_dump_json(),
                "MessageGroupId": message.sender,
            }
            for number, message in enumerate(messages[start : start + _BATCH_MESSAGES])
        ]
        # A batch answers 200 even when some of its entries were refused.
        if clients.sqs().send_message_batch(QueueUrl=queue_url, Entries=entries).get("Failed"):
            raise UnavailableError("The queue refused a message")


def hide_message(queue_url: str, receipt_handle: str, seconds: int) -> None:
    """The message comes back after `seconds`. SQS allows 12 hours from when it was received."""
    clients.sqs().change_message_visibility(
        QueueUrl=queue_url, ReceiptHandle=receipt_handle, VisibilityTimeout=seconds
    )
