import copy
import json
import re

import pytest

from proofscan.api.app import api_document
from tests.contract.compatibility import breaking_changes
from tests.contract.edits import BREAKING, HARMLESS
from tests.contract.published import DOCUMENT, RELEASES, document_text


def operations():
    return [operation for path in api_document()["paths"].values() for operation in path.values()]


def changes_after(edit):
    edited = copy.deepcopy(api_document())
    edit(edited)
    return breaking_changes(api_document(), edited)


def test_the_committed_document_is_current():
    current = DOCUMENT.read_text(encoding="utf-8") == document_text()
    assert current, "The API has changed: run `make openapi` and commit docs/openapi.json"


def test_nothing_breaks_a_client_of_any_release():
    released = list(RELEASES.glob("*/openapi.json"))
    assert released
    for path in released:
        assert breaking_changes(json.loads(path.read_bytes()), api_document()) == []


@pytest.mark.parametrize("name", BREAKING)
def test_a_breaking_change_is_caught(name):
    assert changes_after(BREAKING[name])


@pytest.mark.parametrize("name", HARMLESS)
def test_a_harmless_change_is_let_through(name):
    assert changes_after(HARMLESS[name]) == []


def test_each_operation_has_a_name_of_its_own():
    names = [operation["operationId"] for operation in operations()]
    assert len(set(names)) == len(names)
    assert [name for name in names if not re.fullmatch(r"[a-z]+(_[a-z]+){0,4}", name)] == []
