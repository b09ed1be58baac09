"""The gate: receipt, then lockout, rate, link, and a command or a run, all in one transaction."""

import logging
from dataclasses import dataclass, replace

from doorstep import clock
from doorstep.access import ADMISSION, links, pairing, surfaces
from doorstep.access.actors import Actor
from doorstep.channels import dkim
from doorstep.channels.contract import Batch, Inbound, Skip, Skipped
from doorstep.errors import DoorstepError, Unavailable
from doorstep.ingress import commands, parsing, strangers
from doorstep.ingress.arrival import Arrival, Disposition, Verdict
from doorstep.ingress.senders import Conduct
from doorstep.runs import session_keys
from doorstep.runs.submit import Busy, submit
from doorstep.settings import Settings
from doorstep.store import Transaction, new_id, tables
from doorstep.store.tables import receipts
from doorstep.text import storable

log = logging.getLogger(__name__)

TRIES = 3
MAX_KEY_BYTES = 500
MAX_ADDRESS_BYTES = 2000
BACKLOG_SECONDS = 10

FAILED = "Something went wrong here, and your message was not taken. Please send it again."
GROUP = "I do not answer here. Write to me in a direct chat."
EXPOSED = "Others here could read that code, so it is void. Send a new one in a direct chat."
MEDIA = "I can only read text, so that was not passed on. Send it as a plain message."
TOO_FAST = "You are writing too fast, so some messages were not taken. Send them again shortly."

_SKIPPED = {
    Skip.UNREADABLE: Disposition.IGNORED_UNREADABLE,
    Skip.NOT_A_MESSAGE: Disposition.IGNORED_UNREADABLE,
    Skip.AUTOMATIC: Disposition.IGNORED_AUTOMATIC,
    Skip.UNVERIFIED: Disposition.REJECTED_UNVERIFIED,
}


@dataclass(frozen=True)
class Gate:
    settings: Settings
    surface_id: str
    account: str
    id_lifetime_seconds: float | None = None

    def receive_batch(self, tx: Transaction, batch: Batch) -> None:
        """The cursor commits with the receipts, so no more is confirmed than is kept."""
        for item in batch.items:
            # The rest of a sender's backlog may be in the next batch, and belongs to the same turn.
            if batch.more and isinstance(item, Inbound) and tx.now - item.sent_at > BACKLOG_SECONDS:
                item = replace(item, unfinished=True)
            self.receive(tx, item)
        surfaces.record_read(tx, self.surface_id, batch.cursor)

    def receive(self, tx: Transaction, item: Inbound | Skipped) -> Verdict | None:
        """None for an update that has a receipt already, which changes nothing."""
        tx.lock(ADMISSION)
        if isinstance(item, Inbound) and not _is_storable(item):
            item = Skipped(item.update_id, Skip.UNREADABLE)
        receipt_id = self._open_receipt(tx, item)
        if receipt_id is None:
            return None
        if isinstance(item, Skipped):
            verdict = Verdict(_SKIPPED[item.why], item.reason or item.why.value)
        elif item.sender.dkim and not dkim.vouches_for(item.sender.dkim, item.sender.identity):
            verdict = Verdict(Disposition.REJECTED_UNVERIFIED, "mail.dkim")
        else:
            verdict = self._judge_with_care(tx, receipt_id, item)
        tx.update(
            receipts,
            {"id": receipt_id},
            disposition=verdict.disposition.value,
            reason=verdict.reason,
            person_id=verdict.person_id,
            run_id=verdict.run_id,
        )
        return verdict

    def _open_receipt(self, tx: Transaction, item: Inbound | Skipped) -> str | None:
        update_id = storable(item.update_id)[:MAX_KEY_BYTES]
        key = {"surface_id": self.surface_id, "update_id": update_id, "account": self.account}
        receipt_id = new_id("rcp")
        while not tx.insert_new(
            receipts,
            id=receipt_id,
            **key,
            identity=item.sender.identity if isinstance(item, Inbound) else None,
            disposition=Disposition.FAILED.value,
            received_at=tx.now,
        ):
            (earlier,) = tx.find(receipts, **key)
            lifetime = self.id_lifetime_seconds
            if lifetime is None or tx.now - earlier.received_at < lifetime:
                return None
            # The service has given the id to a new update, so the old receipt gives up its key.
            tx.update(receipts, {"id": earlier.id}, account=f"{self.account} {earlier.id}")
        return receipt_id

    def _judge_with_care(self, tx: Transaction, receipt_id: str, message: Inbound) -> Verdict:
        """An error of ours costs this one update, not the ones behind it."""
        link = links.live(tx, self.surface_id, message.sender.identity)
        arrival = Arrival(tx, self.settings, self.surface_id, receipt_id, message, link)
        for _ in range(TRIES):
            try:
                with tx.savepoint():
                    return _judge(arrival)
            except Unavailable:
                raise
            except Exception:
                log.exception("Could not take the update with receipt %s", receipt_id)
        if link is None:
            return arrival.verdict(Disposition.FAILED, "ingress.error")
        return arrival.refuse(Disposition.FAILED, "ingress.error", FAILED)


