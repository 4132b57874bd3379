"""Content decoding that never produces more than it is asked for."""

import zlib

import brotli

ACCEPTED_ENCODINGS = "gzip, deflate, br"


class CorruptBodyError(Exception):
    pass


class BodyDecoder:
    def __init__(self, content_encoding: str) -> None:
        self._encoding = content_encoding.strip().lower()
        self._brotli = brotli.Decompressor() if self._encoding == "br" else None
        self._zlib: zlib._Decompress | None = None
        self._fed = False

    @property
    def unfinished(self) -> bool:
        """Whether compressed data has begun and not come to its end."""
        if self._brotli:
            return self._fed and not self._brotli.is_finished()
        return self._zlib is not None and not self._zlib.eof

    def feed(self, chunk: bytes, most: int) -> bytes:
        """Decode `chunk`. Once `most` bytes have come out, feed no more."""
        self._fed = True
        if self._zlib and self._zlib.eof:
            # zlib would keep whatever follows the end, without limit.
            return b""
        try:
            if self._brotli:
                return bytes(self._brotli.process(chunk, output_buffer_limit=most))[:most]
            if self._encoding in ("gzip", "x-gzip", "deflate"):
                self._zlib = self._zlib or zlib.decompressobj(self._window_bits(chunk))
                return self._zlib.decompress(chunk, most)
        except (zlib.error, brotli.error) as error:
            raise CorruptBodyError from error
        return chunk[:most]

    def _window_bits(self, first_chunk: bytes) -> int:
        if self._encoding != "deflate":
            return 16 + zlib.MAX_WBITS
        # Servers send "deflate" both with and without the zlib header.
        return zlib.MAX_WBITS if first_chunk[0] & 0x0F == 8 else -zlib.MAX_WBITS
