"""Codes that people read and type: case, spaces, dashes and look-alike letters don't matter."""

import re
import secrets
import unicodedata

ALPHABET = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"  # Crockford's: five bits each, no I, L, O or U
_LOOK_ALIKES = str.maketrans("ILO", "110")
_DECORATION = re.compile(r"[\W_]+")


def generate(length: int) -> str:
    return "".join(secrets.choice(ALPHABET) for _ in range(length))


def normalise(typed: str) -> str:
    plain = _DECORATION.sub("", unicodedata.normalize("NFKC", typed))
    return plain.upper().translate(_LOOK_ALIKES)
