"""Access to objects of which no listing says whose they are."""

import itertools

import pytest
from aiohttp import web

from tests.openapi.documents import NUMBER, TEXT, document, fields, parameter, taking
from tests.openapi.notes_api import TOKENS, TWO_USERS, refuse
from tests.support.scanning import confirmed, scan, suspected

READ, CHANGE = "other_users_object", "other_users_change"


def scan_api(kind, describe, checks, *, creates=True, may=lambda user, owner: user):
    """There is no listing and no `/me`, and the tokens say nothing of their users."""
    ids, objects = itertools.count(1), {}

    def store(owner, text):
        key = next(ids)
        objects[str(key)] = owner, {"id": key, "text": text, **describe(owner)}
        return objects[str(key)][1]

    for owner in ("ann", "bob", "cy"):
        store(owner, f"From {owner}")

    async def handler(request):
        user = TOKENS.get(request.headers.get("Authorization", "").removeprefix("Bearer "))
        if request.method == "POST" and user:
            return web.json_response(store(user, (await request.json())["text"]), status=201)
        owner, found = objects.get(request.path.removeprefix(f"/{kind}/"), (None, None))
        if not found or not may(user, owner):
            return refuse(404 if user else 401)
        if request.method == "PUT":
            found["text"] = (await request.json())["text"]
        return web.json_response(found)

    body = taking(fields(["text"], text=TEXT))
    item = {"parameters": [parameter("id", "path", NUMBER)], "get": {}, "put": body}
    paths = {f"/{kind}/{{id}}": item} | ({f"/{kind}": {"post": body}} if creates else {})
    return scan(handler, checks, spec=document(paths), **TWO_USERS)


def both_on(kind):
    return {(check, f"/{kind}/{{id}}", "id") for check in (READ, CHANGE)}


@pytest.mark.parametrize(
    ("kind", "describe"),
    [
        ("pages", lambda owner: {"owner": owner}),
        ("notes", lambda owner: {"user_id": owner}),
        ("pages", lambda owner: {"author": f"{owner}@example.com"}),
        ("pages", lambda owner: {"createdBy": {"name": owner, "email": f"{owner}@example.com"}}),
    ],
)
def test_naming_an_owner_does_not_make_an_object_private(kind, describe):
    result = scan_api(kind, describe, [READ, CHANGE])
    assert (confirmed(result), suspected(result)) == (set(), both_on(kind))


@pytest.mark.parametrize(
    ("kind", "describe"),
    [
        ("invoices", lambda owner: {"owner": owner}),
        ("pages", lambda owner: {"owner": owner, "phone": f"555 010{ord(owner[0])}"}),
    ],
)
def test_its_kind_or_its_data_does(kind, describe):
    assert confirmed(scan_api(kind, describe, [READ, CHANGE])) == both_on(kind)


def by_customer(owner):
    return {"customer_id": f"c-{owner}"}


def test_unknown_users_who_read_the_orders_of_two_owners_are_suspected():
    result = scan_api("orders", by_customer, [READ], creates=False)
    assert (confirmed(result), suspected(result)) == (set(), {(READ, "/orders/{id}", "id")})


@pytest.mark.parametrize(
    ("kind", "describe", "may"),
    [
        ("orders", by_customer, lambda user, owner: user == owner),
        ("orders", by_customer, lambda user, owner: user in (owner, "ann")),
        ("orders", by_customer, lambda user, owner: True),
        ("orders", lambda _: {"account_id": "one-team"}, lambda user, owner: user),
        ("pages", by_customer, lambda user, owner: user),
    ],
    ids=["enforced", "first is admin", "public", "one team", "nothing private"],
)
def test_look_alikes_of_that_are_skipped_and_not_called_clean(kind, describe, may):
    result = scan_api(kind, describe, [READ], creates=False, may=may)
    assert (result.findings, result.coverage.checks[0].status) == ([], "skipped")


def test_a_persons_own_address_is_no_byline():
    result = scan_api("users", lambda owner: {"user": {"email": f"{owner}@example.com"}}, [READ])
    assert confirmed(result) == {(READ, "/users/{id}", "id")}
