"""A client that stays open between calls, in a task of its own."""

import asyncio
from typing import Any

import anyio
from mcp import Client, types

from doorstep.mcp_client.transports import Transport

MAX_LIST_PAGES = 50
MAX_LISTED_TOOLS = 1000


class OpenClient:
    def __init__(self, transport: Transport, **options: Any) -> None:
        """The options are the SDK client's."""
        self._client = Client(
            transport,
            client_info=types.Implementation(name="doorstep", version="1"),
            validate_tool_results=False,  # whoever uses a result checks what it needs
            cache=None,
            **options,
        )
        self._ready = asyncio.Event()
        self._error: Exception | None = None
        self._lifetime = anyio.CancelScope()
        self.closed = asyncio.create_task(self._keep_open())
        """Done once the child process or the HTTP session is gone."""

    def close(self) -> None:
        self._lifetime.cancel()

    async def ready(self) -> Client:
        """Raises whatever kept the connection from opening, or has ended it."""
        await self._ready.wait()
        if self._error:
            raise self._error
        return self._client

    async def list_tools(self) -> list[types.Tool]:
        await self.ready()
        tools: list[types.Tool] = []
        cursor = None
        for _ in range(MAX_LIST_PAGES):
            page = await self._client.list_tools(cursor=cursor)
            tools += page.tools
            cursor = page.next_cursor
            if cursor is None or len(tools) >= MAX_LISTED_TOOLS:
                break
        return tools[:MAX_LISTED_TOOLS]

    async def _keep_open(self) -> None:
        """The SDK's contexts must be left by the task that entered them, not by a caller."""
        try:
            with self._lifetime:
                async with self._client:
                    self._ready.set()
                    await anyio.sleep_forever()
        except Exception as error:
            self._error = error
        finally:
            self._error = self._error or ConnectionError("the connection is closed")
            self._ready.set()


def describe(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    # A validation error quotes part of its input, and part of a secret can't be redacted.
    return "its answer was malformed" if "input_value=" in str(error) else str(error) or repr(error)
