"""What Slack checks in a post, and what its readers then see."""

import html
import json
import re
from dataclasses import dataclass
from typing import Any

MAX_BLOCKS = 50
MAX_BLOCKS_CHARACTERS = 13_000
MAX_TEXT_CHARACTERS = 4000

Json = dict[str, Any]

_PARTS = {"rich_text_section", "rich_text_quote", "rich_text_preformatted"}


class Refusal(Exception):
    def __init__(self, code: str, status: int = 200, retry_after: int | None = None) -> None:
        self.code, self.status, self.retry_after = code, status, retry_after


@dataclass(frozen=True, slots=True)
class Post:
    """A message of the bot's, as its readers got it."""

    channel: str
    ts: str
    thread: str | None
    text: str
    blocks: list[Json]
    buttons: list[tuple[str, str]]
    pings: bool
    unfurls: bool


def checked_post(params: Json, channel: str, ts: str) -> Post:
    text, blocks = params.get("text", ""), params.get("blocks") or []
    if not (text or blocks):
        raise Refusal("no_text")
    if len(text) > MAX_TEXT_CHARACTERS:
        raise Refusal("msg_too_long")
    if len(json.dumps(blocks, ensure_ascii=False, separators=(",", ":"))) > MAX_BLOCKS_CHARACTERS:
        raise Refusal("msg_blocks_too_long")
    _require(len(blocks) <= MAX_BLOCKS)
    lines, buttons = [], []
    for block in blocks:
        _require(block["type"] in ("rich_text", "actions") and block["elements"])
        if block["type"] == "actions":
            buttons += _buttons(block["elements"])
        else:
            lines += [_shown(part) for part in block["elements"]]
    return Post(
        channel,
        ts,
        params.get("thread_ts"),
        "\n".join(lines) if blocks else html.unescape(text),
        blocks,
        buttons,
        pings=bool(re.search("<[!@]", text) or params.get("link_names")),
        unfurls=not (params.get("unfurl_links") is params.get("unfurl_media") is False),
    )


def _shown(part: Json) -> str:
    """Mentions are elements of other types, which this fake refuses."""
    _require(part["type"] in _PARTS and part["elements"])
    for element in part["elements"]:
        _require(element["type"] in ("text", "link") and element["text"])
        _require(element["type"] == "text" or element["url"])
        _require(set(element.get("style", ())) <= {"bold", "italic", "strike", "code"})
    return "".join(element["text"] for element in part["elements"])


def _buttons(elements: list[Json]) -> list[tuple[str, str]]:
    _require(len({button["action_id"] for button in elements}) == len(elements) <= 25)
    for button in elements:
        _require(button["type"] == "button" and button["text"]["type"] == "plain_text")
        _require(0 < len(button["text"]["text"]) <= 75 and 0 < len(button["value"]) <= 2000)
    return [(button["text"]["text"], button["value"]) for button in elements]


def _require(condition: object) -> None:
    if not condition:
        raise Refusal("invalid_blocks")
