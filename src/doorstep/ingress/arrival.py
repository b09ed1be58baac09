"""One update on its way through the gate, and the closed set of things that can become of it."""

from dataclasses import dataclass
from enum import StrEnum

from doorstep import clock
from doorstep.channels.contract import Inbound
from doorstep.outbox import replies
from doorstep.outbox.queue import Recipient
from doorstep.runs.origins import Origin
from doorstep.settings import Settings
from doorstep.store import Row, Transaction


class Disposition(StrEnum):
    SUBMITTED = "SUBMITTED"
    INPUT_DELIVERED = "INPUT_DELIVERED"
    COMMAND_HANDLED = "COMMAND_HANDLED"
    REJECTED_UNPAIRED = "REJECTED_UNPAIRED"
    REJECTED_LOCKED = "REJECTED_LOCKED"
    REJECTED_RATE = "REJECTED_RATE"
    REJECTED_ACTIVE_RUN = "REJECTED_ACTIVE_RUN"
    REJECTED_ADMISSION = "REJECTED_ADMISSION"
    IGNORED_MEDIA = "IGNORED_MEDIA"
    IGNORED_CHAT_KIND = "IGNORED_CHAT_KIND"
    IGNORED_UNREADABLE = "IGNORED_UNREADABLE"
    IGNORED_AUTOMATIC = "IGNORED_AUTOMATIC"
    FAILED = "FAILED"


@dataclass(frozen=True, slots=True)
class Verdict:
    disposition: Disposition
    reason: str | None = None
    person_id: str | None = None
    run_id: str | None = None


@dataclass(frozen=True, slots=True)
class Arrival:
    tx: Transaction
    settings: Settings
    surface_id: str
    receipt_id: str
    message: Inbound
    link: Row
    """None for a stranger."""

    @property
    def session_key(self) -> str:
        return f"dm:{self.message.chat}"

    @property
    def origin(self) -> Origin:
        address = self.message.address
        return Origin("surface", self.link.id, self.surface_id, address, self.receipt_id)

    def verdict(
        self, disposition: Disposition, reason: str | None = None, run_id: str | None = None
    ) -> Verdict:
        return Verdict(disposition, reason, self.link and self.link.person_id, run_id)

    def reply(self, text: str) -> None:
        replies.send(self.tx, self._chat, text, receipt_id=self.receipt_id)

    def refuse(self, disposition: Disposition, reason: str, notice: str) -> Verdict:
        """Say why, unless this chat has lately been told the same."""
        known = self.link is not None and self.message.direct
        minutes = 1 if known else self.settings.limits.surfaces.notice_window_minutes
        replies.send_notice(
            self.tx,
            self._chat,
            notice,
            reason=reason,
            window=minutes * clock.MINUTE,
            receipt_id=self.receipt_id,
        )
        return self.verdict(disposition, reason)

    @property
    def _chat(self) -> Recipient:
        if self.link is None:
            return Recipient(self.surface_id, self.message.address)
        return Recipient(self.surface_id, self.message.address, self.link.id, self.link.person_id)
