"""An IMAP or SMTP server, and what the operator is told when it fails."""

import ssl
from dataclasses import dataclass
from urllib.parse import urlsplit

from doorstep.channels.contract import ChannelError, Fault

PAUSE_SECONDS = 120  # a server that asks for a pause never says for how long

_PORTS = {"imaps": 993, "imap": 143, "smtps": 465, "smtp": 587}
_ADVICE = {
    Fault.UNAUTHORIZED: (
        "The {name} server refused the sign-in. Check `username` and that {name} is allowed for the"
        " mailbox, or put a current password or refresh token in its file. Mail and replies wait."
    ),
    Fault.RATE_LIMITED: "The {name} server asked for a pause. Doorstep tries again.",
    Fault.TIMEOUT: "The {name} server did not answer in time. If it lasts, check `{key}`.",
    Fault.UNREACHABLE: "The {name} server can't be reached. Check `{key}` and the network.",
    Fault.SERVER_ERROR: "The {name} server failed. Doorstep tries again.",
    Fault.BAD_RESPONSE: (
        "The {name} server does not offer TLS and a sign-in as expected. Check the scheme and the"
        " port in `{key}`."
    ),
}


@dataclass(frozen=True, slots=True)
class Server:
    url: str
    tls: ssl.SSLContext

    @property
    def host(self) -> str:
        return urlsplit(self.url).hostname or ""

    @property
    def port(self) -> int:
        parts = urlsplit(self.url)
        return parts.port or _PORTS[parts.scheme]

    @property
    def starts_in_tls(self) -> bool:
        """If not, STARTTLS is required before anything else is said."""
        return urlsplit(self.url).scheme.endswith("s")

    def failure(self, fault: Fault) -> ChannelError:
        """The server's own words are left out: they may repeat what it was sent."""
        name = self.url[:4]
        advice = _ADVICE[fault].format(name=name.upper(), key=f"{name}_url")
        return ChannelError(fault, advice, PAUSE_SECONDS if fault is Fault.RATE_LIMITED else 0)

    def connection_failure(self, error: BaseException) -> ChannelError:
        if isinstance(cause := error.__cause__ or error, ssl.SSLCertVerificationError):
            return ChannelError(
                Fault.UNREACHABLE,
                f"The {self.url[:4].upper()} server's certificate is not trusted:"
                f" {cause.verify_message.rstrip('.')}. Check the host's name, or set `ca_file`.",
            )
        if isinstance(cause, ssl.SSLError) and cause.reason == "WRONG_VERSION_NUMBER":
            return self.failure(Fault.BAD_RESPONSE)
        return self.failure(Fault.TIMEOUT if isinstance(error, TimeoutError) else Fault.UNREACHABLE)
