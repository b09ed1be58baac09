"""The VAPID key pair. The notify role keeps it in a file, and publishes the public half."""

import os
import re
from base64 import urlsafe_b64encode
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import NamedTemporaryFile

from pydantic import SecretStr

from doorstep import audit
from doorstep.access import browsers
from doorstep.config.secrets import Secrets
from doorstep.errors import ConfigError
from doorstep.outbox.queue import WEB_PUSH
from doorstep.store import Transaction
from doorstep.store.tables import devices, push_keys

KEY_FILE = Path("push.key")

# With the public half written out, a start needs no cryptography loaded to derive it.
_PAIR = re.compile(r"(?P<public>[\w-]{87})\s+(?P<private>[\w-]{43})", re.ASCII)


@dataclass(frozen=True, slots=True)
class KeyPair:
    """Each half in unpadded base64url."""

    public: str
    private: SecretStr


def load(secrets: Secrets) -> KeyPair:
    """Generates the pair if the home has none."""
    path = secrets.home / KEY_FILE
    if not path.exists():
        _generate(path)
    pair = _PAIR.fullmatch(secrets.read(KEY_FILE).get_secret_value())
    if pair is None:
        raise ConfigError(f"{path} holds no push key. Restore it, or delete it to get a new one.")
    secrets.redactor.learn(pair["private"])
    return KeyPair(pair["public"], SecretStr(pair["private"]))


def public_key(tx: Transaction) -> str | None:
    """For `pushManager.subscribe`. There is none until the notify role has run."""
    row = tx.get(push_keys, provider=WEB_PUSH)
    return row.public_key if row else None


def publish(tx: Transaction, key: str) -> None:
    """A subscription works only with the key that it was made for, so a new key ends them all."""
    earlier = public_key(tx)
    if earlier == key:
        return
    tx.put(push_keys, provider=WEB_PUSH, public_key=key)
    if earlier is not None:
        audit.record(tx, "push.key_changed", None, WEB_PUSH)
        for browser in tx.find(devices, push_provider=WEB_PUSH):
            browsers.forget(tx, browser.id)


def _generate(path: Path) -> None:
    from cryptography.hazmat.primitives.asymmetric import ec
    from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

    key = ec.generate_private_key(ec.SECP256R1())
    public = key.public_key().public_bytes(Encoding.X962, PublicFormat.UncompressedPoint)
    private = key.private_numbers().private_value.to_bytes(32)
    try:
        with NamedTemporaryFile(dir=path.parent) as draft:
            draft.writelines(
                urlsafe_b64encode(half).rstrip(b"=") + b"\n" for half in (public, private)
            )
            draft.flush()
            os.fsync(draft.fileno())
            # A link appears whole and replaces nothing, so racing processes read the same pair.
            with suppress(FileExistsError):
                path.hardlink_to(draft.name)
    except OSError as error:
        remedy = "Let the notify role write to the home, or copy that file from one where it can."
        raise ConfigError(f"Can't create {path}: {error.strerror}. {remedy}") from None
