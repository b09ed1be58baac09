"""A browser is known by a random cookie. Only its hash, the identity, goes any further."""

import hashlib
import re
import secrets
from dataclasses import dataclass
from urllib.parse import urlsplit

from fastapi import Request, Response

from doorstep import clock
from doorstep.errors import Forbidden
from doorstep.settings import ServerSettings

LIFETIME_SECONDS = 400 * clock.DAY  # the most that browsers allow; each visit renews it
_SECRET = re.compile(r"[\w-]{43}", re.ASCII)


@dataclass(frozen=True, slots=True)
class VisitorCookie:
    server: ServerSettings
    surface_id: str

    def give(self, request: Request, response: Response) -> None:
        page = f"{urlsplit(self.server.url).path}/chat/{self.surface_id}"
        response.set_cookie(
            self._name,
            self._secret(request) or secrets.token_urlsafe(32),
            max_age=LIFETIME_SECONDS,
            path="/" if self._secure else page,  # the `__Host-` prefix demands the root
            secure=self._secure,
            httponly=True,
            # With "strict", a link from another site would come without it, and so replace it.
            samesite="lax",
        )

    def identity(self, request: Request) -> str:
        if secret := self._secret(request):
            return _digest(secret)[:32]
        raise Forbidden("visitor.no_cookie", "This chat needs its cookie. Allow it, and reload.")

    @property
    def _secure(self) -> bool:
        return urlsplit(self.server.url).scheme == "https"

    @property
    def _name(self) -> str:
        """Browsers share cookies between ports, so the name tells the servers of a host apart."""
        name = f"doorstep-{self.surface_id}-{_digest(self.server.url)[:8]}"
        return f"__Host-{name}" if self._secure else name  # which no sibling domain can set

    def _secret(self, request: Request) -> str | None:
        secret = request.cookies.get(self._name, "")
        return secret if _SECRET.fullmatch(secret) else None


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
