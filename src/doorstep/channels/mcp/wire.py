"""The two requests of MCP's events extension that polling needs. The SDK has neither.

The early sketch and SEP-3415 share these shapes, and differ in their error codes.
"""

from typing import Any, Literal, NamedTuple

from mcp import Method, types
from pydantic import Field, FiniteFloat

EXTENSION = "io.modelcontextprotocol/events"
MAX_CURSOR_CHARACTERS = 8192
MAX_EVENTS_IN_ANSWER = 1000


class Codes(NamedTuple):
    sketch: int
    sep: int


NOT_FOUND = Codes(-32011, -32023)
FORBIDDEN = Codes(-32012, -32024)
EXHAUSTED = Codes(-32013, -32025)
UNSUPPORTED = Codes(-32014, -32026)


class EventType(types.Result):
    name: str
    description: str | None = None
    delivery: list[str] | None = None
    input_schema: dict[str, Any] | None = None
    payload_schema: dict[str, Any] | None = None


class Listing(types.PaginatedResult):
    events: list[EventType] | None = None
    result_type: Literal["complete"] = "complete"


class Poll(types.RequestParams):
    name: str
    arguments: dict[str, Any] = Field(default_factory=dict)
    cursor: str | None = Field(default_factory=lambda: None, max_length=MAX_CURSOR_CHARACTERS)
    """A factory, because the SDK sends no null that is a field's plain default."""
    max_events: int | None = Field(None, ge=1)


class Page(types.Result):
    events: list[Any] | None = Field(None, max_length=MAX_EVENTS_IN_ANSWER)
    """Each is checked by itself, so that a bad one costs only itself."""
    cursor: str | None = Field(None, max_length=MAX_CURSOR_CHARACTERS)
    truncated: bool = False
    has_more: bool = False
    next_poll_ms: int | FiniteFloat | None = None
    result_type: Literal["complete"] = "complete"


LIST = Method("events/list", types.PaginatedRequestParams, Listing)
POLL = Method("events/poll", Poll, Page, name_param="name")
