"""A tool as a model is offered it, and a call of one as a checkpoint keeps it."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, slots=True)
class Tool:
    name: str
    description: str
    schema: dict[str, Any]


@dataclass(slots=True)
class Call:
    id: str
    """The model's own, which need not be unique."""
    name: str
    arguments: str
    result: str | None = None


def shorten(text: str, most: int) -> str:
    """The first `most` characters, and a note of what is missing."""
    if len(text) <= most:
        return text
    return f"{text[:most]}\n[{len(text) - most} more characters left out]"
