"""The two ways to a tool server, each giving it no more than its own table names."""

import asyncio
import logging
import os
import shutil
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager, closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import urlsplit

import httpx2
from mcp import StdioServerParameters, stdio_client
from mcp.client.streamable_http import streamable_http_client
from pydantic import SecretStr

from doorstep.agents.contract import Person
from doorstep.agents.tools import assertion
from doorstep.agents.tools.settings import ToolServerSettings
from doorstep.config.secrets import MAX_SECRET_BYTES, Secrets
from doorstep.config.section import is_loopback
from doorstep.errors import ConfigError

MAX_HTTP_MESSAGE_BYTES = 4 << 20
LOGGED_STDERR_CHARS = 2000

Transport = AbstractAsyncContextManager[Any]

# These quote a server's messages, cut short where the redactor would not recognise a secret.
logging.getLogger("mcp.client.stdio").disabled = True
logging.getLogger("mcp.client.streamable_http").disabled = True


class Stderr(asyncio.Protocol):
    """The start of what a child says there. It is logged, redacted, only if the child fails."""

    def __init__(self) -> None:
        self.start = bytearray()

    def data_received(self, data: bytes) -> None:
        # Enough beyond the logged part to hold the whole of any secret that begins within it.
        if len(self.start) < 4 * LOGGED_STDERR_CHARS + MAX_SECRET_BYTES:
            self.start += data


class Transports:
    def __init__(
        self, name: str, settings: ToolServerSettings, secrets: Secrets, signer: assertion.Signer
    ) -> None:
        if settings.command:
            _check_command(name, settings, secrets.home)
        self._settings = settings
        self._signer = signer
        self._secret_env = {key: secrets.read(file) for key, file in settings.secret_env.items()}
        self._token = secrets.read(settings.token_file) if settings.token_file else None
        files = settings.personal_files or {}
        self._personal = {who.lower(): secrets.read(file) for who, file in files.items()}

    def admits(self, person: Person) -> bool:
        return self._settings.personal_files is None or self._credential(person) is not None

    def open(self, person: Person, stderr: Stderr) -> Transport:
        url = self._settings.url
        return self._http(url, person) if url else self._stdio(person, stderr)

    def _credential(self, person: Person) -> SecretStr | None:
        by_id = self._personal.get(person.id.lower())
        return by_id or (self._personal.get(person.email.lower()) if person.email else None)

    @asynccontextmanager
    async def _stdio(self, person: Person, stderr: Stderr) -> AsyncIterator[Any]:
        settings = self._settings
        secret_env = dict(self._secret_env)
        if settings.personal_env and (credential := self._credential(person)):
            secret_env[settings.personal_env] = credential
        # The SDK adds HOME, PATH, USER and the like, and nothing else of ours.
        env = settings.env | {key: secret.get_secret_value() for key, secret in secret_env.items()}
        program, *arguments = settings.command
        reading, writing = os.pipe()
        loop = asyncio.get_running_loop()
        with os.fdopen(writing, "w") as errlog, TemporaryDirectory(prefix="doorstep-") as empty:
            pipe, _ = await loop.connect_read_pipe(lambda: stderr, os.fdopen(reading, "rb"))
            child = StdioServerParameters(
                command=program,
                args=arguments,
                env=env,
                cwd=settings.cwd.expanduser() if settings.cwd else empty,
            )
            with closing(pipe):
                async with stdio_client(child, errlog) as streams:
                    yield streams

    @asynccontextmanager
    async def _http(self, url: str, person: Person) -> AsyncIterator[Any]:
        async def say_who_acts(request: httpx2.Request) -> None:
            request.headers[assertion.HEADER] = self._signer.sign(person)

        headers = {"Accept-Encoding": "identity"}
        if token := self._credential(person) or self._token:
            headers["Authorization"] = f"Bearer {token.get_secret_value()}"
        client = httpx2.AsyncClient(
            headers=headers,
            timeout=httpx2.Timeout(10, read=None),  # a call has a deadline of its own
            trust_env=not is_loopback(urlsplit(url).hostname or ""),  # for proxies
            event_hooks={"request": [say_who_acts], "response": [_bound_body]},
        )
        transport = streamable_http_client(
            url, http_client=client, max_sse_event_size=MAX_HTTP_MESSAGE_BYTES
        )
        async with client, transport as streams:
            yield streams


class _BoundedBody(httpx2.AsyncByteStream):
    def __init__(self, body: httpx2.AsyncByteStream) -> None:
        self._body = body

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        async for chunk in self._body:
            size += len(chunk)
            if size > MAX_HTTP_MESSAGE_BYTES:
                raise httpx2.StreamError(f"it is over {MAX_HTTP_MESSAGE_BYTES >> 20} MiB")
            yield chunk

    async def aclose(self) -> None:
        await self._body.aclose()


async def _bound_body(response: httpx2.Response) -> None:
    """The SDK bounds each event of a stream, but would read, and inflate, any other body."""
    response.headers.pop("Content-Encoding", None)
    streamed = response.headers.get("Content-Type", "").lower().startswith("text/event-stream")
    if not streamed and isinstance(response.stream, httpx2.AsyncByteStream):
        response.stream = _BoundedBody(response.stream)


def _check_command(name: str, settings: ToolServerSettings, home: Path) -> None:
    program = settings.command[0]
    relative = "/" in program and not Path(program).is_absolute()
    if relative or not shutil.which(program, path=settings.env.get("PATH")):
        raise ConfigError(
            f"tools.{name}: can't find `{program}`. Install it, or give its full path."
        )
    if settings.cwd:
        folder = (home / settings.cwd.expanduser()).resolve()
        outside = settings.cwd.expanduser().is_absolute() and not folder.is_relative_to(
            home.resolve()
        )
        if not (outside and folder.is_dir()):
            raise ConfigError(
                f"tools.{name}: `cwd` must be the full path of a folder outside {home}."
            )
