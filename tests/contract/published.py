"""The committed OpenAPI document, and what the last release published. Run it to write them.

python -m tests.contract.published document    docs/openapi.json and proofscan.schema.json
python -m tests.contract.published release     that, a copy, the public names and stored data
"""

import json
import shutil
import sqlite3
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from proofscan import __version__
from proofscan.api.app import api_document
from proofscan.cli.config_schema import schema_text
from tests.contract.confined import confined_service, logged_in
from tests.contract.engine_data import write_engine_data
from tests.contract.furnishing import furnish, running_site
from tests.contract.names import public_names
from tests.contract.team_furnishing import furnish_for_a_team

DOCUMENT = Path(__file__).parents[2] / "docs" / "openapi.json"
RELEASES = Path(__file__).with_name("releases")
# Stored URLs outlive the run that wrote them, so whoever opens the folder serves this port first.
SITE_PORT = 28471


def document_text():
    return json.dumps(api_document(), indent=1, ensure_ascii=False) + "\n"


def _write_data_folder(release):
    with tempfile.TemporaryDirectory() as scratch, running_site(SITE_PORT) as site:
        with confined_service(scratch, site.url) as url, logged_in(url) as client:
            contents = furnish(client, site)
            contents |= furnish_for_a_team(client, site, contents)
        shutil.rmtree(release / "data", ignore_errors=True)
        (release / "data").mkdir()
        shutil.copyfile(Path(scratch, "keys.json"), release / "data" / "keys.json")
        with closing(sqlite3.connect(Path(scratch, "data.sqlite"))) as database:
            database.execute("VACUUM INTO ?", [str(release / "data" / "data.sqlite")])
    (release / "contents.json").write_text(json.dumps(contents, indent=1) + "\n")


def main(what):
    DOCUMENT.write_text(document_text(), encoding="utf-8")
    DOCUMENT.with_name("proofscan.schema.json").write_text(schema_text(), encoding="utf-8")
    if what == "release":
        release = RELEASES / __version__
        release.mkdir(parents=True, exist_ok=True)
        (release / "openapi.json").write_text(json.dumps(api_document(), separators=(",", ":")))
        (release / "names.txt").write_text("".join(f"{name}\n" for name in sorted(public_names())))
        _write_data_folder(release)
        write_engine_data(release)


if __name__ == "__main__":
    if sys.argv[1:] not in (["document"], ["release"]):
        sys.exit(__doc__)
    main(sys.argv[1])
