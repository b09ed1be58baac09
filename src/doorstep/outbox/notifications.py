"""Notifications: pointers to something that needs a person. Their words are made at delivery."""

from enum import StrEnum

from doorstep.outbox.queue import NOTIFICATIONS, Recipient
from doorstep.store import Transaction


class Trigger(StrEnum):
    APPROVAL = "approval"
    QUESTION = "question"
    LINK_ADDED = "link_added"
    LINK_REQUEST = "link_request"


def notify(tx: Transaction, to: Recipient, trigger: Trigger, subject_id: str) -> None:
    NOTIFICATIONS.add(tx, to, trigger=trigger.value, subject_id=subject_id)
