"""The gate: receipt, then lockout, rate, link, and a command or a run, all in one transaction."""

import logging
from dataclasses import dataclass, replace

from doorstep.access import ADMISSION, links, pairing, surfaces
from doorstep.access.actors import Actor
from doorstep.channels.contract import Batch, Inbound, Skip, Skipped
from doorstep.errors import DoorstepError, Unavailable
from doorstep.ingress import commands, strangers
from doorstep.ingress.arrival import Arrival, Disposition, Verdict
from doorstep.ingress.commands import Command
from doorstep.ingress.senders import Conduct
from doorstep.runs import session_keys
from doorstep.runs.submit import Busy, submit
from doorstep.settings import Settings
from doorstep.store import Transaction, new_id
from doorstep.store.tables import receipts
from doorstep.text import storable

log = logging.getLogger(__name__)

TRIES = 3
MAX_KEY_CHARACTERS = 500
BACKLOG_SECONDS = 10

FAILED = "Something went wrong here, and your message was not taken. Please send it again."
GROUP = "I only answer in a direct chat. Write to me there."
EXPOSED = "Others here could read that code, so it is void. Send a new one in a direct chat."
MEDIA = "I can only read text, so that was not passed on. Send it as a plain message."
TOO_FAST = "You are writing too fast, so some messages were not taken. Send them again shortly."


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
        if isinstance(item, Inbound) and not _usable(item.sender.identity, item.chat, item.address):
            item = Skipped(item.update_id, Skip.UNREADABLE)
        receipt_id = self._open_receipt(tx, item)
        if receipt_id is None:
            return None
        if isinstance(item, Inbound):
            verdict = self._judge_with_care(tx, receipt_id, item)
        elif item.why is Skip.AUTOMATIC:
            verdict = Verdict(Disposition.IGNORED_AUTOMATIC, item.why.value)
        else:
            verdict = Verdict(Disposition.IGNORED_UNREADABLE, item.why.value)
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
        update_id = storable(item.update_id)[:MAX_KEY_CHARACTERS]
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


def _usable(*keys: str) -> bool:
    return all(0 < len(key) <= MAX_KEY_CHARACTERS and storable(key) == key for key in keys)


def _judge(arrival: Arrival) -> Verdict:
    tx, message = arrival.tx, arrival.message
    if not message.direct:
        if pairing.void_exposed(tx, message.text):
            return arrival.refuse(Disposition.IGNORED_CHAT_KIND, "pairing.exposed", EXPOSED)
        return arrival.refuse(Disposition.IGNORED_CHAT_KIND, "chat.not_direct", GROUP)

    conduct = Conduct.load(tx, arrival.surface_id, message.sender.identity)
    verdict = _judge_direct(arrival, conduct)
    conduct.save(tx)
    return verdict


def _judge_direct(arrival: Arrival, conduct: Conduct) -> Verdict:
    tx, message, limits = arrival.tx, arrival.message, arrival.settings.limits
    actor = links.actor_of(tx, arrival.settings, arrival.link)
    if actor is None and conduct.is_locked(tx.now, limits.pairing):
        return arrival.verdict(Disposition.REJECTED_LOCKED, "sender.locked")

    command = commands.parse(message)
    if command is None and not message.quoted and pairing.is_code(tx, message.text):
        command = Command("pair", message.text)
    sent_at = min(message.sent_at, tx.now)
    if actor and command:
        in_time = conduct.allow_command(sent_at, limits.surfaces.commands_per_minute)
    else:
        in_time = conduct.allow_message(sent_at, limits.surfaces.messages_per_minute)
    if not in_time and actor:
        return arrival.refuse(Disposition.REJECTED_RATE, "sender.too_fast", TOO_FAST)
    if not in_time:
        return arrival.verdict(Disposition.REJECTED_RATE, "sender.too_fast")

    if actor is None:
        return strangers.meet(arrival, conduct, command)
    if command:
        return _obey(arrival, actor, command)
    if message.has_media:
        return arrival.refuse(Disposition.IGNORED_MEDIA, "message.media", MEDIA)
    return _submit(arrival, actor)


def _obey(arrival: Arrival, actor: Actor, command: Command) -> Verdict:
    try:
        with arrival.tx.savepoint():
            answer, reason = commands.handle(arrival, actor, command), f"command.{command.name}"
    except Unavailable:
        raise
    except DoorstepError as refusal:
        answer, reason = refusal.message, refusal.code
    arrival.reply(answer)
    return arrival.verdict(Disposition.COMMAND_HANDLED, reason)


def _submit(arrival: Arrival, actor: Actor) -> Verdict:
    tx, settings, message = arrival.tx, arrival.settings, arrival.message
    try:
        with tx.savepoint():  # a refused message must not even leave a session behind
            session, note = session_keys.resolve(
                tx, settings, actor, arrival.link, arrival.session_key
            )
            done = submit(
                tx,
                settings,
                actor,
                session.id,
                message.text,
                arrival.origin,
                unfinished=message.unfinished,
                preface=note,
            )
    except Unavailable:
        raise
    except DoorstepError as refusal:
        arrival.reply(refusal.message)
        if isinstance(refusal, Busy):
            return arrival.verdict(Disposition.REJECTED_ACTIVE_RUN, refusal.code)
        return arrival.verdict(Disposition.REJECTED_ADMISSION, refusal.code)
    answered = done.outcome == "answered"
    disposition = Disposition.INPUT_DELIVERED if answered else Disposition.SUBMITTED
    return arrival.verdict(disposition, f"run.{done.outcome}", done.run_id)
