"""The stream function's runtime, started by its wrapper script as Lambda starts it."""

import base64
import json
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.deployment.runtime_api import runtime_api
from tests.deployment.tools import ROOT, isolated

ERROR_TYPE = "Lambda-Runtime-Function-Error-Type"


@contextmanager
def started(handler, task_root=Path(__file__).parent):
    command = [ROOT / "functions/stream/wrapper.sh", sys.executable, "/var/runtime/bootstrap.py"]
    with runtime_api() as api:
        environment = isolated(
            AWS_LAMBDA_RUNTIME_API=api.address, LAMBDA_TASK_ROOT=task_root, _HANDLER=handler
        )
        with subprocess.Popen(command, env=environment) as api.process:
            try:
                yield api
            finally:
                api.process.kill()


@pytest.fixture(scope="module")
def api():
    with started("streamed_app.handler") as running:
        yield running


def request(path, body="", **query):
    return {
        "resource": path,
        "path": path,
        "httpMethod": "GET",
        "requestContext": {},
        "queryStringParameters": {name: str(value) for name, value in query.items()},
        "body": base64.b64encode(body.encode()).decode(),
        "isBase64Encoded": True,
    }


def assert_still_serving(api):
    _, post = api.invoke(request("/echo"))
    assert post.prelude()["statusCode"] == 201
    assert json.loads(post.rest())["pid"] == api.process.pid


def test_a_response_is_posted_as_a_stream_that_opens_with_its_prelude(api):
    request_id, post = api.invoke(request("/echo", "größe"))

    assert post.path == f"invocation/{request_id}/response"
    assert post.headers["Lambda-Runtime-Function-Response-Mode"] == "streaming"
    assert post.headers["Content-Type"] == "application/vnd.awslambda.http-integration-response"
    assert post.headers["Lambda-Runtime-Invocation-Id"] == f"attempt-of-{request_id}"
    assert post.prelude() == {
        "statusCode": 201,
        "headers": {"content-type": "application/json"},
        "multiValueHeaders": {
            "set-cookie": ["first=1; Path=/; SameSite=lax", "second=2; Path=/; SameSite=lax"]
        },
    }
    assert json.loads(post.rest())["body"] == "größe"
    assert post.trailers == {}


def test_events_and_heartbeats_arrive_while_the_response_is_still_being_made(api, tmp_path):
    _, post = api.invoke(request("/until", marker=tmp_path / "done"))

    assert post.prelude()["statusCode"] == 200
    assert post.next_chunk() == b"event: start\n\n"
    assert [post.next_chunk(), post.next_chunk()] == [b": waiting\n\n"] * 2
    (tmp_path / "done").touch()
    assert post.rest().endswith(b"event: complete\n\n")
    assert post.trailers == {}


def test_an_error_before_the_first_byte_is_an_ordinary_500(api):
    _, post = api.invoke(request("/break-at-once"))

    assert post.prelude()["statusCode"] == 500
    assert json.loads(post.rest()) == {"detail": "Internal error", "code": "internal_error"}
    assert_still_serving(api)


def test_an_error_after_the_first_byte_goes_in_the_trailers_without_its_text(api):
    _, post = api.invoke(request("/break-midway"))

    assert post.prelude()["statusCode"] == 200
    assert post.rest() == b"event: start\n\n"
    assert set(post.trailers) == set(post.headers["Trailer"].split(", "))
    assert post.trailers[ERROR_TYPE] == "Runtime.ValueError"
    assert b"hunter2" not in base64.b64decode(post.trailers["Lambda-Runtime-Function-Error-Body"])
    assert_still_serving(api)


def test_a_stream_is_closed_as_failed_at_the_deadline(api, tmp_path):
    _, post = api.invoke(request("/until", marker=tmp_path / "never"), seconds=3)

    assert post.prelude()["statusCode"] == 200
    assert b"complete" not in post.rest()
    assert post.trailers[ERROR_TYPE] == "Runtime.TimeoutError"
    assert_still_serving(api)


def test_a_request_with_no_answer_by_the_deadline_gets_503(api):
    _, post = api.invoke(request("/hang"), seconds=1.1)

    assert post.prelude()["statusCode"] == 503
    assert json.loads(post.rest())["code"] == "unavailable"


def test_a_stream_always_has_a_body(api):
    _, post = api.invoke(request("/empty"))

    assert "content-length" not in post.prelude()["headers"]
    assert post.rest() == b"\n"


def test_a_warm_runtime_gives_each_invocation_its_own_context(api):
    for _ in range(3):
        request_id, post = api.invoke(request("/echo"))
        post.prelude()
        assert json.loads(post.rest()) == {
            "body": "",
            "pid": api.process.pid,
            "request_id": request_id,
            "trace": f"Root={request_id}",
        }


def test_the_runtime_outlives_a_response_that_lambda_closes(api, tmp_path):
    api.hang_up.set()
    api.invoke(request("/until", marker=tmp_path / "never"))
    api.hang_up.clear()

    assert_still_serving(api)


def test_an_event_that_is_no_request_is_reported_as_an_invocation_error(api):
    request_id, post = api.invoke({"hello": "world"})

    assert post.path == f"invocation/{request_id}/error"
    assert json.loads(post.rest())["errorType"] == "RuntimeError"
    assert_still_serving(api)


def test_a_handler_that_cannot_be_imported_is_reported_as_an_init_error():
    with started("absent.handler") as api:
        post = api.next_post()

        assert post.path == "init/error"
        assert post.headers[ERROR_TYPE] == "Runtime.ModuleNotFoundError"
        assert api.process.wait() == 1


def test_the_deployed_function_streams_and_refuses_before_its_first_byte():
    with started("app.handler", ROOT / "functions/stream") as api:
        _, ticks = api.invoke(request("/health/stream"))
        assert ticks.prelude()["headers"]["content-type"].startswith("text/event-stream")
        assert len(list(iter(ticks.next_chunk, None))) == 3

        _, refusal = api.invoke(request("/api/v1/security/scans/scan_1/events"))
        assert refusal.prelude()["statusCode"] == 401
        assert json.loads(refusal.rest())["detail"] == "Not authenticated"
