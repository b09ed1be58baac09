"""The `mcp` surface: any MCP server that has events to poll, and perhaps a tool to reply with."""

from typing import Annotated, Any, ClassVar, Self

from pydantic import BeforeValidator, Field, JsonValue, model_validator

from doorstep.channels.claims import ChannelName
from doorstep.channels.contract import Channel, ChannelSettings, Manners
from doorstep.config.secrets import Secrets
from doorstep.config.section import Section
from doorstep.mcp_client.settings import McpServerSettings

MAX_SUBSCRIPTIONS = 50
EVENT_NAME = r"^[A-Za-z0-9_./-]{1,128}$"

DottedPath = Annotated[str, Field(pattern=r"^[^.]+(\.[^.]+){0,9}$")]


class Wanted(Section):
    name: str = Field(pattern=EVENT_NAME)
    arguments: dict[str, JsonValue] = {}
    """The server filters by these."""


def _name_as_table(given: Any) -> Any:
    return {"name": given} if isinstance(given, str) else given


class EventMapping(Section):
    """Where an event holds each part of a message, as a path such as `data.author.id`."""

    sender: DottedPath | None = None
    """An identity on the surface's one channel, or a whole `sender` object."""
    text: DottedPath = "data.text"
    conversation: DottedPath | None = None
    thread: DottedPath | None = None
    direct: DottedPath | None = None
    """Holds `true` where nobody but the sender reads the conversation."""


class ReplyMapping(Section):
    """The tool that sends an answer, and the names of its arguments."""

    tool: str = "reply"
    conversation: str = "conversation"
    thread: str = "thread"
    text: str = "text"
    max_characters: int = Field(4000, ge=200, le=100_000)


class McpSettings(ChannelSettings, McpServerSettings):
    manners: ClassVar[Manners] = Manners(
        plain_word_commands=True, answers_strangers=False, always_queues=True
    )

    channels: tuple[ChannelName, ...] = ()
    """The channels whose senders this server may name."""
    events: list[Annotated[Wanted, BeforeValidator(_name_as_table)]] = Field(
        [], max_length=MAX_SUBSCRIPTIONS
    )
    """By default, every event that can be polled without arguments."""
    mapping: EventMapping = Field(default_factory=EventMapping)
    reply: ReplyMapping = Field(default_factory=ReplyMapping)
    link_requests: bool = True

    def speaks_for(self, surface_id: str) -> tuple[str, ...]:
        return self.channels

    def open(self, secrets: Secrets) -> Channel:
        from doorstep.channels.mcp.channel import McpChannel
        from doorstep.channels.mcp.server import Server

        return McpChannel(Server(self, secrets), self)

    @model_validator(mode="after")
    def _a_mapped_sender_has_a_channel(self) -> Self:
        if self.mapping.sender and len(self.channels) != 1:
            raise ValueError("`mapping.sender` needs exactly one name in `channels`")
        return self
