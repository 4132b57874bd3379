"""The client against loopback servers of the test's own."""

import asyncio
import gzip
import ssl
import tracemalloc
import zlib
from contextlib import asynccontextmanager
from ipaddress import ip_network

import brotli
import pytest
import trustme
from aiohttp import web

from proofscan.net import errors
from proofscan.net.client import RESPONSE_BYTES, HttpClient
from proofscan.net.messages import Request
from proofscan.net.policy import AddressPolicy
from proofscan.net.tls import TlsOptions
from tests.support.servers import serving

pytestmark = pytest.mark.anyio

TEXT = b"<p>Some words</p>" * 500


async def loopback(_host):
    return ["127.0.0.1"]


POLICY = AddressPolicy((ip_network("127.0.0.1/32"),), resolver=loopback)


@asynccontextmanager
async def saying(*chunks, hang_up=True, heard=None):
    """A server that answers any request with these bytes."""

    async def answer(reader, writer):
        try:
            head = await reader.readuntil(b"\r\n\r\n")
            if heard is not None:
                heard.append(head.decode())
            for chunk in chunks:
                writer.write(chunk)
                await writer.drain()
            if not hang_up:
                await reader.read()
        except (ConnectionError, asyncio.IncompleteReadError):
            pass
        finally:
            writer.close()

    async with await asyncio.start_server(answer, "127.0.0.1", 0) as server:
        yield f"http://app.invalid:{server.sockets[0].getsockname()[1]}"


async def get(url, headers=(), tls=None, **limits):
    async with HttpClient(POLICY, tls) as client:
        return await client.send(Request("GET", url, headers), **limits)


def head(*lines):
    return "\r\n".join(["HTTP/1.1 200 OK", *lines, "", ""]).encode()


async def test_the_path_goes_out_as_written_under_the_hosts_name():
    heard = []
    async with saying(head(), heard=heard) as origin:
        await get(f"{origin}/a/../%2e%2E//b?x=%27'&y")
    assert heard[0].startswith("GET /a/../%2e%2E//b?x=%27'&y HTTP/1.1\r\nHost: app.invalid:")
    assert "User-Agent: Proofscan/" in heard[0]


async def test_no_redirect_is_followed_and_no_cookie_kept():
    heard = []
    moved = (
        b"HTTP/1.1 302 Found\r\nLocation: /inner\r\nSet-Cookie: a=1\r\nConnection: close\r\n\r\n"
    )
    async with saying(moved, heard=heard) as origin, HttpClient(POLICY) as client:
        statuses = [(await client.send(Request("GET", origin))).status for _ in range(2)]
    assert (statuses, len(heard), "Cookie" in heard[1]) == ([302, 302], 2, False)


@pytest.mark.parametrize(
    ("path", "headers"),
    [
        ("/", (("X-A", "1\r\nX-B: 2"),)),
        ("/a HTTP/1.0 b", ()),
        ("/", (("X-A: 1", "2"),)),
        ("/", (("Content-Length", "5"),)),
    ],
)
async def test_a_request_cannot_smuggle_another(path, headers):
    heard = []
    async with saying(head(), heard=heard) as origin:
        with pytest.raises(errors.UnsendableError):
            await get(origin + path, headers)
    assert heard == []


def raw_deflate(data):
    squeezer = zlib.compressobj(wbits=-15)
    return squeezer.compress(data) + squeezer.flush()


@pytest.mark.parametrize(
    ("encoding", "compress"),
    [
        ("gzip", gzip.compress),
        ("deflate", zlib.compress),
        ("deflate", raw_deflate),
        ("BR", brotli.compress),
    ],
)
async def test_each_encoding_is_decoded_and_a_broken_one_is_cut(encoding, compress):
    start, packed = head(f"Content-Encoding: {encoding}"), compress(TEXT)
    async with saying(start, packed[:5], packed[5:]) as origin:
        whole = await get(origin)
    async with saying(start, packed[:-8]) as origin:
        broken = await get(origin)
    assert (whole.body, whole.cut, broken.cut) == (TEXT, None, "corrupt compression")


def gzip_bomb():
    squeezer = zlib.compressobj(wbits=31)
    first, again = (
        squeezer.compress(bytes(1 << 20)) + squeezer.flush(zlib.Z_FULL_FLUSH) for _ in "ab"
    )
    return [first, *[again * 100] * 40]


@pytest.mark.parametrize(
    ("encoding", "chunks"),
    [
        ("gzip", gzip_bomb),
        ("br", lambda: [brotli.compress(bytes(1 << 27), quality=1)]),
        ("identity", lambda: [bytes(1 << 16)] * 2000),
        ("gzip", lambda: [gzip.compress(b"short"), *[bytes(1 << 16)] * 2000]),
    ],
    ids=["gzip", "brotli", "plain", "after the end"],
)
async def test_a_bomb_is_cut_in_bounded_memory(encoding, chunks):
    async with saying(head(f"Content-Encoding: {encoding}"), *chunks()) as origin:
        tracemalloc.start()
        try:
            response = await get(origin)
            peak = tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()
    assert (response.cut, len(response.body) <= RESPONSE_BYTES) == (
        "larger than 2,097,152 bytes",
        True,
    )
    assert peak < 16 * RESPONSE_BYTES


async def test_a_body_of_exactly_the_limit_is_whole():
    async with saying(head(), TEXT) as origin:
        assert (await get(origin, max_bytes=len(TEXT))).cut is None
        assert (await get(origin, max_bytes=len(TEXT) - 1)).body == TEXT[:-1]


async def test_silence_before_and_after_the_headers():
    async with saying(hang_up=False) as origin:
        with pytest.raises(errors.NoAnswerError):
            await get(origin, timeout=0.2)
    async with saying(head(), b"part", hang_up=False) as origin:
        response = await get(origin, timeout=1.5)
    assert (response.body, response.cut) == (b"part", "not finished in time")


async def test_a_connection_that_ends_early():
    async with saying(head("Content-Length: 99"), b"part") as origin:
        assert (await get(origin)).cut == "connection dropped"
    for junk in (b"", b"SSH-2.0-server\r\n", head("X-Long: " + "a" * 100_000)):
        async with saying(junk) as origin:
            with pytest.raises(errors.DroppedError):
                await get(origin)


async def test_certificates_are_checked_against_the_name_not_the_address():
    async def fine(_):
        return web.Response()

    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("app.invalid").configure_cert(context)
    trusting = TlsOptions(ca_certificate=authority.cert_pem.bytes().decode())
    with serving(fine, context) as by_address:
        by_name = by_address.replace("127.0.0.1", "app.invalid")
        assert (await get(by_name, tls=trusting)).ok
        assert (await get(by_address, tls=TlsOptions(verify=False))).ok
        for url, tls in ((by_name, None), (by_address, trusting)):
            with pytest.raises(errors.UntrustedCertificateError):
                await get(url, tls=tls)
    with serving(fine) as plain, pytest.raises(errors.TlsError):
        await get(plain.replace("http:", "https:"))
