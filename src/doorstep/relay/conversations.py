"""Names for the places that a reply may go to. Only this server can make one."""

import hmac
import json
import zlib
from base64 import urlsafe_b64decode, urlsafe_b64encode
from pathlib import Path
from secrets import token_urlsafe

from doorstep.config.home import write_private
from doorstep.config.secrets import Secrets
from doorstep.errors import ConfigError

KEY_FILE = "mcp-channel.key"
MAX_CHARACTERS = 4000


class Conversations:
    """A name holds its signed address, so it outlasts a restart with nothing stored but the key."""

    def __init__(self, surface_id: str, secrets: Secrets) -> None:
        path = secrets.home / KEY_FILE
        try:
            write_private(path, token_urlsafe(32))
        except FileExistsError:
            pass
        except OSError as error:
            raise ConfigError(f"Can't write {path}: {error.strerror}. Check its folder.") from None
        self._key = secrets.read(Path(KEY_FILE)).get_secret_value().encode()
        self._surface_id = surface_id

    def issue(self, account: str, address: str) -> str:
        # Compressed, or the address of a long mail thread would outgrow what a client keeps.
        packed = urlsafe_b64encode(zlib.compress(address.encode())).decode()
        return f"{self._signature(account, packed)}.{packed}"

    def address_of(self, account: str, conversation: str) -> str | None:
        signature, _, packed = conversation.partition(".")
        if conversation.isascii() and hmac.compare_digest(
            signature, self._signature(account, packed)
        ):
            return zlib.decompress(urlsafe_b64decode(packed)).decode()
        return None

    def _signature(self, account: str, packed: str) -> str:
        signed = json.dumps([self._surface_id, account, packed]).encode()
        return hmac.new(self._key, signed, "sha256").hexdigest()[:32]
