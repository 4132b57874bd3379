"""Database dumps, archives and editors' copies of source files that were left on the server."""

import re
from functools import partial

from proofscan.engine.runtime.check import Capability, Flaw, site_check
from proofscan.engine.runtime.probes import SiteProbe
from proofscan.engine.techniques.configuration.file_servers import tries_rare_names
from proofscan.engine.techniques.configuration.known_files import KnownFile, find_file, find_files
from proofscan.model.finding import CheckInfo
from proofscan.model.vocabulary import Depth, Severity

INFO = CheckInfo(
    id="exposed_backup",
    title="Backup exposed",
    cwe=538,
    severity=Severity.HIGH,
    depth=Depth.STANDARD,
    description=(
        "A database dump, an archive or a copy of a source file is served under a name that is "
        "easy to guess."
    ),
    remediation=(
        "Delete the file from the server, keep backups outside the published folder, and replace "
        "any password or key that it holds."
    ),
    grants=(Capability.READ_SOURCE,),
)

_DUMP = (
    rb"(?im)^(?:-- (?:MySQL|MariaDB) dump|-- PostgreSQL database dump"
    rb"|CREATE TABLE [\w`\". ]{1,80}\(|INSERT INTO [\w`\".]{1,80}(?= ?\(| VALUES))"
)
_SOURCE = (
    rb"(?m)<\?php\s|<%@ ?(?:[Pp]age|taglib)\b|\A#!/\S+|\Ab0VIM"
    rb"|^from [\w.]+ import \w+|^(?:SECRET_KEY|DATABASES) =(?= )"
)
_FILES = (
    *(
        KnownFile("a database dump", (f"{name}.sql",), _DUMP, common=int(name == "backup"))
        for name in ("backup", "dump", "db", "database")
    ),
    KnownFile(
        "a database",
        ("db.sqlite3", "db.sqlite", "database.sqlite", "database.db", "app.db"),
        rb"\ASQLite format 3",
        common=1,
    ),
    KnownFile("an archive", ("backup.zip", "site.zip", "www.zip"), rb"\APK\x03\x04", common=1),
    KnownFile(
        "an archive",
        ("backup.tar.gz", "backup.tgz", "backup.sql.gz", "dump.sql.gz"),
        rb"\A\x1f\x8b\x08",
    ),
)
_USUAL_SOURCES = (
    "index.php",
    "config.php",
    "wp-config.php",
    "config/config.inc.php",
    "app.py",
    "settings.py",
)
_SERVER_SIDE = re.compile(r"\.(?:php|jsp|aspx?|py|pl|cgi|rb)$")
_SUFFIXES = (".bak", "~", ".old", ".orig", ".save")
# How many of the site's own source files, and how many of the suffixes, are tried.
_EFFORT = {Depth.STANDARD: (10, 2), Depth.DEEP: (50, len(_SUFFIXES))}


@site_check(INFO)
async def check(probe: SiteProbe) -> list[Flaw]:
    flaws = await find_files(probe, _FILES, [probe.base_url])
    if not await tries_rare_names(probe):
        return flaws
    most_files, most_suffixes = _EFFORT.get(probe.depth, _EFFORT[Depth.STANDARD])
    seen = {endpoint.url.partition("?")[0] for endpoint in probe.endpoints}
    own = sorted(url for url in seen if url.startswith(probe.base_url) and _SERVER_SIDE.search(url))
    usual = [probe.base_url + name for name in _USUAL_SOURCES]
    copy = KnownFile("a copy of server-side source code", (), _SOURCE)
    sources = dict.fromkeys([*usual, *own[:most_files]])
    names = [source + suffix for source in sources for suffix in _SUFFIXES[:most_suffixes]]
    return flaws + [f for f in await probe.each(names, partial(find_file, probe, copy)) if f]
