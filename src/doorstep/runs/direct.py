"""A message that a person, or a script of theirs, sends to one of their own linked chats."""

from doorstep import audit
from doorstep.access import links
from doorstep.access.actors import Actor, confirm
from doorstep.errors import Invalid, LimitReached, NotFound
from doorstep.outbox import replies
from doorstep.outbox.queue import REPLIES, Recipient
from doorstep.runs.submit import MAX_MESSAGE_CHARACTERS
from doorstep.scopes import RUN_WRITE
from doorstep.store import Transaction, tables
from doorstep.text import storable

MAX_UNSENT = 100


def send_to_own_chat(
    tx: Transaction, actor: Actor, text: str, link_id: str | None = None
) -> tuple[Recipient, int]:
    """The chat and the reply's id. Without `link_id` it is the chat that was linked first."""
    actor.scopes.require(RUN_WRITE)
    if not text.strip() or len(text) > MAX_MESSAGE_CHARACTERS:
        raise Invalid("message.size", f"Send 1 to {MAX_MESSAGE_CHARACTERS:,} characters.")
    confirm(tx, actor)
    if link_id is None:
        chats = links.own_chats(tx, actor.id)
    else:
        own = tx.find(tables.links, id=link_id, person_id=actor.id, revoked_at=None)
        chats = list(filter(None, map(links.chat_of, own)))
    if not chats:
        raise NotFound("pairing", "Link a chat with `doorstep surface pair`.")
    chat = chats[0]
    if len(REPLIES.waiting(tx, chat.surface_id, chat.address)) >= MAX_UNSENT:
        message = f"{MAX_UNSENT} messages to that chat are still unsent. Try again later."
        raise LimitReached("outbox.full", message)
    replies.send(tx, chat, storable(text))
    audit.record(tx, "message.sent", actor, str(chat.link_id), for_id=actor.id)
    return chat, REPLIES.waiting(tx, chat.surface_id, chat.address)[-1].id
