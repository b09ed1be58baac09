"""The `[push]` table: Web Push to people's browsers."""

from typing import Annotated

from pydantic import Field

from doorstep.config.section import Section

HOST_AND_PORT = r"(?P<host>[a-z0-9-]+(?:\.[a-z0-9-]+)*)(?::[0-9]{1,5})?"


class PushSettings(Section):
    hosts: list[Annotated[str, Field(pattern=f"^{HOST_AND_PORT}$")]] = []
    """Push services beside Apple's, Google's, Microsoft's and Mozilla's, as HOST or HOST:PORT."""
    contact: str = Field("mailto:doorstep@example.com", pattern=r"^(mailto:\S+@|https://)\S+$")
    """Where a push service can reach the operator. It goes with every push."""
