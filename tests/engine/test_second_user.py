import jwt
import pytest
from aiohttp import web

from proofscan.model.errors import InvalidInputError
from proofscan.model.inputs import validated
from proofscan.model.request import ScanSettings
from tests.engine.sites import XSS, links, missing
from tests.support.scanning import page, scan

ADA = {"login_url": "http://app.invalid/login", "username": "ada", "password": "secret"}
TOKENS = {"auth": {"token": "one-token"}, "second_auth": {"token": "another-token"}}


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (ADA, ADA),
        (ADA, ADA | {"username": "Ada ", "password": "other", "username_field": "who"}),
        ({"token": "abc"}, {"token": "Bearer abc"}),
        ({"token": "abc"}, {"header_name": "authorization", "header_value": "Bearer abc"}),
    ],
)
def test_the_same_credentials_twice_are_bad_input(first, second):
    with pytest.raises(InvalidInputError, match=r"^second_auth: is the same user"):
        validated(ScanSettings, {"auth": first, "second_auth": second})


def test_one_name_at_two_logins_may_be_two_users():
    elsewhere = ADA | {"login_url": "http://app.invalid/other-tenant/login"}
    assert validated(ScanSettings, {"auth": ADA, "second_auth": elsewhere}).second_auth


def site(records, path="/api/me"):
    """`records` gives what each token's holder reads at `path`."""

    async def handler(request):
        if request.path != path:
            return page(links(path)) if request.path == "/" else missing()
        record = records.get(request.headers.get("Authorization", "").removeprefix("Bearer "))
        return web.json_response(record or {}, status=200 if record else 401)

    return handler


@pytest.mark.parametrize(
    ("path", "second_id", "same"),
    [("/api/me", 1, True), ("/api/me", 2, False), ("/api/orgs/me", 1, False)],
)
def test_two_tokens_with_one_record_are_one_user(path, second_id, same):
    records = {"one-token": {"user": {"id": 1}}, "another-token": {"user": {"id": second_id}}}
    result = scan(site(records, path), XSS, **TOKENS)
    assert ("are the same user" in (result.incomplete_reason or "")) is same
    assert bool(result.incomplete_reason) is same


@pytest.mark.parametrize(
    ("change", "same"), [({}, True), ({"sub": "b"}, False), ({"org": 2}, False)]
)
def test_two_web_tokens_for_one_subject_are_one_user(change, same):
    first, second = (
        jwt.encode({"sub": "a", "org": 1} | more, "k" * 32)
        for more in ({"iat": 1}, {"iat": 2} | change)
    )
    handler = site({first: ["mine"], second: ["mine"]})
    result = scan(handler, XSS, auth={"token": first}, second_auth={"token": second})
    assert ("are the same user" in (result.incomplete_reason or "")) is same
    assert bool(result.incomplete_reason) is same


def test_a_login_that_gives_the_first_users_token_is_the_first_user():
    async def handler(request):
        if request.method == "POST":
            return web.json_response(TOKENS["auth"])
        return await site({"one-token": ["mine"]})(request)

    second = ADA | {"login_url": "{origin}/login"}
    result = scan(handler, XSS, auth=TOKENS["auth"], second_auth=second)
    assert "are the same user" in result.incomplete_reason


def test_a_second_token_that_opens_nothing_is_no_pass():
    result = scan(site({"one-token": {"id": 1}}), XSS, **TOKENS)
    assert "(second_auth) were not accepted" in result.incomplete_reason
