"""Mail addresses and domains, in the one form in which they are compared."""

import re
from ipaddress import ip_address
from urllib.parse import urlsplit

from doorstep.channels.dkim import ascii_domain

MAX_ADDRESS_CHARACTERS = 254

_ATOM = r"[A-Za-z0-9!#$%&'*+/=?^_`{|}~-]+"
_LOCAL_PART = re.compile(rf"{_ATOM}(?:\.{_ATOM})*")


def normal_address(address: str) -> str | None:
    """In lower case and ASCII. None for a quoted or non-ASCII local part, or no address at all."""
    local, _, domain = address.rpartition("@")
    # A reader may decode an encoded word, and so see another address.
    if len(address) > MAX_ADDRESS_CHARACTERS or not _LOCAL_PART.fullmatch(local) or "=?" in local:
        return None
    labels = ascii_domain(domain)
    return f"{local.lower()}@{labels}" if labels else None


def domain_of(address: str) -> str:
    return address.rpartition("@")[2]


def checked_address(typed: str) -> str:
    if address := normal_address(typed.strip()):
        return address
    raise ValueError("give a bare address, such as agent@example.com")


def checked_domain(typed: str) -> str:
    if domain := ascii_domain(typed):
        return domain
    raise ValueError("give a domain, such as example.com")


def name_server(typed: str) -> tuple[str, int]:
    try:
        parts = urlsplit(f"//{typed}")
        return str(ip_address(parts.hostname or "")), parts.port or 53
    except ValueError:
        raise ValueError("give a DNS server as 192.0.2.1, 192.0.2.1:5353 or [::1]") from None
