"""Telegram as a `Channel`: long polls in, messages out."""

import asyncio
import re
from contextlib import suppress
from dataclasses import replace
from typing import Any

from telegramify_markdown import utf16_len

from doorstep import clock
from doorstep.channels.contract import (
    Account,
    Batch,
    ChannelLimits,
    Chunk,
    Fault,
    Lane,
    Outcome,
    Sent,
)
from doorstep.channels.json_api import CallFailed
from doorstep.channels.telegram import updates
from doorstep.channels.telegram.api import BotApi, ChatMoved
from doorstep.channels.telegram.rendering import Rendered, render, render_plain

POLL_SECONDS = 25
READ_DEADLINE_SECONDS = 35.0
CALL_DEADLINE_SECONDS = 20.0
SIGNAL_DEADLINE_SECONDS = 5.0
BATCH_SIZE = 100

_MAX_BUTTON_BYTES = 64
_CURSOR = re.compile(r"(-?\d+)@(\d+)")
_BOT_NAME = re.compile(r"\w{1,64}", re.ASCII)
# Telegram has no code for bad markup and words it in many ways, so the other refusals are listed.
_NOT_ABOUT_MARKUP = re.compile("(chat|user|thread) not found|peer_id|rights|chat_|topic_|upgraded")


class TelegramChannel:
    limits = ChannelLimits(chunk_size=4096, sends_per_second=30, id_lifetime_seconds=3 * clock.DAY)

    def __init__(self, api: BotApi, groups: bool) -> None:
        self._api = api
        self._bot = updates.Bot(0, "", groups)
        self._presses: list[str] = []
        self._answering: set[asyncio.Task[None]] = set()

    async def connect(self) -> Account:
        bot = await self._api.call("getMe", {}, CALL_DEADLINE_SECONDS)
        name = bot.get("username") if isinstance(bot, dict) else None
        if not (
            isinstance(name, str) and _BOT_NAME.fullmatch(name) and updates.is_id(bot.get("id"))
        ):
            raise self._api.failure(Fault.BAD_RESPONSE)
        self._bot = replace(self._bot, id=bot["id"], name=name)
        return Account(str(bot["id"]), f"@{name}", f"https://t.me/{name}?start={{code}}")

    async def read(self, cursor: str | None) -> Batch:
        # Left out, `allowed_updates` stays as whichever program last used the bot set it.
        params = {"timeout": POLL_SECONDS, "limit": BATCH_SIZE, "allowed_updates": updates.KINDS}
        if (offset := _offset(cursor)) is not None:
            params["offset"] = offset
        result = await self._api.call("getUpdates", params, READ_DEADLINE_SECONDS)
        if result == []:
            return Batch([], cursor)
        listed = result if isinstance(result, list) else []
        known = [u for u in listed if isinstance(u, dict) and updates.is_id(u.get("update_id"))]
        if not known:  # with no id to confirm, reading on at once would only fetch this again
            raise self._api.failure(Fault.BAD_RESPONSE)
        self._presses = [press for update in known if (press := updates.press_id(update))]
        return Batch(
            [updates.read_update(update, self._bot) for update in known],
            cursor=f"{known[-1]['update_id'] + 1}@{int(clock.now())}",
            more=len(listed) >= BATCH_SIZE,
        )

    async def committed(self, batch: Batch) -> None:
        """The next read confirms the batch. Pressed buttons spin until they are answered."""
        presses, self._presses = self._presses, []
        for press in presses:
            answer = self._signal("answerCallbackQuery", {"callback_query_id": press})
            self._answering.add(task := asyncio.create_task(answer))
            task.add_done_callback(self._answering.discard)

    def measure(self, markdown: str) -> int:
        return utf16_len(render(markdown).text)

    def lane(self, address: str) -> Lane:
        chat = _destination(address)["chat_id"]
        return Lane(str(chat), 3 if chat < 0 else 1)

    async def send(self, address: str, chunk: Chunk) -> Outcome:
        # Each further try follows a refusal, so none can repeat a message.
        to, message = _destination(address), render(chunk.markdown)
        is_plain = has_moved = False
        while True:
            try:
                params = to | _content(message, chunk)
                await self._api.call("sendMessage", params, CALL_DEADLINE_SECONDS)
            except CallFailed as failure:
                if isinstance(failure, ChatMoved) and not has_moved:
                    to, has_moved = {"chat_id": failure.to}, True
                elif _may_be_about_markup(failure, message) and not is_plain:
                    message, is_plain = render_plain(chunk.markdown, self.limits.chunk_size), True
                else:
                    return failure.outcome
            else:
                return Sent()

    async def show_typing(self, address: str) -> None:
        await self._signal("sendChatAction", _destination(address) | {"action": "typing"})

    async def close(self) -> None:
        for task in self._answering:
            task.cancel()
        await asyncio.gather(*self._answering, return_exceptions=True)
        await self._api.close()

    async def _signal(self, method: str, params: dict[str, Any]) -> None:
        with suppress(CallFailed):
            await self._api.call(method, params, SIGNAL_DEADLINE_SECONDS)


def _offset(cursor: str | None) -> int | None:
    """After a long silence ids may start again lower, and the old offset would delete those.

    Telegram keeps an update for a day, so by then the offset has nothing left to confirm.
    """
    found = _CURSOR.fullmatch(cursor or "")
    return int(found[1]) if found and clock.now() - int(found[2]) < clock.DAY else None


def _destination(address: str) -> dict[str, Any]:
    chat, _, topic = address.partition(":")
    return {"chat_id": int(chat)} | ({"message_thread_id": int(topic)} if topic else {})


def _content(message: Rendered, chunk: Chunk) -> dict[str, Any]:
    params: dict[str, Any] = {"text": message.text, "link_preview_options": {"is_disabled": True}}
    if message.entities:
        params["entities"] = message.entities
    # One command that is too long for a button would have the whole message refused.
    row = [
        {"text": button.label, "callback_data": button.command}
        for button in chunk.buttons
        if len(button.command.encode()) <= _MAX_BUTTON_BYTES
    ]
    if row:
        params["reply_markup"] = {"inline_keyboard": [row]}
    return params


def _may_be_about_markup(failure: CallFailed, message: Rendered) -> bool:
    return (
        failure.fault is Fault.REJECTED
        and bool(message.entities)
        and not _NOT_ABOUT_MARKUP.search(failure.detail)
    )
