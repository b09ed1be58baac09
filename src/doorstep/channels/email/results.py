"""Reads what the receiver found of a mail's signatures, from Authentication-Results (RFC 8601).

Comments and quoted strings hold text that the sender chose, so a header is tokenised, never
searched. Values must be raw: a decoded encoded word could make up a `;` and a result.
"""

import re
from dataclasses import dataclass

from doorstep.channels.contract import Dkim
from doorstep.channels.email.headers import RawMail
from doorstep.channels.email.receivers import Receiver
from doorstep.channels.email.refusals import Refusal, Refused

MAX_CHARACTERS = 16_000
MAX_COMMENT_DEPTH = 20

_QUOTED = r'"(?:[^"\\]|\\.)*+"'
_PLAIN = re.compile(rf'(?:[^"();\\]|{_QUOTED})++', re.DOTALL)
# Receivers copy quoted addresses into comments. A bracket in one may or may not end the comment,
# so such a header is not read at all.
_COMMENT_TEXT = re.compile(r'(?:[^"()\\]|\\.|"(?:[^"()\\]|\\.)*+")++', re.DOTALL)
_PAIR = re.compile(rf'([\w./-]++)\s*+=\s*+((?:[^\s"]|{_QUOTED})*+)|(?:[^\s"]|{_QUOTED})++', re.A)


@dataclass(frozen=True, slots=True)
class Result:
    method: str
    result: str
    properties: dict[str, str]


@dataclass(frozen=True, slots=True)
class Stamp:
    """One header."""

    server_id: str
    """Empty if it gives none."""
    results: list[Result]

    @property
    def dkim(self) -> list[Dkim]:
        return [
            Dkim(one.result, _signer(one.properties))
            for one in self.results
            if one.method == "dkim"
        ]


def reported_dkim(mail: RawMail, receiver: Receiver) -> list[Dkim]:
    """The results in the receiver's own block. The sender may have written whatever is below."""
    headers = mail.numbered("authentication-results")
    top = parse_stamp(headers[0][1]) if headers else None
    if top is None:
        raise Refused(Refusal.NO_RESULT)
    if not receiver.wrote(top.server_id):
        raise Refused(Refusal.WRONG_RECEIVER)

    preamble = iter(receiver.preamble)
    for index, (_, value) in enumerate(headers):
        stamp = parse_stamp(value)
        if stamp is None or not receiver.wrote(stamp.server_id):
            break
        if stamp.dkim:
            return _with_neighbours(stamp, headers[index:], receiver)
        method = stamp.results[0].method if stamp.results else ""
        if not any(method.startswith(expected) for expected in preamble):
            break
    return []


def parse_stamp(value: str) -> Stamp | None:
    """None if its quotes or brackets do not pair up."""
    items = _items(value) if len(value) <= MAX_CHARACTERS else None
    if items is None:
        return None
    server_id = ""
    if "=" not in items[0]:
        words = items.pop(0).split()  # the id, and perhaps a version
        if not words or not (server_id := words[0].strip('"').lower()):
            return None
    return Stamp(server_id, [result for item in items if (result := _result(item))])


def _with_neighbours(
    stamp: Stamp, headers: list[tuple[int, str]], receiver: Receiver
) -> list[Dkim]:
    found = stamp.dkim
    if not receiver.header_per_signature or found[0].result == "none":
        return found
    for expected, (position, value) in enumerate(headers[1:], start=headers[0][0] + 1):
        further = parse_stamp(value)
        if position != expected or further is None or further.server_id != stamp.server_id:
            break
        found += further.dkim
    return found


def _items(value: str) -> list[str] | None:
    """What is between the semicolons, with a space for each comment."""
    items, depth, position = [""], 0, 0
    while position < len(value):
        if text := (_COMMENT_TEXT if depth else _PLAIN).match(value, position):
            items[-1] += "" if depth else text[0]
            position = text.end()
            continue
        mark, position = value[position], position + 1
        if mark == ";":
            items.append("")
        elif mark == "(" and depth < MAX_COMMENT_DEPTH:
            depth += 1
        elif mark == ")" and depth:
            depth -= 1
            items[-1] += " "
        else:
            return None
    return None if depth else items


def _result(item: str) -> Result | None:
    pairs = [(key.lower(), _unquoted(value)) for key, value in _PAIR.findall(item)]
    if not pairs or not pairs[0][0]:
        return None
    (method, result), *properties = pairs
    # The first of a repeated property counts: later ones may be in text that was copied in.
    return Result(method.partition("/")[0], result.lower(), dict(reversed(properties)))


def _unquoted(value: str) -> str:
    return re.sub(r"\\(.)", r"\1", value[1:-1]) if re.fullmatch(_QUOTED, value) else value


def _signer(properties: dict[str, str]) -> str | None:
    """Gmail and Yahoo give only `header.i`, whose domain is the signer's or one below it."""
    return properties.get("header.d") or properties.get("header.i", "").rpartition("@")[2] or None
