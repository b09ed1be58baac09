"""Reads an envelope, or a message from history. Nothing about its shape is taken on trust."""

import asyncio
import re
from dataclasses import dataclass, replace

from doorstep.channels.contract import Inbound, Sender, Skip, Skipped
from doorstep.channels.slack import SlackSettings, markup
from doorstep.channels.slack.api import Json, objects, part
from doorstep.channels.slack.directory import Directory
from doorstep.text import storable

MAX_TEXT_CHARACTERS = 40_000  # Slack's own limit

ID = re.compile("[A-Z][A-Z0-9]{1,30}")
_TS = re.compile(r"[0-9]{1,12}\.[0-9]{1,9}")
_COMMAND = re.compile(r"/\w", re.ASCII)
_WRITTEN_BY_PEOPLE = (None, "file_share", "thread_broadcast", "me_message")


@dataclass(frozen=True)
class Translator:
    directory: Directory
    settings: SlackSettings

    async def envelope(self, envelope_id: str, payload: Json, seconds: float) -> Inbound | Skipped:
        event = part(payload, "event")
        if payload.get("type") == "block_actions":
            item = _press(payload)
        elif event.get("type") not in ("message", "app_mention") or "edited" in event:
            item = Skip.NOT_A_MESSAGE  # an edit that adds a mention raises `app_mention` too
        else:
            item = self.message(event.get("channel"), event)
        if isinstance(item, Skip):
            # Not under the message's key, which would shut out the message itself.
            return Skipped(f"event:{payload.get('event_id') or envelope_id}", item)
        return await self.completed(item, payload.get("is_ext_shared_channel"), seconds)

    def message(self, channel: object, message: Json) -> Inbound | Skip:
        """The same from either of a mention's two events, from a retry and from history."""
        user, bot_user = message.get("user"), self.directory.workspace.bot_user
        if message.get("bot_id") or user in (bot_user, "USLACKBOT"):
            return Skip.AUTOMATIC
        if message.get("subtype") not in _WRITTEN_BY_PEOPLE:
            return Skip.NOT_A_MESSAGE
        ts, text = message.get("ts"), message.get("text", "")
        placed = _placed(user, channel, ts, message.get("thread_ts"), ts)
        if placed is None or not isinstance(text, str):
            return Skip.UNREADABLE
        text, mentioned = markup.without_mention(text[:MAX_TEXT_CHARACTERS], bot_user)
        forwarded = _forwarded(message)
        text = "\n\n".join(filter(None, [markup.to_markdown(text), forwarded]))
        has_media = bool(message.get("files"))
        if not (text or has_media or mentioned):
            return Skip.NOT_A_MESSAGE
        return replace(
            placed,
            text=text or ("" if has_media else "/help"),
            addressed=placed.direct or mentioned,
            quoted=bool(forwarded),
            has_media=has_media,
        )

    async def completed(self, item: Inbound, is_external: object, seconds: float) -> Inbound:
        """With what has to be looked up. Nobody is, for just talking in a channel."""
        if not item.addressed:
            return replace(item, chat_allowed=self.allows_channel(is_external))
        known, allowed = await asyncio.gather(
            self.directory.senders.get(item.sender.identity, seconds),
            self._allows(item, is_external, seconds),
        )
        sender = replace(known, address=item.sender.address) if known else item.sender
        return replace(item, sender=sender, chat_allowed=allowed)

    def allows_channel(self, is_external: object) -> bool:
        """One that is not known to be internal counts as external."""
        return self.settings.channels and (self.settings.external_channels or is_external is False)

    async def _allows(self, item: Inbound, is_external: object, seconds: float) -> bool:
        if item.direct:
            return True
        if is_external is None:  # a press does not say
            is_external = await self.directory.is_external.get(item.chat, seconds)
        return self.allows_channel(is_external)


def moment(ts: object) -> float:
    """When a message was posted, or 0 if this is no timestamp."""
    return float(found) if (found := matching(_TS, ts)) else 0


def matching(form: re.Pattern[str], value: object) -> str | None:
    return value if isinstance(value, str) and form.fullmatch(value) else None


def _press(payload: Json) -> Inbound | Skip:
    action = next(iter(objects(payload.get("actions"))), {})
    command, message = action.get("value"), part(payload, "message")
    if not (isinstance(command, str) and _COMMAND.match(command)):
        return Skip.NOT_A_MESSAGE
    user, channel = part(payload, "user").get("id"), part(payload, "channel").get("id")
    ts = part(payload, "container").get("message_ts")
    placed = _placed(user, channel, ts, message.get("thread_ts"), action.get("action_ts"))
    if placed is None:
        return Skip.UNREADABLE
    return replace(placed, update_id=f"press:{user}:{placed.update_id}", text=storable(command))


def _placed(
    user: object, channel: object, ts: object, thread_ts: object, at: object
) -> Inbound | None:
    """An item, as yet without content, in the conversation of the message `ts`."""
    identity, chat = matching(ID, user), matching(ID, channel)
    root = matching(_TS, thread_ts or ts)
    if not (identity and chat and root and moment(at)):
        return None
    direct = chat.startswith("D")
    # History gives a thread's first message a `thread_ts` that it did not have when it was new.
    thread = None if direct and root == ts else root
    # Posting to a user's id reaches their direct chat.
    in_private = None if thread is None else chat if direct else identity
    return Inbound(
        update_id=f"{chat}:{at}",
        sender=Sender(identity, address=in_private),
        chat=chat,
        address=f"{chat}:{thread}" if thread else chat,
        sent_at=moment(at),
        thread=thread,
        direct=direct,
    )


def _forwarded(message: Json) -> str:
    shares = [one for one in objects(message.get("attachments")) if one.get("is_share")]
    text = "\n\n".join(str(share.get("text") or "") for share in shares)[:MAX_TEXT_CHARACTERS]
    return "\n".join(f"> {line}" for line in markup.to_markdown(text).splitlines())
