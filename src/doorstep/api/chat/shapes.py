"""What the chat page and its server say to each other."""

from typing import Annotated, Self

from pydantic import Field

from doorstep.api.chat.visitor import News
from doorstep.api.inputs import Body, Id
from doorstep.api.pages import markdown
from doorstep.channels.contract import Button
from doorstep.delivery import collection
from doorstep.delivery.parcels import Parcel
from doorstep.ingress.arrival import Disposition
from doorstep.redaction import Redactor
from doorstep.store import Row
from doorstep.views import View

_TAKEN = {Disposition.SUBMITTED, Disposition.INPUT_DELIVERED, Disposition.COMMAND_HANDLED}
_LOCKED = "Too many wrong codes. Try again later."
_REFUSALS = {
    "sender.unpaired": "This browser is not paired.",
    "sender.locked": _LOCKED,
    "sender.too_fast": "You are writing too fast.",
    "pairing.wrong_code": "That code is wrong, used or expired.",
    "pairing.last_attempt": _LOCKED,
    "session.busy": "The agent is busy with an earlier message.",
}


class Said(Body):
    id: Id
    """The page's own. Sending it again changes nothing."""
    text: str


class Taken(View):
    receipt_id: str
    disposition: Disposition
    refusal: str | None
    """The page shows it even when the bot, having said the same lately, keeps silent."""

    @classmethod
    def of(cls, receipt: Row) -> Self:
        why = _REFUSALS.get(receipt.reason, "It was not passed on.")
        refusal = None if receipt.disposition in _TAKEN else why
        return cls._from(receipt, receipt_id=receipt.id, refusal=refusal)


class Poll(Body):
    confirmed: Annotated[list[Id], Field(max_length=collection.MAX_AT_ONCE)] = []
    """The labels of the messages that the browser has stored."""
    wait: bool = False
    """Hold the request until there is something that the page does not show yet."""
    working: bool = False
    """Whether the page shows the agent at work."""


class Outgoing(View):
    label: str
    at: float
    """With the label it names the message, even to a browser that outlives a database."""
    html: str
    buttons: list[Button]

    @classmethod
    def of(cls, parcel: Parcel, redact: Redactor) -> Self:
        return cls(
            label=collection.label(parcel),
            at=parcel.row.created_at,
            html=markdown.render(redact(parcel.text)),
            buttons=list(parcel.buttons),
        )


class Update(View):
    paired_as: str | None
    working: bool
    messages: list[Outgoing]

    @classmethod
    def of(cls, news: News, redact: Redactor) -> Self:
        messages = [Outgoing.of(parcel, redact) for parcel in news.parcels]
        return cls(paired_as=news.person_name, working=news.working, messages=messages)
