"""One connection to a tool server. It serves one person, and one call at a time."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

import anyio
from mcp import Client, types

from doorstep.agents.tools.transports import Transport

MAX_LIST_PAGES = 50
MAX_LISTED_TOOLS = 1000
MAX_ROUNDS = 10
"""How often one call may ask for input."""

Outcome = types.CallToolResult | types.InputRequiredResult
Elicit = Callable[[dict[str, Any]], Awaitable[types.ElicitResult]]
_Question = tuple[dict[str, Any], asyncio.Future[types.ElicitResult]]


class Connection:
    """A server's live question doesn't name its call. With one call at a time, it needn't."""

    def __init__(self, transport: Transport) -> None:
        self._client = Client(
            transport,
            client_info=types.Implementation(name="doorstep", version="1"),
            elicitation_callback=self._relay,
            elicitation_capabilities=types.ElicitationCapability(
                form=types.FormElicitationCapability()
            ),
            validate_tool_results=False,  # results go to a model, as text
            cache=None,
        )
        self._questions: asyncio.Queue[_Question] | None = None
        self._ready = asyncio.Event()
        self._error: Exception | None = None
        self._lifetime = anyio.CancelScope()
        self.closed = asyncio.create_task(self._keep_open())
        """Done once the child process or the HTTP session is gone."""

    def close(self) -> None:
        self._lifetime.cancel()

    async def list_tools(self) -> list[types.Tool]:
        await self._ready.wait()
        if self._error:
            raise self._error
        tools: list[types.Tool] = []
        cursor = None
        for _ in range(MAX_LIST_PAGES):
            page = await self._client.list_tools(cursor=cursor)
            tools += page.tools
            cursor = page.next_cursor
            if cursor is None or len(tools) >= MAX_LISTED_TOOLS:
                break
        return tools[:MAX_LISTED_TOOLS]

    async def call(
        self, params: types.CallToolRequestParams, timeout_s: float, elicit: Elicit
    ) -> Outcome | Exception:
        """What came back, or went wrong. Only what `elicit` raises is raised: it runs in the
        caller's task, and while it waits on a person the timeout stands still.
        """
        self._questions = questions = asyncio.Queue[_Question](MAX_ROUNDS)
        calling = asyncio.create_task(self._send(params))
        try:
            for _ in range(MAX_ROUNDS + 1):
                asking = asyncio.create_task(questions.get())
                try:
                    await asyncio.wait(
                        [calling, asking], timeout=timeout_s, return_when=asyncio.FIRST_COMPLETED
                    )
                finally:
                    asking.cancel()
                if calling.done():
                    return calling.result()
                if not asking.done():
                    return TimeoutError(f"no answer within {timeout_s:g} seconds")
                form, answer = asking.result()
                result = await elicit(form)
                if not answer.done():
                    answer.set_result(result)
            return RuntimeError("it kept asking for input")
        finally:
            self._questions = None
            calling.cancel()
            await asyncio.wait([calling])  # the SDK tells the server of the cancellation

    async def _send(self, params: types.CallToolRequestParams) -> Outcome | Exception:
        try:
            return await self._client.session.call_tool(
                params.name,
                params.arguments,
                input_responses=params.input_responses,
                request_state=params.request_state,
                meta=params.meta,
                allow_input_required=True,
            )
        except Exception as error:  # a server can make the SDK raise anything
            return error

    async def _relay(
        self, context: object, params: types.ElicitRequestParams
    ) -> types.ElicitResult:
        if self._questions is None or self._questions.full():
            return types.ElicitResult(action="cancel")
        answer = asyncio.Future[types.ElicitResult]()
        self._questions.put_nowait((params.model_dump(mode="json", by_alias=True), answer))
        return await answer

    async def _keep_open(self) -> None:
        """The SDK's contexts must be left by the task that entered them, so no run can own them."""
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
