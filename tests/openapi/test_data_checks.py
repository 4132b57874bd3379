import pytest
from aiohttp import web

from tests.openapi.documents import TEXT, document, fields, taking
from tests.openapi.notes_api import NotesApi, refuse
from tests.support.scanning import confirmed, scan

ASSIGNMENT = ["mass_assignment"]
BCRYPT = "$2b$12$" + "Qx7" * 17
EXPOSING = {
    "/plain": {"users": [{"username": "cy", "password": "tulip-42"}]},
    "/hash": {"profile": {"passwordHash": BCRYPT}},
    "/digests": [{"name": "cy", "password": "9e107d9d372bb6826bd81d3542a419d6"}],
    "/keys": [{"email": f"{name}@example.com", "api_key": f"k-{name}-3f9a1c7e55"} for name in "ab"],
    "/settings": {"debug": True, "SECRET_KEY": "c1a9e07d5b3f"},
}
HARMLESS = {
    "/masked": {"username": "cy", "password": "********", "api_key": None},
    "/flags": {"username": "cy", "has_password": "yes", "password_changed_at": "2024-01-15"},
    "/labels": {"username": "Benutzername", "email": "E-Mail", "password": "Kennwort"},
    "/help": {"username": "Username", "password": "Password"},
    "/own": {"username": "cy", "api_key": "k-cy-3f9a1c7e55", "token": "t-3f9a1c7e55aa"},
    "/note": {"title": "Gift", "owner": "cy", "secret": "a-red-bicycle"},
    "/paging": {"items": [{"username": "a"}, {"username": "b"}], "token": "next-3f9a1c7e55"},
    "/schema": {"properties": {"username": {"type": "string"}, "password": {"type": "string"}}},
}


def test_secrets_in_answers_are_found_and_masked_and_look_alikes_are_not():
    answers = EXPOSING | HARMLESS

    async def handler(request):
        if request.path == "/echo":
            return web.json_response(await request.json())
        return web.json_response(answers[request.path]) if request.path in answers else refuse(404)

    paths = {path: {"get": {}} for path in answers}
    paths["/echo"] = {"post": taking(fields(username=TEXT, password=TEXT))}
    result = scan(handler, ["secret_fields"], spec=document(paths))
    assert {(f.route, f.confirmed) for f in result.findings} == {(path, True) for path in EXPOSING}
    shown = result.model_dump_json(include={"findings"})
    assert not [each for each in ("tulip-42", BCRYPT, "3f9a1c7e55", "c1a9e07d") if each in shown]


def test_fields_that_are_stored_without_being_offered():
    api = NotesApi(binds=("approved", "balance"), extra={"balance": 0, "role": "member"})
    result = api.scan(ASSIGNMENT)
    assert {(f.method, f.parameter, f.cwe, f.confirmed) for f in result.findings} == {
        (method, "approved", 915, True) for method in ("POST", "PUT")
    }
    assert "It also takes `balance`." in result.findings[0].proof.summary
    assert not [note for note in api.notes.values() if note["approved"] or note["balance"]]


def test_an_echo_of_the_field_is_no_proof():
    result = NotesApi().scan(ASSIGNMENT)
    assert (result.findings, result.coverage.checks[0].status) == ([], "ran")


def test_a_field_that_the_document_offers_is_meant_to_be_set():
    api = NotesApi(binds=("approved",))
    spec = api.spec()
    offered = taking(fields(title=TEXT, approved={"type": "boolean"}))
    spec["paths"]["/notes"]["post"] = spec["paths"]["/notes/{noteId}"]["put"] = offered
    assert api.scan(ASSIGNMENT, spec=spec).findings == []


def test_what_only_administrators_were_seen_to_set_is_suspected():
    api = NotesApi(binds=("approved",), admins=("ann", "bob"), tells_role=True)
    assert {finding.confirmed for finding in api.scan(ASSIGNMENT).findings} == {False}


@pytest.mark.parametrize("trusting", [True, False])
def test_a_registered_account_is_read_back_by_logging_in_as_it(trusting):
    accounts = {}

    async def handler(request):
        if request.path == "/me":
            account = accounts.get(request.headers.get("Authorization", "").removeprefix("Bearer "))
            shown = account and {"email": account["email"], "role": account["role"]}
            return web.json_response(shown) if shown else refuse(401)
        if request.method != "POST":
            return refuse(404)
        body = await request.json()
        if request.path == "/auth/signup":
            role = body.get("role", "customer") if trusting else "customer"
            accounts[body["email"]] = body | {"role": role}
            return web.json_response({"message": "Welcome"})
        known = accounts.get(body["email"], {}).get("password") == body["password"]
        return web.json_response({"access_token": body["email"]}) if known else refuse(401)

    form = {"post": taking(fields(["email", "password"], email=TEXT, password=TEXT))}
    spec = document({"/auth/signup": form, "/auth/login": form, "/me": {"get": {}}})
    result = scan(handler, ASSIGNMENT, spec=spec)
    assert confirmed(result) == (
        {("mass_assignment", "/auth/signup", "role")} if trusting else set()
    )
