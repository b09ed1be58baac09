"""The console's cookies. Scripts can't read them, and other sites can't post with them."""

from dataclasses import dataclass

from starlette.requests import HTTPConnection
from starlette.responses import Response

from doorstep.access.tokens import digest
from doorstep.console import addresses
from doorstep.settings import ServerSettings


@dataclass(frozen=True, slots=True)
class Cookie:
    server: ServerSettings
    purpose: str = "console"

    def read(self, request: HTTPConnection) -> str:
        return request.cookies.get(self._name, "")

    def give(self, response: Response, value: str, seconds: int) -> None:
        response.set_cookie(
            self._name,
            value,
            max_age=seconds,
            path="/" if self._secure else addresses.path(self.server),  # `__Host-` demands the root
            secure=self._secure,
            httponly=True,
            samesite="lax",  # "strict" would leave it behind on the way back from a provider
        )

    def clear(self, response: Response) -> None:
        self.give(response, "", 0)

    @property
    def _secure(self) -> bool:
        return self.server.url.lower().startswith("https:")

    @property
    def _name(self) -> str:
        """Browsers share cookies between ports, so the name tells the servers of a host apart."""
        name = f"doorstep.{self.purpose}-{digest(self.server.url)[:8]}"
        return f"__Host-{name}" if self._secure else name
