"""Each format read back as its users' programs would read it."""

import csv
import io
import json

from lxml import etree
from markdown_it import MarkdownIt
from pypdf import PdfReader
from rich.console import Console
from selectolax.lexbor import LexborHTMLParser

from proofscan.formats.kinds import ReportFormat
from proofscan.formats.render import render
from proofscan.formats.terminal import print_summary

EVERY_FORMAT = [*ReportFormat, "terminal"]


def as_json(report, kind):
    return json.loads(render(report, ReportFormat(kind)))


def as_junit(report):
    return etree.fromstring(render(report, ReportFormat.JUNIT))


def as_rows(report):
    text = render(report, ReportFormat.CSV).decode("utf-8-sig")
    return list(csv.DictReader(io.StringIO(text, newline="")))


def as_page(report, kind="html"):
    text = render(report, ReportFormat(kind)).decode()
    if kind == "markdown":
        text = MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(text)
    return LexborHTMLParser(text)


def pdf_pages(content):
    return [page.extract_text() for page in PdfReader(io.BytesIO(content)).pages]


def on_terminal(report, **options):
    console = Console(file=io.StringIO(), **{"width": 400, "force_terminal": False} | options)
    print_summary(report, console)
    return console.file.getvalue()


def _strings(value):
    if isinstance(value, dict):
        value = list(value.values())
    return "\n".join(map(_strings, value)) if isinstance(value, list) else str(value)


def what_a_reader_sees(report, kind):
    match kind:
        case "terminal":
            return on_terminal(report)
        case "pdf":
            return " ".join(" ".join(pdf_pages(render(report, ReportFormat.PDF))).split())
        case "html" | "markdown":
            return as_page(report, kind).body.text()
        case "csv":
            return _strings(as_rows(report))
        case "junit":
            return _strings([[each.text, *each.values()] for each in as_junit(report).iter()])
    return _strings(as_json(report, kind))
