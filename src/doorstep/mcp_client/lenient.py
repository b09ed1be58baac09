"""Finds each message in a server's bytes, and mends it before the SDK parses it."""

import codecs
from collections.abc import AsyncIterator
from typing import TYPE_CHECKING

import httpx2

from doorstep.mcp_client.mending import mended

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

STDIO_ENCODING = "doorstep_mended_json_lines"
"""UTF-8 that mends each line. The encoding is the SDK's only hook between a pipe and its parser."""

# The SDK fails the call on this as unreadable. A broken stream it would take for a lost server.
_OVERSIZED_EVENT = b"data: too large\n\n"


class _LineDecoder(codecs.IncrementalDecoder):
    def __init__(self, errors: str = "replace") -> None:
        super().__init__(errors)
        self._pending = bytearray()

    def decode(self, input: "ReadableBuffer", final: bool = False) -> str:
        ended, newline, rest = bytes(input).rpartition(b"\n")
        if not newline:
            self._pending += rest
            return ""
        lines, self._pending = bytes(self._pending + ended).split(b"\n"), bytearray(rest)
        return "".join(f"{mended(line).decode(errors=self.errors)}\n" for line in lines)


def _find_codec(name: str) -> codecs.CodecInfo | None:
    if name != STDIO_ENCODING:
        return None
    utf8 = codecs.lookup("utf-8")
    return codecs.CodecInfo(utf8.encode, utf8.decode, incrementaldecoder=_LineDecoder, name=name)


codecs.register(_find_codec)


class MendedBody(httpx2.AsyncByteStream):
    """A body that is one message."""

    def __init__(self, body: httpx2.AsyncByteStream) -> None:
        self._body = body

    async def __aiter__(self) -> AsyncIterator[bytes]:
        yield mended(b"".join([chunk async for chunk in self._body]))

    async def aclose(self) -> None:
        await self._body.aclose()


class MendedEvents(httpx2.AsyncByteStream):
    """A stream of server-sent events. It ends at one that is over the limit."""

    def __init__(self, body: httpx2.AsyncByteStream, max_bytes: int) -> None:
        self._body = body
        self._max_bytes = max_bytes

    async def __aiter__(self) -> AsyncIterator[bytes]:
        event, after_cr = bytearray(), False
        async for chunk in self._body:
            for line in chunk.splitlines(keepends=True):
                split_crlf, after_cr = after_cr and line == b"\n", line.endswith(b"\r")
                if split_crlf:
                    continue
                content = line.rstrip(b"\r\n")
                event += content if content == line else content + b"\n"
                if len(event) > self._max_bytes:
                    yield _OVERSIZED_EVENT
                    return
                if event.endswith(b"\n\n"):
                    yield _mended_event(bytes(event))
                    event.clear()

    async def aclose(self) -> None:
        await self._body.aclose()


def _mended_event(event: bytes) -> bytes:
    lines = [line for line in event.split(b"\n") if line]
    data = b"\n".join(line.removeprefix(b"data:") for line in lines if line.startswith(b"data:"))
    if (sound := mended(data)) == data:
        return event
    others = [line for line in lines if not line.startswith(b"data:")]
    return b"\n".join([*others, b"data: " + sound, b"\n"])
