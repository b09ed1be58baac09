"""Makes JSON that the SDK's parser refuses fit for it, so one bad value costs no whole answer."""

import json
import re
from collections.abc import Iterator

from pydantic_core import from_json

KEPT_DEPTH = 64
MAX_DIGITS = 1000

_STRING_OR_BRACKET = re.compile(r'"(?:[^"\\]+|\\.)*+"?|[\[\]{}]', re.DOTALL)
_HALF_PAIR = re.compile("[\ud800-\udfff]")


def mended(message: bytes) -> bytes:
    """What is sound, or is not JSON at all, comes back as it was."""
    try:
        from_json(message)
    except ValueError:
        try:
            shallow = "".join(_shallow_parts(message.decode(errors="replace")))
            value = json.loads(shallow, strict=False, parse_int=_integer)
        except ValueError:
            return message
        return _HALF_PAIR.sub("\ufffd", json.dumps(value, ensure_ascii=False)).encode()
    return message


def _shallow_parts(text: str) -> Iterator[str]:
    """Null stands for what is nested too deeply. It is cut as text, since every parser recurses."""
    depth = start = 0
    for token in _STRING_OR_BRACKET.finditer(text):
        if token[0] in ("[", "{"):
            depth += 1
            if depth == KEPT_DEPTH + 1:
                yield f"{text[start : token.start()]}null"
        elif token[0] in ("]", "}"):
            depth -= 1
            if depth == KEPT_DEPTH:
                start = token.end()
    if depth <= KEPT_DEPTH:
        yield text[start:]


def _integer(digits: str) -> int | None:
    return int(digits) if len(digits) <= MAX_DIGITS else None
