import json

import pytest

from proofscan.model.errors import InvalidInputError
from tests.openapi.documents import document, fields, imported, imported_file, parameter, taking

HANDWRITTEN = """\
# As people write it.
---
openapi: 3.0
info: {title: Café, version: 2024-01-15}
x-shared:
  day: &day {type: string, example: 2024-01-15}
  base: &base
    summary: from the anchor
    responses:
      200: {description: fine}
      403: {description: not yours}
paths:
  /lamps:
    post:
      summary: Switch a lamp
      <<: *base
      parameters:
        - {name: on, in: query, required: yes, schema: {type: string, enum: [on, off]}}
      requestBody:
        content:
          application/json:
            schema:
              properties:
                on: {type: boolean}
                country: {type: string, example: NO}
                postcode: {type: string, example: 01234}
                time: {type: string, example: 12:30}
                sign: {type: string, example: =}
                day: *day
                200: {type: integer, example: 7}
"""
EXAMPLES = {
    "country": "NO",
    "postcode": "01234",
    "time": "12:30",
    "sign": "=",
    "day": "2024-01-15",
}
CLEAN = document(
    {
        "/lamps": {
            "post": taking(
                fields(
                    on={"type": "boolean"},
                    **{
                        name: {"type": "string", "example": each} for name, each in EXAMPLES.items()
                    },
                    **{"200": {"type": "integer", "example": 7}},
                ),
                summary="Switch a lamp",
                responses={"200": {}, "403": {}},
                parameters=[parameter("on", schema={"enum": ["on", "off"]}, required=True)],
            )
        }
    },
    version="3.0",
    info={"title": "Café"},
)


def refusal(spec):
    with pytest.raises(InvalidInputError) as raised:
        imported(spec)
    assert raised.value.code == "invalid_spec"
    return raised.value.detail


@pytest.mark.parametrize(
    "source", [HANDWRITTEN, json.dumps(CLEAN, indent="\t", ensure_ascii=False)]
)
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252"]
)
def test_files_as_people_save_them_read_like_the_clean_one(tmp_path, source, newline, encoding):
    path = tmp_path / "api.txt"
    path.write_bytes(source.replace("\n", newline).encode(encoding))
    assert imported_file(path) == imported(CLEAN)


def test_yaml_scalars_keep_their_spelling():
    operation = imported("\ufeff" + HANDWRITTEN).operations[0]
    assert operation.bodies[0].variants[0] == {"on": False, **EXAMPLES, "200": 7}
    assert (operation.parameters[0].value, operation.parameters[0].required) == ("on", True)
    assert operation.may_forbid


def bomb(step):
    levels = [f"l{n}: &l{n} {step.replace('*', f'*l{n - 1}')}" for n in range(1, 40)]
    return "\n".join(["openapi: 3.0.0", "l0: &l0 {a: b}", *levels])


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("", "is empty"),
        ("just words", "no OpenAPI document"),
        ('{"info": {"_postman_id": "1"}}', "no OpenAPI document"),
        ("[1, 2]", "no OpenAPI document"),
        ("<!DOCTYPE html><title>Swagger UI</title>", "HTML or XML page"),
        ("PK\x03\x04\x00\x00data", "binary file"),
        ('{"openapi": "3.0.0",\n "paths": {]}', "(line 2, column 12)"),
        ("openapi: 3.0.0\npaths:\n\t/a: 1", "(line 3, column 1); indent with spaces"),
        ("```yaml\nopenapi: 3.0.0\n```", "remove the Markdown fence"),
        ("openapi:\u00a03.0.0\npaths: {}", "no-break space"),
        ('{\n"openapi": "3.0.0",\n}', "remove the trailing comma"),
        ('{\n// draft\n"openapi": "3.0.0"}', "remove the comment"),
        ("openapi: 4.0.0\npaths: {}", "version '4.0.0' is not supported"),
        ("swaggerVersion: '1.2'", "version '1.2' is not supported"),
        ("openapi: 3.1.0\nwebhooks: {}", "no usable operation"),
        ("openapi: 3.0.0\n---\nopenapi: 3.0.0", "more than one YAML document"),
        ("openapi: 3.0.0\npaths: &self {/a: *self}", "alias *self has no finished anchor"),
        pytest.param(
            bomb("[*, *, *, *]"), "aliases expand past the limit of 20 MB (line", id="bomb"
        ),
        pytest.param(bomb("{<<: [*, *, *]}"), "aliases expand past the limit", id="merge bomb"),
        pytest.param("a: " + "[" * 100_000, "limit of 200 levels (line 1", id="deep YAML"),
        pytest.param('{"a":' * 100_000, "limit of 200 levels", id="very deep JSON"),
        pytest.param('{"a":' * 201 + "1" + "}" * 201, "200 levels (under a.a.a.a)", id="deep JSON"),
        pytest.param('{"a": ' + "1" * 5000 + "}", "thousands of digits", id="long number"),
        pytest.param("#" * (20 * 1024 * 1024 + 1), "limit of 20 MB", id="large"),
    ],
)
def test_a_refusal_names_its_cause_and_place(spec, cause):
    assert cause in refusal(spec)


def test_the_limits_themselves_are_allowed():
    nested = {}
    for _ in range(198):
        nested = {"a": nested}
    paths = {f"/p{number}": {"get": {}} for number in range(5000)}
    assert len(imported(document(paths, nested=nested)).operations) == 5000
    assert "200 levels" in refusal(document(paths, nested={"a": nested}))
    assert "5,000 operations (passed at /more)" in refusal(document(paths | {"/more": {"get": {}}}))


def test_yaml_tags_build_no_objects():
    spec = "openapi: 3.0.0\npaths: {/a: {get: {summary: !!python/name:os.getcwd text}}}"
    assert imported(spec).operations[0].summary == "text"


def test_a_refusal_quotes_no_value():
    assert "hunter2" not in refusal('openapi: 3.0.0\ntoken: "hunter2" x: [')


@pytest.mark.parametrize(
    "spec",
    [
        '{"openapi": "3.0.0", "paths": {"/a": {"get": {}}, "/a": {"post": {}}}}',
        "openapi: 3.0.0\npaths:\n  /a: {get: {}}\n  /a: {post: {}}",
    ],
)
def test_a_path_written_twice_is_warned_of(spec):
    assert imported(spec).warnings == ["The key /a is written twice; only the last one counts."]
