"""A sender as an MCP server or a machine names it. The gate decides whether to believe it."""

from typing import Annotated, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from doorstep.channels.contract import Dkim, Sender
from doorstep.text import storable

MAX_IDENTITY_BYTES = 320
MAX_NAME_CHARACTERS = 80

ChannelName = Annotated[
    str,
    BeforeValidator(lambda given: given.strip().lower() if isinstance(given, str) else given),
    Field(pattern=r"^[a-z0-9][a-z0-9._-]{0,39}$"),
]


class ClaimedDkim(BaseModel):
    model_config = ConfigDict(defer_build=True)

    result: str
    domain: str | None = None


class Claim(BaseModel):
    model_config = ConfigDict(defer_build=True, str_strip_whitespace=True)

    channel: ChannelName
    identity: str
    name: str | None = None
    email: str | None = None
    dkim: ClaimedDkim | None = None

    @model_validator(mode="after")
    def _identity_fits(self) -> Self:
        if (
            storable(self.identity) != self.identity
            or not 0 < len(self.identity.encode()) <= MAX_IDENTITY_BYTES
        ):
            raise ValueError(f"an identity is 1 to {MAX_IDENTITY_BYTES} bytes of text")
        return self

    @classmethod
    def of(cls, channel: str, sender: Sender) -> Self:
        dkim = sender.dkim and ClaimedDkim(result=sender.dkim.result, domain=sender.dkim.domain)
        name = sender.name and storable(sender.name)
        return cls(
            channel=channel, identity=sender.identity, name=name, email=sender.email, dkim=dkim
        )

    def sender(self) -> Sender:
        name = self.name if self.name and len(self.name) <= MAX_NAME_CHARACTERS else None
        if self.dkim is None:
            return Sender(self.identity, name, email=self.email)
        # A mail names the person at the address that was signed for, and no other.
        address = self.identity.lower()
        return Sender(address, name, email=address, dkim=Dkim(self.dkim.result, self.dkim.domain))
