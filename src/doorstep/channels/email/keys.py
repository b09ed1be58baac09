"""Signing keys, from DNS."""

from dataclasses import dataclass
from secrets import token_hex

import dns.exception
import dns.name
import dns.resolver

from doorstep.channels.email.addresses import name_server

DEADLINE_SECONDS = 5.0
MAX_RECORD_BYTES = 2048  # room for an RSA key of 8,192 bits; a larger one is only slow


class KeyUnavailable(Exception):
    """DNS gave no answer, and may give one later."""


@dataclass(frozen=True, slots=True)
class Keys:
    server: str | None = None

    def find(self, name: str, seconds: float = DEADLINE_SECONDS) -> bytes | None:
        """This blocks."""
        try:
            question = dns.name.from_text(name)
        except (dns.exception.DNSException, UnicodeError):
            return None
        try:
            answer = self._resolver().resolve(question, "TXT", lifetime=seconds)
        except (dns.resolver.NXDOMAIN, dns.resolver.NoAnswer):
            return None
        except (dns.exception.DNSException, OSError):
            raise KeyUnavailable from None
        records = (b"".join(record.strings) for record in answer)
        return next((r for r in records if b"p=" in r and len(r) <= MAX_RECORD_BYTES), None)

    def resolver_works(self) -> bool:
        """This blocks. No cache holds the name that it asks for, and no sender controls it."""
        try:
            self.find(f"_doorstep-{token_hex(8)}.com.")
        except KeyUnavailable:
            return False
        return True

    def _resolver(self) -> dns.resolver.Resolver:
        resolver = dns.resolver.Resolver(configure=self.server is None)
        if self.server:
            host, resolver.port = name_server(self.server)
            resolver.nameservers = [host]
        return resolver
