"""Where the console is, as browsers see it."""

from typing import Self
from urllib.parse import urlsplit

from doorstep.settings import ServerSettings
from doorstep.store import Row
from doorstep.views.base import Time, View

ROOT = "/console"


def path(server: ServerSettings, page: str = "") -> str:
    """A proxy may put a prefix before every path, which `public_url` then holds."""
    return f"{urlsplit(server.url).path}{ROOT}{page}"


def url(server: ServerSettings, page: str) -> str:
    return f"{server.url}{ROOT}{page}"


class SignInLink(View):
    url: str
    """Shown this once."""
    person_id: str
    expires_at: Time

    @classmethod
    def of(cls, server: ServerSettings, token: Row, secret: str) -> Self:
        # A fragment is never sent, so it reaches no log, and a link preview can't use it up.
        return cls._from(token, url=url(server, f"/sign-in#{secret}"))
