"""The local queues and their pollers."""

import threading
from contextlib import closing
from datetime import timedelta

import pytest
import time_machine

from proofscan.local.cloud.calls import AwsError
from proofscan.local.cloud.database import Database
from proofscan.local.cloud.queues import Queues
from proofscan.local.definition import stack
from proofscan.local.event_sources import EventSources
from proofscan.model.clock import now
from tests.support.service import eventually

QUEUE = "proofscan-delivery-queue"
DEAD_LETTERS = "proofscan-dead-letter-queue"
VISIBILITY = stack().queues()[QUEUE].visibility_seconds


@pytest.fixture
def database(tmp_path):
    with closing(Database(tmp_path / "data.sqlite")) as opened:
        yield opened


@pytest.fixture
def queues(database):
    return Queues(database, stack().queues())


def send(queues, *bodies):
    entries = [{"Id": body, "MessageBody": body} for body in bodies]
    queues.operations()["SendMessageBatch"]({"QueueUrl": QUEUE, "Entries": entries})


def hide(queues, message, seconds):
    request = {"QueueUrl": QUEUE, "ReceiptHandle": message.receipt, "VisibilityTimeout": seconds}
    queues.operations()["ChangeMessageVisibility"](request)


def bodies(messages):
    return sorted(message.body for message in messages)


def test_a_message_returns_after_its_visibility_timeout_with_a_new_receipt(queues):
    send(queues, "a")
    (first,) = queues.receive(QUEUE, 10)
    assert queues.receive(QUEUE, 10) == []

    with time_machine.travel(now() + timedelta(seconds=VISIBILITY + 1)):
        (second,) = queues.receive(QUEUE, 10)

    assert (second.id, second.receives) == (first.id, 2)
    with pytest.raises(AwsError, match="ReceiptHandleIsInvalid"):
        hide(queues, first, 0)


def test_a_message_received_too_often_goes_to_the_dead_letter_queue(queues):
    send(queues, "a")
    for _ in range(stack().queues()[QUEUE].max_receives):
        hide(queues, *queues.receive(QUEUE, 1), 0)

    assert queues.receive(QUEUE, 1) == []
    assert bodies(queues.receive(DEAD_LETTERS, 1)) == ["a"]


def test_a_restart_frees_messages_in_flight_but_not_those_put_off(database, queues):
    send(queues, "put-off")
    hide(queues, *queues.receive(QUEUE, 1), 3600)
    send(queues, "in-flight")
    queues.receive(QUEUE, 1)

    assert bodies(Queues(database, stack().queues()).receive(QUEUE, 10)) == ["in-flight"]


class Receiver:
    """Stands where the deliver function would, and does what each message says."""

    def __init__(self):
        self.seen = []
        self.release = threading.Event()

    def invoke(self, function, event):
        records = event["Records"] if function == "deliver" else []
        said = [record["body"] for record in records]
        self.seen += said
        if "hang" in said:
            self.release.wait()
        if "crash" in said:
            raise RuntimeError
        failed = [record for record in records if record["body"] == "fail"]
        return {"batchItemFailures": [{"itemIdentifier": each["messageId"]} for each in failed]}


@pytest.fixture
def polled(queues):
    receiver = Receiver()
    sources = EventSources(stack(), queues, receiver)
    sources.start()
    yield sources, receiver
    receiver.release.set()
    sources.stop()


@pytest.mark.parametrize(("other", "left"), [("fail", ["fail"]), ("crash", ["crash", "ok"])])
def test_only_messages_that_were_handled_are_deleted(database, queues, polled, other, left):
    sources, receiver = polled
    send(queues, "ok", other)
    eventually(lambda: len(receiver.seen) == 2)

    with sources.paused("deliver"):
        assert sorted(body for (body,) in database.read("SELECT body FROM messages")) == left


def test_a_slow_batch_holds_up_no_other(queues, polled):
    _, receiver = polled
    send(queues, "hang")
    eventually(lambda: receiver.seen)

    send(queues, "ok")

    eventually(lambda: receiver.seen == ["hang", "ok"])
