"""Reads the addresses in response headers, and in `<meta http-equiv>` copies of them."""

import re

from proofscan.engine.discovery.harvest import Harvest
from proofscan.engine.discovery.shapes import Purpose

_REFRESH = re.compile(r"""\s*[\d.]+\s*[;,\s]\s*(?:url\s*=\s*)?(["']?)(.+)""", re.I | re.DOTALL)
_LINK = re.compile(r"<([^<>]*)>")
_REPORT_URI = re.compile(r"report-uri\s+([^;]+)", re.IGNORECASE)


def read_header(name: str, value: str, harvest: Harvest) -> None:
    match name.lower():
        case "location" | "content-location" | "hx-redirect" | "x-pingback":
            harvest.link(value)
        case "refresh" if refresh := _REFRESH.match(value):
            quote, target = refresh.groups()
            harvest.link(target.partition(quote)[0] if quote else target)
        case "link":
            for reference in _LINK.findall(value):
                harvest.link(reference)
        case "content-security-policy" | "content-security-policy-report-only":
            for reference in " ".join(_REPORT_URI.findall(value)).split():
                harvest.guess(reference)
        case "sourcemap" | "x-sourcemap":
            harvest.link(value, Purpose.MEDIA)
