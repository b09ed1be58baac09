"""What a channel does for the core.

An adapter translates between a service and these types. It never touches the store, and leaves
linking, de-duplication, limits, splitting, pacing, retries and redaction to the core.
"""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Protocol, runtime_checkable

from doorstep.config.secrets import Secrets
from doorstep.config.section import Name, Section


@dataclass(frozen=True, slots=True)
class Account:
    """Who Doorstep is on the service. Update ids and cursors mean something only within it."""

    id: str
    handle: str | None = None
    """What people call it, such as `@example_bot`."""
    pairing_url: str | None = None
    """A link that presents a pairing code, once `{code}` is filled in."""


@dataclass(frozen=True, slots=True)
class Sender:
    identity: str
    name: str | None = None
    shared: bool = False
    """A placeholder that stands for many people, such as an anonymous admin."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Inbound:
    """Something that a person sent. A button press arrives as the command on the button."""

    update_id: str
    sender: Sender
    chat: str
    address: str
    """Where an answer goes. The core only stores it and hands it back to `send`."""
    sent_at: float
    """By the service's clock, never the sender's."""
    text: str = ""
    direct: bool = True
    """Nobody but the sender reads this chat."""
    quoted: bool = False
    """The sender forwarded this and did not write it, so it is never a command."""
    has_media: bool = False
    unfinished: bool = False
    """More of it is probably on its way, as after one part of a long paste."""


class Skip(StrEnum):
    UNREADABLE = "update.unreadable"
    NOT_A_MESSAGE = "update.not_a_message"
    AUTOMATIC = "update.automatic"


@dataclass(frozen=True, slots=True)
class Skipped:
    """An update that gets a receipt and nothing else."""

    update_id: str
    why: Skip


@dataclass(frozen=True, slots=True)
class Batch:
    items: Sequence[Inbound | Skipped]
    cursor: str | None
    """Stored with the receipts, and given to the next `read`."""
    more: bool = False
    """The service has further updates ready."""


class Fault(StrEnum):
    """Every way in which talking to a service goes wrong. A code never carries a URL."""

    UNAUTHORIZED = "channel.unauthorized"
    CONFLICT = "channel.conflict"
    RATE_LIMITED = "channel.rate_limited"
    TIMEOUT = "channel.timeout"
    UNREACHABLE = "channel.unreachable"
    SERVER_ERROR = "channel.server_error"
    REDIRECTED = "channel.redirected"
    BAD_RESPONSE = "channel.bad_response"
    BLOCKED = "channel.blocked"
    REJECTED = "channel.rejected"


class ChannelError(Exception):
    """A failed `connect` or `read`. The advice is shown to the operator: cause, then remedy."""

    def __init__(self, fault: Fault, advice: str, retry_after: float = 0) -> None:
        super().__init__(f"{fault}: {advice}")
        self.fault = fault
        self.advice = advice
        self.retry_after = retry_after


@dataclass(frozen=True, slots=True)
class Button:
    label: str
    command: str


@dataclass(frozen=True, slots=True)
class Chunk:
    """One message's worth of redacted Markdown. A channel without buttons leaves them out."""

    markdown: str
    buttons: Sequence[Button] = ()


@dataclass(frozen=True, slots=True)
class Sent:
    pass


@dataclass(frozen=True, slots=True)
class Wait:
    """It did not arrive, and a later try may."""

    fault: Fault
    seconds: float | None = None
    """How long the service asked to be left alone, if it did."""


@dataclass(frozen=True, slots=True)
class Never:
    """It did not arrive, and no later try will."""

    fault: Fault


@dataclass(frozen=True, slots=True)
class Unknown:
    """It may have arrived."""

    fault: Fault


Outcome = Sent | Wait | Never | Unknown


@dataclass(frozen=True, slots=True)
class Lane:
    """Sends that share a key must be this far apart."""

    key: str
    gap_seconds: float


@dataclass(frozen=True, slots=True, kw_only=True)
class ChannelLimits:
    chunk_size: int
    """The most that `measure` may return for one chunk."""
    sends_per_second: float
    id_lifetime_seconds: float | None = None
    """After this long the service may give an update's id to another."""


class Channel(Protocol):
    """Every call has a deadline of its own. `send` runs beside `read` and beside itself."""

    limits: ChannelLimits

    async def connect(self) -> Account:
        """Check the credentials. Called first, and again after any failed `read`."""

    async def read(self, cursor: str | None) -> Batch:
        """Wait a while for updates after the cursor. Must confirm nothing beyond the cursor."""

    async def committed(self, batch: Batch) -> None:
        """The batch is durable, so the service may be told. Must neither raise nor wait long."""

    def measure(self, markdown: str) -> int:
        """The size of this text once rendered, as the service counts it."""

    def lane(self, address: str) -> Lane: ...

    async def send(self, address: str, chunk: Chunk) -> Outcome:
        """Send once, with no preview, remote image or ping. Failures are outcomes, not errors."""

    async def close(self) -> None: ...


@runtime_checkable
class ShowsTyping(Protocol):
    async def show_typing(self, address: str) -> None:
        """Show for about five seconds that an answer is on its way. Must not raise."""


class SurfaceSettings(Section):
    """A `[surfaces.NAME]` table. Each kind is a subclass, registered in `doorstep.channels`."""

    kind: str
    agent: Name | None = None
    """The agent that answers here, in place of `default_agent`."""


class ChannelSettings(SurfaceSettings):
    """A surface on an outside service. Importing a subclass must not import the service's SDK."""

    pace: bool = True
    """Keep to the service's send limits."""
    stream: bool = True
    """Show an answer as it is written, on a channel that can."""

    @abstractmethod
    def open(self, secrets: Secrets) -> Channel:
        """Read the secrets and build the channel, without any network traffic."""
