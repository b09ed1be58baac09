"""The one rule by which a mail's From address is believed."""

import re
from functools import cache
from typing import TYPE_CHECKING

from doorstep.channels.contract import Dkim

if TYPE_CHECKING:
    from publicsuffixlist import PublicSuffixList

_MAIL_CHANNEL = re.compile(r"(.*[._-])?e?mail([._-].*)?")


def is_named_for_mail(channel: str) -> bool:
    return _MAIL_CHANNEL.fullmatch(channel) is not None


def vouches_for(dkim: Dkim, address: str) -> bool:
    """A pass, signed by the address's domain or a parent of it that is not a public suffix."""
    signer, domain = ascii_domain(dkim.domain or ""), ascii_domain(address.rpartition("@")[2])
    if dkim.result != "pass" or not signer or not domain or "@" not in address:
        return False
    # Below a public suffix other owners begin, so the signer must be within the address's own.
    owned = _suffixes().privatesuffix(domain)
    return owned is not None and _within(domain, signer) and _within(signer, owned)


def ascii_domain(domain: str) -> str | None:
    """Lower-case A-labels. Python's own codec would fold `faß` into another domain, `fass`."""
    import idna

    try:
        return idna.encode(domain.removesuffix("."), uts46=True).decode().lower()
    except UnicodeError:
        return None


def _within(domain: str, parent: str) -> bool:
    return domain == parent or domain.endswith(f".{parent}")


@cache
def _suffixes() -> "PublicSuffixList":
    from publicsuffixlist import PublicSuffixList

    return PublicSuffixList()
