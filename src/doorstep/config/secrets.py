"""Reads secrets from files that only their owner can read."""

import os
import stat
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import SecretStr

from doorstep.errors import ConfigError
from doorstep.redaction import Redactor

MAX_SECRET_BYTES = 64 * 1024


@dataclass(frozen=True)
class Secrets:
    """Hands each secret to its one user, and teaches it to the redactor on the way."""

    home: Path
    redactor: Redactor = field(default_factory=Redactor)

    def read(self, file: Path) -> SecretStr:
        path = self.home / file.expanduser()
        # A secret pasted where its file's name belongs must not be echoed.
        shown = self.redactor(str(path))
        try:
            _check_private(shown, path.stat())
            value = path.read_text(encoding="utf-8-sig").strip()
        except OSError as error:
            remedy = "Put the secret in that file, with `chmod 600`."
            raise ConfigError(f"Can't read {shown}: {error.strerror}. {remedy}") from None
        except UnicodeError:
            raise ConfigError(f"{shown} is not UTF-8 text. Save it as UTF-8.") from None
        if not value:
            raise ConfigError(f"{shown} is empty. Put the secret in it.")
        return self._keep(value)

    def from_environment(self, variable: str) -> SecretStr | None:
        """A provider's key: from the file that `VARIABLE_FILE` names, else from `VARIABLE`."""
        if file := os.environ.get(f"{variable}_FILE"):
            return self.read(Path(file))
        value = os.environ.get(variable, "").strip()
        return self._keep(value) if value else None

    def _keep(self, value: str) -> SecretStr:
        self.redactor.learn(value)
        return SecretStr(value)


def _check_private(path: str, status: os.stat_result) -> None:
    if not stat.S_ISREG(status.st_mode):
        raise ConfigError(f"{path} is not a regular file. Put the secret in one.")
    if status.st_mode & 0o077:
        raise ConfigError(f"{path} is open to other users. Run: chmod 600 {path}")
    if status.st_uid not in (os.geteuid(), 0):
        raise ConfigError(f"{path} belongs to another user. Run: chown {os.geteuid()} {path}")
    if status.st_size > MAX_SECRET_BYTES:
        raise ConfigError(f"{path} is over 64 KiB. It should hold the secret and nothing else.")
