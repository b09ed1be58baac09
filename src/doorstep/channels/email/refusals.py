"""Every reason for which a mail starts nothing."""

from enum import Enum

from doorstep.channels.contract import Skip, Skipped


class Refusal(Enum):
    """Its code is its name, in lower case, after `mail.`."""

    TOO_LARGE = Skip.UNREADABLE, "It is larger than `max_megabytes`."
    NOT_FETCHED = Skip.UNREADABLE, "The IMAP server listed it but would not hand it over."
    MALFORMED = Skip.UNREADABLE, "Its headers or its MIME structure can't be read."
    TOO_COMPLEX = Skip.UNREADABLE, "It has too many headers, lines or parts, or too much text."
    BAD_SENDER = Skip.UNREADABLE, "It does not have one From header with one readable address."
    ENCRYPTED = Skip.UNREADABLE, "Its text is inside an S/MIME or PGP envelope."
    EMPTY = Skip.UNREADABLE, "It has no text."

    OWN = Skip.AUTOMATIC, "It comes from this mailbox, or from another Doorstep."
    BOUNCE = Skip.AUTOMATIC, "It is a bounce or another report."
    LIST = Skip.AUTOMATIC, "It is list or bulk mail."
    AUTO_REPLY = Skip.AUTOMATIC, "A program sent it, as with a vacation reply."

    NO_RESULT = Skip.UNVERIFIED, "It has no Authentication-Results header that can be read."
    WRONG_RECEIVER = Skip.UNVERIFIED, "Its topmost Authentication-Results is not the receiver's."
    NO_DKIM_PASS = Skip.UNVERIFIED, "The receiver reports no DKIM pass. SPF or DMARC is not enough."
    NOT_ALIGNED = Skip.UNVERIFIED, "It was not signed by the From domain or a parent of it."
    NO_SIGNATURE = Skip.UNVERIFIED, "The reported pass has no readable DKIM-Signature behind it."
    BAD_SIGNATURE = Skip.UNVERIFIED, "Its signature does not verify with the domain's key."
    KEY_UNAVAILABLE = Skip.UNVERIFIED, "DNS kept failing when asked for the signing key."
    UNSIGNED_TAIL = Skip.UNVERIFIED, "Its signature has `l=`, which lets anyone add to the text."
    UNSIGNED_HEADER = Skip.UNVERIFIED, "Its signature leaves out From, Date or Subject."
    UNSIGNED_TO = (
        Skip.UNVERIFIED,
        "Its signature leaves out the recipients, as Microsoft's do. See `allow_unsigned_to`.",
    )
    DUPLICATE_HEADER = Skip.UNVERIFIED, "A header that may appear only once appears twice."
    NOT_ADDRESSED = Skip.UNVERIFIED, "The mailbox is not in its To or Cc."
    STALE = Skip.UNVERIFIED, "Its Date is missing, or over a day from when it arrived."
    BEFORE_START = Skip.UNVERIFIED, "It is from before this mailbox was configured."

    def __init__(self, why: Skip, explanation: str) -> None:
        self.why = why
        self.explanation = explanation

    @property
    def code(self) -> str:
        return f"mail.{self.name.lower()}"

    def skipped(self, update_id: str) -> Skipped:
        return Skipped(update_id, self.why, self.code)


ADVICE = {
    Refusal.ENCRYPTED: "I can't read encrypted mail. Send it again without encryption.",
    Refusal.EMPTY: "I found no text of yours in that mail. Send it again, with some at the top.",
    Refusal.TOO_COMPLEX: "That mail is too long or too complex to read. Send less, as plain text.",
    Refusal.MALFORMED: "That mail is damaged, so I can't read it. Send it again as plain text.",
}
"""What a proven sender is told when the body is at fault."""


class Refused(Exception):
    def __init__(self, refusal: Refusal) -> None:
        super().__init__(refusal.code)
        self.refusal = refusal
