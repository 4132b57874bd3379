"""Findings of a realistic size."""

import secrets

from proofscan.model.finding import Exchange, Finding, Proof, finding_id, fingerprint_of
from proofscan.model.vocabulary import Confidence, Severity

TARGET = "https://staging.example.com"
PROSE = "The value reaches the database as part of the query, so a caller can rewrite it. " * 4


def sample_finding(number: int, namespace: str = "") -> Finding:
    """About 5 KB, with two exchanges of some 30 lines each."""
    route = f"/catalogue/section-{number}/items"
    headers = "".join(f"X-Header-{line}: {secrets.token_hex(14)}\r\n" for line in range(7))
    body = "".join(f"<li data-id='{secrets.token_hex(20)}'>Лампа {n}</li>\n" for n in range(15))
    exchange = Exchange(
        request=f"GET {route}?q=lamp%27 HTTP/1.1\r\n{headers}",
        response=f"HTTP/1.1 200 OK\r\n{headers}\r\n{body}",
        status=200,
        elapsed_ms=20,
    )
    fingerprint = fingerprint_of("sql_injection", "GET", route, "q")
    curl = f"curl '{TARGET}{route}?q=lamp%27'"
    return Finding(
        id=finding_id(namespace, fingerprint),
        fingerprint=fingerprint,
        check_id="sql_injection",
        title="SQL injection",
        severity=list(Severity)[number % len(Severity)],
        confidence=Confidence.CONFIRMED,
        cwe=89,
        url=TARGET + route,
        method="GET",
        route=route,
        parameter="q",
        description=PROSE,
        remediation=PROSE,
        proof=Proof(summary=PROSE, control=exchange, probe=exchange, evidence="Лампа 7", curl=curl),
    )
