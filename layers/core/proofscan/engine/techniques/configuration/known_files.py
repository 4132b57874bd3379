"""Asks for files that should not be served, and believes only their content."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import product
from urllib.parse import urlsplit

from proofscan.engine.messages.answer import Answer
from proofscan.engine.messages.users import Credentials, User
from proofscan.engine.runtime.check import Flaw, Skip
from proofscan.engine.runtime.probes import SiteProbe
from proofscan.engine.techniques.configuration.file_servers import tries_rare_names
from proofscan.model.vocabulary import Depth, Severity

# Enough to recognise a file by; the rest of a dump is not ours to fetch.
_BEGINNING = {"Range": "bytes=0-16383", "Accept-Encoding": "identity"}
_READ_BYTES = 200_000
_MOST_FOLDERS = 20


@dataclass(frozen=True)
class KnownFile:
    what: str
    # Other names of one thing: the first that is served ends the search.
    paths: tuple[str, ...]
    # What it matches is quoted in the finding, so it must match no secret.
    content: bytes
    severity: Severity | None = None
    # A page is read whole and as a stranger; a file is never HTML.
    is_page: bool = False
    # How many of the paths are common enough to ask of a site that seems to serve no files.
    common: int = 0

    def evidence_in(self, answer: Answer) -> str | None:
        starts_as_html = re.match(rb"\s*<(?:!doctype|html|head|body)", answer.body, re.IGNORECASE)
        if not answer.ok or (starts_as_html and not self.is_page and b"<?php" not in answer.body):
            return None
        match = re.search(self.content, answer.body[:_READ_BYTES].removeprefix(b"\xef\xbb\xbf"))
        return re.sub(rb"[^ -~]", b".", match[0].strip()).decode()[:200] if match else None


def folders_to_search(probe: SiteProbe) -> list[str]:
    """The top of the scope and, at `deep`, the folders right under it."""
    base = probe.base_url
    inside = (e.url.partition("?")[0] for e in probe.endpoints if e.url.startswith(base))
    parts = (url.removeprefix(base).partition("/") for url in inside)
    below = sorted({f"{base}{name}/" for name, slash, _ in parts if slash})
    return [base, *(below[:_MOST_FOLDERS] if probe.depth is Depth.DEEP else ())]


async def find_files(
    probe: SiteProbe, known_files: Iterable[KnownFile], folders: Iterable[str]
) -> list[Flaw]:
    all_names = await tries_rare_names(probe)

    async def search(place: tuple[str, KnownFile]) -> Flaw | None:
        folder, known = place
        for path in known.paths if all_names else known.paths[: known.common]:
            if flaw := await find_file(probe, known, folder + path):
                return flaw
        return None

    return [flaw for flaw in await probe.each(product(folders, known_files), search) if flaw]


async def find_file(probe: SiteProbe, known: KnownFile, url: str) -> Flaw | None:
    # Sent as they are, so that a refusal is not mistaken for a lost session.
    user: User | Credentials = User.ANONYMOUS if known.is_page else probe.credentials()
    headers = {} if known.is_page else _BEGINNING
    try:
        if not known.evidence_in(await probe.fetch(url, user=user, headers=headers)):
            return None
        missing = f"{url.rstrip('/').rpartition('/')[0]}/{probe.marker()}"
        control = await probe.fetch(missing, user=user, headers=headers)
        answer = await probe.fetch(url, user=user, headers=headers)
    except Skip:
        # One excluded path does not stop the search.
        return None
    evidence = known.evidence_in(answer)
    if evidence is None or known.evidence_in(control):
        return None
    summary = f"{urlsplit(url).path} serves {known.what}; a made-up name beside it does not."
    return Flaw(summary, showing_only(answer, evidence), control, evidence, severity=known.severity)


def showing_only(answer: Answer, evidence: str) -> Answer:
    """The answer as a report may show it: what else it holds may be secret."""
    body = f"{evidence}\n[the rest is withheld]".encode()
    headers = tuple(
        (name, value.partition(";")[0] if name.lower() == "content-type" else value)
        for name, value in answer.response.headers
    )
    return replace(answer, response=replace(answer.response, headers=headers, body=body))
