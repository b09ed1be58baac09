"""A mail's headers as they were sent. Python's parser decodes and forgives too much to trust."""

import email.policy
import re
from dataclasses import dataclass
from email.errors import InvalidHeaderDefect
from email.utils import mktime_tz, parsedate_tz
from typing import Any

from doorstep.channels.email.addresses import normal_address
from doorstep.channels.email.refusals import Refusal, Refused
from doorstep.text import storable

MAX_BLOCK_BYTES = 256 * 1024
MAX_FIELDS = 1000
MAX_LINES = 3_000_000
MAX_ADDRESS_LIST_CHARACTERS = 16_000
MAX_SUBJECT_CHARACTERS = 2000

_END_OF_BLOCK = re.compile(rb"\n\r?\n")
_FIELD = re.compile(rb"([!-9;-~]+):([^\r\n]*+\r\n(?:[ \t][^\r\n]*+\r\n)*+)")
# What a mail program may put before a saved mail: a byte order mark, and an mbox separator.
_FILE_START = re.compile(rb"(?:\xef\xbb\xbf)?(?:From [^\s:][^\n]{0,500}\n)?")
_MESSAGE_ID = re.compile(r"<[!-;=?-~]{1,250}>")


@dataclass(frozen=True, slots=True)
class RawMail:
    fields: list[tuple[bytes, bytes]]
    """Each value is still folded, and ends in CRLF."""
    body: bytes

    @classmethod
    def split(cls, raw: bytes) -> "RawMail":
        """A header that two programs could read in two ways refuses the whole mail."""
        start = found.end() if (found := _FILE_START.match(raw)) else 0
        end = _END_OF_BLOCK.search(raw, start, MAX_BLOCK_BYTES)
        if end is None and len(raw) > MAX_BLOCK_BYTES:
            raise Refused(Refusal.TOO_COMPLEX)
        block = raw[start : end.start()] if end else raw[start:].removesuffix(b"\n")
        block = crlf(block + b"\n")
        fields, position = [], 0
        while position < len(block):
            if (field := _FIELD.match(block, position)) is None:
                raise Refused(Refusal.MALFORMED)
            fields.append((field[1], field[2]))
            position = field.end()
        if len(fields) > MAX_FIELDS or max(raw.count(b"\n"), raw.count(b"\r")) > MAX_LINES:
            raise Refused(Refusal.TOO_COMPLEX)
        return cls(fields, raw[end.end() :] if end else b"")

    def numbered(self, name: str) -> list[tuple[int, str]]:
        """The unfolded values of the headers with this lower-case name, with their positions."""
        wanted = name.encode()
        return [
            (position, value.replace(b"\r\n", b"").decode(errors="replace").strip())
            for position, (field, value) in enumerate(self.fields)
            if field.lower() == wanted
        ]

    def all(self, name: str) -> list[str]:
        return [value for _, value in self.numbered(name)]

    def first(self, name: str) -> str:
        return next(iter(self.all(name)), "")

    def message_ids(self, name: str) -> list[str]:
        return _MESSAGE_ID.findall(self.first(name))

    def subject(self) -> str:
        encoded = self.first("subject")[:MAX_SUBJECT_CHARACTERS]
        return _one_line(email.policy.default.header_factory("subject", encoded))

    def sender(self) -> tuple[str, str]:
        """The address and the name."""
        values = self.all("from")
        found = _mailboxes(values[0]) if len(values) == 1 and "\ufffd" not in values[0] else []
        address = normal_address(found[0][0]) if len(found) == 1 else None
        if address is None:
            raise Refused(Refusal.BAD_SENDER)
        return address, _one_line(found[0][1])

    def recipients(self, name: str) -> set[str]:
        listed = (normal_address(address) for address, _ in _mailboxes(self.first(name)))
        return {address for address in listed if address}

    def received_at(self) -> float | None:
        """When the last server took it, by that server's clock."""
        return parse_date(self.first("received").rpartition(";")[2])


def crlf(text: bytes) -> bytes:
    return text.replace(b"\r\n", b"\n").replace(b"\n", b"\r\n")


def parse_date(value: str) -> float | None:
    try:
        return mktime_tz(parts) if (parts := parsedate_tz(value)) else None
    except (ValueError, OverflowError):
        return None


def _mailboxes(value: str) -> list[tuple[str, str]]:
    """None at all if the list is ambiguous, as `a@a.example <b@b.example>` is."""
    if len(value) > MAX_ADDRESS_LIST_CHARACTERS:
        return []
    try:
        header: Any = email.policy.default.header_factory("to", value)
    except Exception:  # the parser meets bad input with errors of many kinds
        return []
    # A missing space after an encoded name is common, and leaves nothing in doubt.
    faults = [str(one) for one in header.defects if isinstance(one, InvalidHeaderDefect)]
    if any("whitespace after" not in fault for fault in faults):
        return []
    # An address that is not there letter for letter was pieced together or decoded.
    return [
        (one.addr_spec if one.addr_spec in value else "", one.display_name)
        for one in header.addresses
    ]


def _one_line(text: str) -> str:
    return " ".join(storable(text).split())
