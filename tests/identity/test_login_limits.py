from collections import Counter

import pytest
from fastapi import Request

from proofscan.aws import parameters
from proofscan.features.auth.limits import address_limit
from proofscan.features.identity.requests import client_address
from proofscan.model.settings import settings
from tests.identity.answers import at_once, later, log_in, refusal
from tests.support.changed_settings import changed_settings
from tests.support.people import bearer, new_email, new_password, visitor

WRONG = "not the password"
LIMITED = (429, "too_many_attempts")


@pytest.mark.parametrize("known", [True, False])
def test_racing_guesses_at_one_account_get_exactly_ten_answers(client, tenant, known):
    email = tenant.email if known else new_email()

    answers = at_once([lambda: log_in(client, tenant, email=email, password=WRONG)] * 16)

    assert Counter(answer.status_code for answer in answers) == {401: 10, 429: 6}


def test_a_limited_account_is_refused_from_anywhere_until_the_window_ends(
    service, client, tenant, make_tenant
):
    for attempt in range(10):
        assert log_in(client, tenant, email=tenant.email.title(), password=WRONG).status_code == 401
        if attempt == 8:
            # A success neither counts nor clears the count.
            assert log_in(client, tenant).status_code == 200

    with visitor(service.url) as elsewhere:
        limited = log_in(elsewhere, tenant)
    assert refusal(limited) == LIMITED
    assert 0 < int(limited.headers["Retry-After"]) <= 900
    assert log_in(client, make_tenant()).status_code == 200
    with later(service, minutes=15, seconds=1):
        assert log_in(client, tenant, password=WRONG).status_code == 401
        assert log_in(client, tenant).status_code == 200


def test_many_right_logins_at_once_are_not_limited(client, tenant):
    answers = at_once([lambda: log_in(client, tenant)] * 12)

    assert {answer.status_code for answer in answers} == {200}


def test_an_address_gets_50_failures_whatever_its_headers_claim(service, client, tenant):
    def attempt(number):
        claimed = f"198.51.100.{number}"
        headers = {
            "X-Forwarded-For": claimed,
            "X-Real-IP": claimed,
            "CloudFront-Viewer-Address": f"{claimed}:443",
            "X-Proofscan-Origin": "a guess",
        }
        body = {"email": new_email(), "password": WRONG}
        return client.post("/auth/login", json=body, headers=headers).status_code

    assert [attempt(number) for number in range(52)] == [401] * 50 + [429] * 2
    assert refusal(log_in(client, tenant)) == LIMITED
    with visitor(service.url) as elsewhere:
        assert log_in(elsewhere, tenant).status_code == 200


def test_guesses_at_the_current_password_count_as_failed_logins(client, tenant):
    body = {"current_password": WRONG, "new_password": new_password()}

    answers = [
        client.post("/auth/password", json=body, headers=bearer(tenant.token)).status_code
        for _ in range(11)
    ]

    assert answers == [403] * 10 + [429]


def test_an_account_can_set_ten_passwords_in_a_window(client, tenant):
    token, password, answers = tenant.token, tenant.password, []
    for _ in range(11):
        body = {"current_password": password, "new_password": (password := new_password())}
        answer = client.post("/auth/password", json=body, headers=bearer(token))
        answers.append(answer.status_code)
        token = answer.json().get("token")

    assert answers == [200] * 10 + [429]


def address_seen(viewer, secret):
    headers = {"cloudfront-viewer-address": viewer, "x-proofscan-origin": secret}
    pairs = [(name.encode(), value.encode()) for name, value in headers.items()]
    return client_address(Request({"type": "http", "headers": pairs, "client": ("192.0.2.1", 0)}))


@pytest.mark.parametrize(
    ("viewer", "expected"),
    [
        ("198.51.100.7:46532", "198.51.100.7"),
        ("2001:db8:0:0:0:0:0:7:46532", "2001:db8::7"),
        ("[2001:db8::7]:46532", "2001:db8::7"),
        ("nonsense", "192.0.2.1"),
    ],
)
def test_the_viewer_address_counts_only_beside_the_origin_secret(service, viewer, expected):
    secret = parameters.secret(settings().origin_secret_id)

    assert address_seen(viewer, secret) == expected
    assert address_seen(viewer, secret[:-1] + "é") == address_seen(viewer, "") == "192.0.2.1"
    with changed_settings(origin_secret_id=""):
        assert address_seen(viewer, secret) == "192.0.2.1"


def test_one_ipv6_subscriber_is_one_address():
    assert address_limit("2001:db8:0:1::1") == address_limit("2001:db8:0:1:ffff::2")
    assert address_limit("2001:db8:0:1::1") != address_limit("2001:db8:0:2::1")
    assert address_limit("::ffff:198.51.100.7") == address_limit("198.51.100.7")
