"""A notes API that is sound by default, and flawed or oddly built as a test asks."""

import secrets
from dataclasses import dataclass, field

from aiohttp import web

from tests.openapi.documents import NUMBER, TEXT, document, fields, parameter, taking
from tests.support.scanning import scan

TOKENS = {"token-of-ann": "ann", "token-of-bob": "bob"}
TWO_USERS = {"auth": {"token": "token-of-ann"}, "second_auth": {"token": "token-of-bob"}}
SEEDED = (1, 2, 3)


def refuse(status):
    return web.json_response({"detail": "no"}, status=status)


@dataclass
class NotesApi:
    # Who may list, read, and change or delete a note: "owner", "users" or "anyone".
    lists: str | None = "owner"
    reads: str = "owner"
    writes: str = "owner"
    admins: tuple = ()
    tells_role: bool = False
    # How a creation names the new note: "body", "location" or "nothing".
    names_new: str | None = "body"
    # Answers 200 to a write that it refuses.
    pretends: bool = False
    # What a reader other than the owner does not get.
    hides: tuple = ()
    # Fields that a create or an update takes although the document does not offer them.
    binds: tuple = ()
    extra: dict = field(default_factory=dict)
    description: str = ""
    requests: list = field(default_factory=list)

    def __post_init__(self):
        self.notes = {}
        self._last_id = 0
        for owner in ("ann", "bob", "cy"):
            self._store(owner, {"title": f"Plans of {owner}", "text": secrets.token_hex(6)})

    def scan(self, checks, **options):
        return scan(self.app(), checks, **({"spec": self.spec()} | TWO_USERS | options))

    def spec(self):
        note = taking(fields(["title"], title=TEXT, text=TEXT))
        item = {
            "parameters": [parameter("noteId", "path", NUMBER | {"example": 3})],
            "get": {"description": self.description},
            "put": note,
            "delete": {},
        }
        collection = ({"get": {}} if self.lists else {}) | (
            {"post": note} if self.names_new else {}
        )
        paths = {"/notes/{noteId}": item, "/notes": collection, "/me": {"get": {}}}
        return document(paths, servers=[{"url": "/api"}], security=[{"bearer": []}])

    def app(self):
        @web.middleware
        async def identify(request, handler):
            self.requests.append((request.method, request.path))
            token = request.headers.get("Authorization", "").removeprefix("Bearer ")
            return (
                await handler(request, TOKENS.get(token))
                if request.match_info.route.resource
                else refuse(404)
            )

        app = web.Application(middlewares=[identify])
        app.router.add_get("/api/me", self._me)
        app.router.add_get("/api/notes", self._list)
        app.router.add_post("/api/notes", self._create)
        app.router.add_route("*", "/api/notes/{id}", self._item)
        return app

    def _may(self, rule, user, note):
        is_entitled = user == note["owner"] or user in self.admins
        return rule == "anyone" or (user and (rule == "users" or is_entitled))

    def _store(self, owner, body):
        self._last_id += 1
        note = {"id": self._last_id, "owner": owner, "approved": False, **self.extra}
        self.notes[note["id"]] = note | self._bound(body)
        return self.notes[note["id"]]

    def _bound(self, body):
        return {name: body[name] for name in ("title", "text", *self.binds) if name in body}

    async def _me(self, request, user):
        role = {"role": "admin" if user in self.admins else "member"} if self.tells_role else {}
        return web.json_response({"name": user, **role}) if user else refuse(401)

    async def _list(self, request, user):
        if not (user or self.lists == "anyone"):
            return refuse(401)
        shown = [note for note in self.notes.values() if self._may(self.lists, user, note)]
        return web.json_response({"items": [{"id": n["id"], "title": n["title"]} for n in shown]})

    async def _create(self, request, user):
        if not user:
            return refuse(401)
        body = await request.json()
        note = self._store(user, body)
        if self.names_new == "body":
            return web.json_response(note | body, status=201)
        if self.names_new == "location":
            return web.Response(status=201, headers={"Location": f"/api/notes/{note['id']}"})
        return web.json_response({"message": "Saved"})

    async def _item(self, request, user):
        rule = self.reads if request.method == "GET" else self.writes
        if not (user or rule == "anyone"):
            return refuse(401)
        wanted = request.match_info["id"]
        note = self.notes.get(int(wanted)) if wanted.isdecimal() else None
        if note is None or not self._may(rule, user, note):
            return (
                web.json_response({}) if self.pretends and request.method != "GET" else refuse(404)
            )
        if request.method == "DELETE":
            del self.notes[note["id"]]
            return web.Response(status=204)
        if request.method == "PUT":
            note.update(self._bound(await request.json()))
        hidden = self.hides if user != note["owner"] else ()
        return web.json_response({k: v for k, v in note.items() if k not in hidden})
