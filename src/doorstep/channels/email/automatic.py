"""Recognises mail that no person wrote, which must get no answer (RFC 3834, and custom)."""

import re

from doorstep.channels.email.headers import RawMail
from doorstep.channels.email.refusals import Refusal
from doorstep.channels.email.threads import thread_in

_DAEMON = re.compile(r"(?i)(?:^|<)mailer-daemon(?:[@>\s]|$)")
_NO_REPLY = re.compile(r"(?i)(?:^|<)(?:no|do[-_.]?not)[-_.]?reply@")
_AUTO_REPLY_HEADERS = ("x-autoreply", "x-autorespond", "x-autoresponder")


def why_automatic(mail: RawMail) -> Refusal | None:
    """These headers need no signature: a forged one only refuses the forger's own mail."""

    def keywords(name: str) -> set[str]:
        return {re.split(r"[\s;(]", value, maxsplit=1)[0].lower() for value in mail.all(name)}

    if any(map(thread_in, mail.message_ids("message-id"))):
        return Refusal.OWN
    if (
        "<>" in keywords("return-path")
        or "multipart/report" in keywords("content-type")
        or _DAEMON.search(mail.first("from"))
    ):
        return Refusal.BOUNCE
    if keywords("precedence") & {"list", "bulk", "junk"} or any(
        name.lower().startswith(b"list-") for name, _ in mail.fields
    ):
        return Refusal.LIST
    if (
        keywords("auto-submitted") - {"no"}
        or "auto_reply" in keywords("precedence")
        or any(map(mail.all, _AUTO_REPLY_HEADERS))
        or _NO_REPLY.search(mail.first("from"))
    ):
        return Refusal.AUTO_REPLY
    return None
