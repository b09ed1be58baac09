"""Keeps other sites from using a browser's cookies. A bearer token needs neither check."""

import re
from urllib.parse import urlsplit

from starlette.requests import HTTPConnection

from doorstep.config.section import is_loopback
from doorstep.errors import Forbidden
from doorstep.settings import ServerSettings

_HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([\w.-]+))(?::\d{1,5})?", re.ASCII)
_DEFAULT_PORTS = {"http": ":80", "https": ":443"}


def check_host(request: HTTPConnection, server: ServerSettings) -> None:
    """A site that points its own name at this address would otherwise count as this origin."""
    found = _HOST.fullmatch(request.headers.get("host", "").lower())
    name = (found[1] or found[2]) if found else ""
    if not (is_loopback(name) or name in (server.host.lower(), urlsplit(server.url).hostname)):
        raise Forbidden(
            "request.host",
            "Doorstep does not know itself by the name in this address."
            " To serve it, set `public_url` under [server] to that address.",
        )


def check_origin(request: HTTPConnection, server: ServerSettings) -> None:
    """SameSite is not enough: another port or subdomain of this host is the same site."""
    public = urlsplit(server.url.lower())
    ours = [f"{public.scheme}://{public.netloc.removesuffix(_DEFAULT_PORTS[public.scheme])}"]
    host = request.headers.get("host", "").lower()
    if host != public.netloc:  # reached directly, by another of the names that `check_host` allows
        ours.append(f"http://{host}")
    if request.headers.get("origin") not in ours:
        raise Forbidden(
            "request.origin",
            "That request did not come from Doorstep's own page."
            " Behind a proxy, set `public_url` under [server].",
        )