def _is_storable(message: Inbound) -> bool:
    """Whether the keys that a message brings fit the database's indexes."""
    keys = [message.sender.identity, message.chat, message.thread or "-"]
    addresses = [message.address, message.sender.address or "-"]
    return all(
        storable(text) == text and 0 < len(text.encode()) <= limit
        for texts, limit in ((keys, MAX_KEY_BYTES), (addresses, MAX_ADDRESS_BYTES))
        for text in texts
    )


def _judge(arrival: Arrival) -> Verdict:
    tx, message = arrival.tx, arrival.message
    if not message.direct and pairing.void_exposed(tx, message.text):
        return arrival.refuse(Disposition.IGNORED_CHAT_KIND, "pairing.exposed", EXPOSED)
    if not message.addressed:
        return arrival.verdict(Disposition.IGNORED_CHAT_KIND, "chat.not_addressed")
    if not message.chat_allowed:
        return arrival.refuse(Disposition.IGNORED_CHAT_KIND, "chat.not_allowed", GROUP)

    conduct = Conduct.load(tx, arrival.surface_id, message.sender.identity)
    verdict = _judge_sender(arrival, conduct)
    conduct.save(tx)
    return verdict


def _judge_sender(arrival: Arrival, conduct: Conduct) -> Verdict:
    tx, link = arrival.tx, arrival.link
    actor = links.actor_of(tx, arrival.settings, link)
    if actor is None and conduct.is_locked(tx.now, arrival.settings.limits.pairing):
        return arrival.verdict(Disposition.REJECTED_LOCKED, "sender.locked")

    command = parsing.parse(arrival)
    if not _in_time(arrival, conduct, as_command=bool(actor and command)):
        if actor is None:
            return arrival.verdict(Disposition.REJECTED_RATE, "sender.too_fast")
        return arrival.refuse(Disposition.REJECTED_RATE, "sender.too_fast", TOO_FAST)

    if actor is None:
        return strangers.meet(arrival, conduct, command)
    if link.address is None:
        tx.update(tables.links, {"id": link.id}, address=arrival.private_address)
    if command:
        return commands.obey(arrival, actor, command)
    if arrival.message.has_media:
        return arrival.refuse(Disposition.IGNORED_MEDIA, "message.media", MEDIA)
    return _submit(arrival, actor)


def _in_time(arrival: Arrival, conduct: Conduct, *, as_command: bool) -> bool:
    """Judged by when it was sent, so that a backlog is no flood."""
    limits = arrival.settings.limits.surfaces
    sent_at = min(arrival.message.sent_at, arrival.tx.now)
    if as_command:
        return conduct.allow_command(sent_at, limits.commands_per_minute)
    if per_hour := arrival.surface.messages_per_hour:
        return conduct.allow_message(sent_at, per_hour, clock.HOUR)
    return conduct.allow_message(sent_at, limits.messages_per_minute, clock.MINUTE)


def _submit(arrival: Arrival, actor: Actor) -> Verdict:
    tx, settings, message = arrival.tx, arrival.settings, arrival.message
    try:
        with tx.savepoint():  # a refused message must not even leave a session behind
            session, note = session_keys.resolve(
                tx,
                settings,
                actor,
                arrival.link,
                arrival.session_key,
                shared=arrival.in_shared_thread,
            )
            done = submit(
                tx,
                settings,
                actor,
                session.id,
                f"Subject: {message.subject}\n\n{message.text}"
                if message.subject
                else message.text,
                arrival.origin,
                unfinished=message.unfinished,
                preface=note,
            )
    except Unavailable:
        raise
    except DoorstepError as refusal:
        arrival.reply(arrival.advise(refusal.message))
        if isinstance(refusal, Busy):
            return arrival.verdict(Disposition.REJECTED_ACTIVE_RUN, refusal.code)
        return arrival.verdict(Disposition.REJECTED_ADMISSION, refusal.code)
    answered = done.outcome == "answered"
    disposition = Disposition.INPUT_DELIVERED if answered else Disposition.SUBMITTED
    return arrival.verdict(disposition, f"run.{done.outcome}", done.run_id)
