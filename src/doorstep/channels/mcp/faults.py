"""Names what went wrong with a server. Its own words may hold a secret, so advice has none."""

from typing import Annotated

from mcp import MCPError, types
from mcp.shared.exceptions import ConnectionClosedError, SessionNotFoundError
from pydantic import BaseModel, Field, ValidationError

from doorstep.channels.contract import ChannelError, Fault
from doorstep.channels.mcp import wire

LONGEST_PAUSE_SECONDS = 3600

_BY_CODE = {
    **dict.fromkeys(wire.FORBIDDEN, Fault.UNAUTHORIZED),
    **dict.fromkeys(wire.EXHAUSTED, Fault.RATE_LIMITED),
    **dict.fromkeys((*wire.NOT_FOUND, *wire.UNSUPPORTED), Fault.REJECTED),
    **dict.fromkeys((types.INVALID_PARAMS, types.METHOD_NOT_FOUND), Fault.REJECTED),
    **dict.fromkeys((types.PARSE_ERROR, types.INVALID_REQUEST), Fault.BAD_RESPONSE),
}
_ADVICE = {
    Fault.UNAUTHORIZED: "The MCP server refused access. Check its credentials, and `token_file`.",
    Fault.RATE_LIMITED: "The MCP server asked for a pause. Doorstep goes on after it.",
    Fault.TIMEOUT: "The MCP server did not answer in time, so Doorstep connects afresh.",
    Fault.UNREACHABLE: "The MCP server stopped, or can't be reached. Check `command` or `url`.",
    Fault.BAD_RESPONSE: "The MCP server's answer can't be read. Check `command` or `url`.",
    Fault.REJECTED: "The MCP server has no such events to poll. Check `events` and the arguments.",
}
_OTHER_ADVICE = "The MCP server, or the service behind it, failed. Doorstep keeps trying."


class Detail(BaseModel):
    """What a server may say of a failure, in an error's data or a tool's structured result."""

    fault: Fault
    retry_after: Annotated[float, Field(alias="retryAfter", ge=0)] = 0


class Failure(ChannelError):
    def __init__(
        self,
        fault: Fault,
        *,
        answered: bool,
        unreadable: bool = False,
        retry_after: float = 0,
        advice: str | None = None,
    ) -> None:
        advice = f"{advice or _ADVICE.get(fault, _OTHER_ADVICE)} The log has the detail."
        super().__init__(fault, advice, min(retry_after, LONGEST_PAUSE_SECONDS))
        self.answered = answered
        """The server is alive. A restart would not help, and could lose a backlog in its memory."""
        self.unreadable = unreadable
        """The answer was too large, or beyond mending."""

    @property
    def connection_lost(self) -> bool:
        return self.fault is Fault.UNREACHABLE and not self.answered


def failure_of(error: BaseException) -> Failure:
    match error:
        case BaseExceptionGroup():
            return failure_of(error.exceptions[0])
        case TimeoutError():
            return Failure(Fault.TIMEOUT, answered=False)
        case ValidationError():
            return Failure(Fault.BAD_RESPONSE, answered=True)
        case MCPError() if not isinstance(error, ConnectionClosedError | SessionNotFoundError):
            fault = _BY_CODE.get(error.code, Fault.SERVER_ERROR)
            return stated_in(error.data) or Failure(
                fault, answered=True, unreadable=error.code == types.PARSE_ERROR
            )
    return Failure(Fault.UNREACHABLE, answered=False)


def stated_in(data: object) -> Failure | None:
    try:
        detail = Detail.model_validate(data)
    except ValidationError:
        return None
    return Failure(detail.fault, answered=True, retry_after=detail.retry_after)
