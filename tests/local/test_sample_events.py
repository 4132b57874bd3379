"""Replays each sample in events/. Their ids name nothing that exists, so they change nothing."""

import asyncio
import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from proofscan.api.streaming import PRELUDE_END
from proofscan.local.definition import stack
from tests.deployment.tools import ROOT


def sample(name):
    return json.loads((ROOT / "events" / f"{name}.json").read_text())


def with_an_event_loop(invoke, *arguments):
    """Mangum expects its thread to have one, as Lambda's does."""

    def run():
        with asyncio.Runner():
            return invoke(*arguments)

    with ThreadPoolExecutor(1) as thread:
        return thread.submit(run).result()


def test_there_is_one_sample_for_each_function():
    assert {path.stem for path in (ROOT / "events").iterdir()} == set(stack().functions())


def test_api(service):
    answer = with_an_event_loop(service.invoke, "api", sample("api"))

    assert (answer["statusCode"], json.loads(answer["body"])["status"]) == (200, "ok")


def test_stream(service):
    pieces = []

    with_an_event_loop(service.local.functions.stream, "stream", sample("stream"), pieces.append)

    assert json.loads(pieces[0].removesuffix(PRELUDE_END))["statusCode"] == 200
    assert [b"event: tick" in piece for piece in pieces[1:]] == [True] * 3


@pytest.mark.parametrize(("function", "end"), [("scan", "finish"), ("monitor", "done")])
def test_a_task_for_something_that_is_gone_moves_on_to_the_end(service, function, end):
    assert service.invoke(function, sample(function))["next"] == end


@pytest.mark.parametrize("function", ["dispatch", "deliver"])
def test_a_message_about_something_that_is_gone_is_looked_up_and_dropped(service, function):
    subject = json.loads(sample(function)["Records"][0]["body"])["id"]

    with service.recording() as calls:
        assert service.invoke(function, sample(function)) == {"batchItemFailures": []}

    assert any(call.service == "dynamodb" and subject in str(call.parameters) for call in calls)


def test_schedule(service):
    with service.recording() as calls:
        service.invoke("schedule", sample("schedule"))

    assert any(call.function == "schedule" and "DUE#" in str(call.parameters) for call in calls)
