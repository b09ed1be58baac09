"""What each mail provider writes at the top of a mail, and where its servers are."""

import re
from dataclasses import dataclass
from difflib import get_close_matches


@dataclass(frozen=True, slots=True, kw_only=True)
class Receiver:
    ids: str
    """A pattern for the ids in its Authentication-Results headers."""
    preamble: tuple[str, ...] = ()
    """How the first method starts in each header that it may write above the DKIM one, in order."""
    header_per_signature: bool = False
    stamps_all_mail: bool = True
    """If not, the topmost header may be the sender's own, and the signature must be verified."""
    imap_url: str | None = None
    smtp_url: str | None = None
    token_url: str | None = None

    def wrote(self, server_id: str) -> bool:
        return re.fullmatch(self.ids, server_id) is not None


PROFILES = {
    "gmail": Receiver(
        ids=r"mx\.google\.com",
        imap_url="imaps://imap.gmail.com",
        smtp_url="smtps://smtp.gmail.com",
        token_url="https://oauth2.googleapis.com/token",
    ),
    "microsoft": Receiver(
        ids=r"|mx\.microsoft\.com",  # it usually leaves the id out
        imap_url="imaps://outlook.office365.com",
        smtp_url="smtp://smtp.office365.com",
        token_url="https://login.microsoftonline.com/common/oauth2/v2.0/token",
    ),
    "yahoo": Receiver(
        ids=r"[\w.-]+\.yahoo\.com",
        imap_url="imaps://imap.mail.yahoo.com",
        smtp_url="smtps://smtp.mail.yahoo.com",
    ),
    "fastmail": Receiver(
        ids=r"[\w-]+\.messagingengine\.com",
        preamble=("x-", "bimi", "arc"),
        imap_url="imaps://imap.fastmail.com",
        smtp_url="smtps://smtp.fastmail.com",
    ),
    "icloud": Receiver(
        ids=r"(?:bimi|arc|dmarc|dkim-verifier|spf)\.icloud\.com",
        preamble=("bimi", "arc", "dmarc"),
        header_per_signature=True,
        imap_url="imaps://imap.mail.me.com",
        smtp_url="smtp://smtp.mail.me.com",
    ),
    "proton": Receiver(
        ids=r"mail(?:in\d+)?\.protonmail\.ch",
        preamble=("dmarc", "spf", "arc"),
        imap_url="imap://127.0.0.1:1143",  # Proton Mail Bridge
        smtp_url="smtp://127.0.0.1:1025",
    ),
}


def find_receiver(name: str) -> Receiver:
    """A provider's profile, or else the server that has this id."""
    name = name.strip().lower()
    if name in PROFILES:
        return PROFILES[name]
    if "." not in name and (nearest := get_close_matches(name, PROFILES, n=1, cutoff=0.7)):
        raise ValueError(f"unknown receiver `{name}`. Did you mean `{nearest[0]}`?")
    if not re.fullmatch(r"[\w.-]{1,253}", name, re.ASCII):
        raise ValueError(f"a receiver is one of {', '.join(PROFILES)}, or a server's id.")
    # Each filter may write a header of its own, and add the queue's id after a slash.
    return Receiver(
        ids=rf"{re.escape(name)}(?:/\w+)?",
        preamble=("",) * 5,
        header_per_signature=True,
        stamps_all_mail=False,
    )
