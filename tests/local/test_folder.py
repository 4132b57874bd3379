"""A data folder that cannot be used is refused by name, and left as it was."""

import re
import sqlite3
import threading
from contextlib import closing

import pytest

from proofscan.local.cloud.account import open_account
from proofscan.local.cloud.keys import Keys
from proofscan.local.folder import DataFolder, Endpoint, write_privately
from proofscan.model.errors import InvalidInputError

URL = "http://127.0.0.1:1"


@pytest.fixture
def folder(tmp_path):
    used = DataFolder(tmp_path / "a folder?#ü")
    with used.claim(), open_account(used, URL):
        return used


def with_an_empty_secret(folder):
    folder.keys.write_text(re.sub(r'(?<="AWSCURRENT":")\w+', "", folder.keys.read_text()))


def from_a_later_release(folder):
    with closing(sqlite3.connect(folder.database)) as connection:
        connection.execute("PRAGMA user_version = 99")


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda folder: folder.keys.unlink(), "keys.json is missing"),
        (lambda folder: folder.keys.write_text(""), "keys.json is damaged"),
        (lambda folder: folder.keys.write_bytes(b"\xff{"), "keys.json is damaged"),
        (lambda folder: folder.database.write_text("not a database" * 99), "cannot be opened"),
        (with_an_empty_secret, "keys.json is damaged"),
        (from_a_later_release, "written by a newer Proofscan"),
    ],
)
def test_a_damaged_folder_is_refused_and_not_written_to(folder, damage, message):
    damage(folder)
    before = {path: path.read_bytes() for path in folder.path.iterdir()}

    with pytest.raises(InvalidInputError, match=message), open_account(folder, URL):
        pass

    assert {path: path.read_bytes() for path in folder.path.iterdir()} == before


def test_a_file_is_no_folder(tmp_path):
    (tmp_path / "file").touch()

    with (
        pytest.raises(InvalidInputError, match="not a folder"),
        DataFolder(tmp_path / "file").claim(),
    ):
        pass


def test_a_killed_services_endpoint_is_forgotten(folder):
    left_behind = folder.path / "endpoint.json"
    write_privately(left_behind, Endpoint.fresh(URL, URL).model_dump_json())

    with folder.claim() as running:
        assert running is None
        assert not left_behind.exists()


def test_a_command_waits_for_another_to_let_go(folder):
    order = []

    def second():
        with folder.claim() as running:
            order.append(("second", running))

    waiting = threading.Thread(target=second)
    with folder.claim():
        waiting.start()
        waiting.join(0.3)
        order.append("first")
    waiting.join()

    assert order == ["first", ("second", None)]


def test_a_rotated_secret_and_the_one_before_it_survive_a_restart(tmp_path):
    def operations():
        return Keys(tmp_path / "keys.json", ["signing"]).secret_operations()

    def value(stage):
        return operations()["GetSecretValue"]({"SecretId": "signing", "VersionStage": stage})

    original = value("AWSCURRENT")
    for _ in range(2):
        operations()["PutSecretValue"]({"SecretId": "signing", "SecretString": "rotated"})

    assert (value("AWSCURRENT")["SecretString"], value("AWSPREVIOUS")) == ("rotated", original)
