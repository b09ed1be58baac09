"""The MCP server around one channel. It speaks both dialects of the events extension."""

import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from mcp import MCPError, types
from mcp.server import Server, ServerRequestContext
from mcp.types.version import MODERN_PROTOCOL_VERSIONS

from doorstep.channels.contract import ChannelError, ChannelSettings, Fault
from doorstep.channels.mcp import McpSettings, wire
from doorstep.config.secrets import Secrets
from doorstep.errors import ConfigError, Invalid, suggest
from doorstep.relay import events, replies
from doorstep.relay.conversations import Conversations
from doorstep.relay.feed import Feed
from doorstep.settings import Settings

log = logging.getLogger(__name__)

Context = ServerRequestContext[Any]

_CODES = {Fault.UNAUTHORIZED: wire.FORBIDDEN, Fault.RATE_LIMITED: wire.EXHAUSTED}


class Relay(Server[Any]):
    def __init__(self, surface_id: str, feed: Feed, replying: replies.Replies) -> None:
        super().__init__(
            f"doorstep-{surface_id}",
            version="1",
            on_list_tools=self._list_tools,
            on_call_tool=self._call_tool,
        )
        self._feed = feed
        self._replying = replying
        self.add_request_handler(wire.LIST.name, wire.LIST.params_type, self._list_events)
        self.add_request_handler(wire.POLL.name, wire.POLL.params_type, self._poll)

    def get_capabilities(self, *arguments: Any, **options: Any) -> types.ServerCapabilities:
        both: dict[str, Any] = {"events": {}, "extensions": {wire.EXTENSION: {}}}
        return super().get_capabilities(*arguments, **options).model_copy(update=both)

    async def _list_events(self, context: Context, params: object) -> wire.Listing:
        return wire.Listing(events=[events.EVENT_TYPE])

    async def _poll(self, context: Context, poll: wire.Poll) -> wire.Page:
        if poll.name != events.NAME:
            raise MCPError(_code(context, wire.NOT_FOUND), f"The only event is {events.NAME}.")
        if poll.arguments:
            raise MCPError(types.INVALID_PARAMS, f"{events.NAME} takes no arguments.")
        try:
            return await self._feed.poll(poll.cursor, poll.max_events)
        except Invalid as error:
            raise MCPError(types.INVALID_PARAMS, error.message) from None
        except ChannelError as error:
            log.warning("%s", error)
            codes = _CODES.get(error.fault)
            code = _code(context, codes) if codes else types.INTERNAL_ERROR
            detail = {"fault": error.fault.value, "retryAfter": error.retry_after}
            raise MCPError(code, error.advice, detail) from None

    async def _list_tools(self, context: Context, params: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[replies.TOOL])

    async def _call_tool(
        self, context: Context, params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        if params.name != replies.TOOL.name:
            raise MCPError(types.INVALID_PARAMS, f"The only tool is {replies.TOOL.name}.")
        return await self._replying.call(params.arguments)


@asynccontextmanager
async def open_relay(settings: Settings, secrets: Secrets, surface_id: str) -> AsyncIterator[Relay]:
    """The service is first reached when a client polls or replies."""
    servable = {
        name: table
        for name, table in settings.surfaces.items()
        if isinstance(table, ChannelSettings) and not isinstance(table, McpSettings)
    }
    if surface_id not in servable:
        raise ConfigError(f"`{surface_id}` is no surface to serve. {suggest(surface_id, servable)}")
    table = servable[surface_id]
    conversations = Conversations(surface_id, secrets)
    channel = table.open(secrets)
    ids_recur = channel.limits.id_lifetime_seconds is not None
    feed = Feed(channel, events.Translator(surface_id, conversations, ids_recur))
    replying = replies.Replies(channel, feed, conversations, secrets.redactor, pace=table.pace)
    try:
        yield Relay(surface_id, feed, replying)
    finally:
        await feed.close()
        await channel.close()


def _code(context: Context, codes: wire.Codes) -> int:
    return codes.sep if context.protocol_version in MODERN_PROTOCOL_VERSIONS else codes.sketch
