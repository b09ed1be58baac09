"""Takes secrets out of whatever leaves: replies, notifications, API responses and logs."""

import re

# Each pattern starts with fixed text, or only at the start of a word, so a scan takes linear time.
_FAMILIES = {
    "telegram_bot_token": r"(?<!\d)\d{6,16}(?::|%3[Aa])[\w-]{30,60}",
    "private_key": (
        r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
        r"(?:[A-Za-z0-9+/=\s\\:,.>]|-(?!----))*+(?:-----END [A-Z ]{0,40}-----)?"
    ),
    "api_key": (
        r"(?<![A-Za-z0-9])(?:sk-(?:proj-|ant-|svcacct-|admin-|or-)[\w-]{20,}|sk-[A-Za-z0-9]{20,}"
        r"|[sr]k_(?:live|test)_\w{16,}|AIza[\w-]{35}|(?:AKIA|ASIA)[A-Z0-9]{16}"
        r"|gh[pousr]_\w{36,}|github_pat_\w{40,}|glpat-[\w-]{20,}|hf_[A-Za-z0-9]{30,})"
    ),
    "slack_token": r"(?<![A-Za-z0-9])(?:xox[abeprs]|xapp)-[A-Za-z0-9-]{10,}",
    "doorstep_token": r"dst_[\w-]{43}",
}
_ANY_FAMILY = re.compile(
    "|".join(f"(?P<{family}>{pattern})" for family, pattern in _FAMILIES.items()), re.ASCII
)
_SHORTEST_SECRET = 8  # blanking a shorter one would garble ordinary words, and so give it away


class Redactor:
    """Knows the common shapes of secrets, and the very secrets that this process has loaded."""

    def __init__(self) -> None:
        self._secrets: list[str] = []

    def learn(self, secret: str) -> None:
        if len(secret) >= _SHORTEST_SECRET:
            # Longest first: one secret may contain another.
            self._secrets = sorted({*self._secrets, secret}, key=len, reverse=True)

    def __call__(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, "[redacted secret]")
        return _ANY_FAMILY.sub(lambda found: f"[redacted {found.lastgroup}]", text)
