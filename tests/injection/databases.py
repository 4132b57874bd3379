"""Real databases for one test module, reachable only through a socket in their own folder."""

import os
import shutil
import sqlite3
import subprocess
import tempfile
import time
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path

import psycopg
import pymysql

from tests.support.programs import require_program

_ROWS = [
    "CREATE TABLE items (id INT PRIMARY KEY, name VARCHAR(500), kind VARCHAR(20), hits INT)",
    "INSERT INTO items VALUES (1, 'green apple', 'fruit', 0), (2, 'pear', 'fruit', 0),"
    " (3, 'leek', 'vegetable', 0), (4, 'apple pie', 'baked', 0)",
    "CREATE TABLE visits (agent TEXT, hits INT)",
]


class Database:
    def __init__(self, connect, error, placeholder):
        self._connect = connect
        self.error = error
        self.placeholder = placeholder
        for statement in _ROWS:
            self.run(statement)

    def run(self, sql, *values):
        with self.cursor() as cursor:
            cursor.execute(sql, *([values] if values else []))
            return list(cursor.fetchall()) if cursor.description else cursor.rowcount

    @contextmanager
    def cursor(self):
        with closing(self._connect()) as connection, closing(connection.cursor()) as cursor:
            yield cursor

    def keys_written_by(self, cursor, update):
        """The rows whose `hits` the statement sets. It is rolled back."""
        cursor.execute("BEGIN")
        try:
            cursor.execute(update)
            cursor.execute("SELECT id FROM items WHERE hits IS NULL OR hits <> 0")
            return {key for (key,) in cursor.fetchall()}
        except self.error:
            return set()
        finally:
            cursor.execute("ROLLBACK")


@contextmanager
def sqlite():
    with tempfile.TemporaryDirectory() as folder:

        def connect():
            connection = sqlite3.connect(f"{folder}/db", isolation_level=None, timeout=60)
            connection.execute("PRAGMA synchronous = OFF")
            return connection

        yield Database(connect, sqlite3.Error, "?")


@contextmanager
def postgresql():
    folders = [*map(str, Path("/usr/lib/postgresql").glob("*/bin")), os.environ["PATH"]]
    initdb = Path(require_program("initdb", "install postgresql", os.pathsep.join(folders)))
    with _folder() as folder:
        _run([initdb, "-D", "data", "-U", "test", "-A", "trust", "--no-sync"], folder)
        command = [initdb.with_name("postgres"), "-D", "data", "-k", folder, "-h", "", "-F"]
        connect = partial(
            psycopg.connect, host=folder, user="test", dbname="postgres", autocommit=True
        )
        with _serving(command, folder, connect):
            yield Database(connect, psycopg.Error, "%s")


@contextmanager
def mariadb():
    path = os.pathsep.join(["/usr/sbin", os.environ["PATH"]])
    server = require_program("mariadbd", "install mariadb-server", path)
    with _folder() as folder:
        # Without grant tables the server needs no installed system database.
        options = ["--skip-networking", "--skip-grant-tables", "--innodb-log-file-size=4M"]
        # As on many older servers: text that is taken for a number is 0, not an error.
        options.append("--sql-mode=")
        command = [server, "--no-defaults", f"--datadir={folder}", f"--socket={folder}/s", *options]
        connect = partial(
            pymysql.connect, unix_socket=f"{folder}/s", autocommit=True, ssl_disabled=True
        )
        with _serving([*command, "--innodb-flush-log-at-trx-commit=0"], folder, connect):
            with connect() as connection:
                connection.query("CREATE DATABASE shop")
            yield Database(partial(connect, database="shop"), pymysql.Error, "%s")


# Neither server runs as root.
_USER = "nobody" if os.geteuid() == 0 else None


@contextmanager
def _folder():
    with tempfile.TemporaryDirectory() as folder:
        if _USER:
            shutil.chown(folder, _USER)
        yield folder


def _run(command, folder):
    subprocess.run(command, cwd=folder, user=_USER, check=True, capture_output=True)


@contextmanager
def _serving(command, folder, connect):
    log = Path(folder, "server.log")
    with log.open("w") as output:
        server = subprocess.Popen(command, cwd=folder, user=_USER, stdout=output, stderr=output)
    try:
        while not _answers(connect):
            assert server.poll() is None, log.read_text()
            time.sleep(0.05)
        yield
    finally:
        server.terminate()
        server.wait()


def _answers(connect):
    try:
        connect().close()
    except (psycopg.OperationalError, pymysql.OperationalError):
        return False
    return True
