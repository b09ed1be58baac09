"""What the mailbox is signed in with. Files are read anew, so a new secret needs no restart."""

import asyncio
import logging
import os
import re
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from pydantic import SecretStr

from doorstep import clock
from doorstep.channels.contract import ChannelError, Fault
from doorstep.channels.email import OAuthSettings
from doorstep.channels.json_api import CallFailed, JsonApi
from doorstep.config.secrets import Secrets
from doorstep.errors import ConfigError

log = logging.getLogger(__name__)

DEADLINE_SECONDS = 20.0
RENEW_EARLY_SECONDS = 120

_TOKEN = re.compile(r"[!-~]{1,16000}")
_FAULTS = {429: Fault.RATE_LIMITED} | dict.fromkeys((400, 401, 403), Fault.UNAUTHORIZED)
_REFUSED = (
    "The OAuth server refused the refresh token or the client. Authorise Doorstep again, and put"
    " the new token in `refresh_token_file`. Mail and replies wait."
)


@dataclass(frozen=True, slots=True)
class Login:
    username: str
    secret: SecretStr
    is_token: bool


class Credentials(Protocol):
    async def login(self) -> Login: ...

    def refused(self) -> None:
        """A server did not take the last login."""


@dataclass(frozen=True)
class Password:
    username: str
    file: Path
    secrets: Secrets

    async def login(self) -> Login:
        return Login(self.username, _read(self.secrets, self.file), is_token=False)

    def refused(self) -> None:
        """Only the operator can help."""


class OAuth:
    def __init__(self, username: str, client: OAuthSettings, url: str, secrets: Secrets) -> None:
        self._username = username
        self._client = client
        self._url = url
        self._api = JsonApi("OAuth", url)
        self._secrets = secrets
        self._refreshing = asyncio.Lock()
        self._token = SecretStr("")
        self._good_until = 0.0

    async def login(self) -> Login:
        async with self._refreshing:
            if clock.now() >= self._good_until:
                await self._refresh()
            return Login(self._username, self._token, is_token=True)

    def refused(self) -> None:
        self._good_until = 0

    async def _refresh(self) -> None:
        refresh_token = _read(self._secrets, self._client.refresh_token_file).get_secret_value()
        form = {
            "grant_type": "refresh_token",
            "client_id": self._client.client_id,
            "refresh_token": refresh_token,
        }
        if file := self._client.client_secret_file:
            form["client_secret"] = _read(self._secrets, file).get_secret_value()
        answer = await self._post(form)
        if isinstance(answer, Fault):
            failed = "The OAuth server gave no token. If it lasts, check `oauth.token_url`."
            raise ChannelError(answer, _REFUSED if answer is Fault.UNAUTHORIZED else failed)

        if self._token:
            self._secrets.redactor.forget(self._token.get_secret_value())
        self._secrets.redactor.learn(answer["access_token"])
        self._token = SecretStr(answer["access_token"])
        lifetime = str(answer.get("expires_in"))
        seconds = int(lifetime) if re.fullmatch(r"[0-9]{1,9}", lifetime) else clock.HOUR
        self._good_until = clock.now() + seconds - RENEW_EARLY_SECONDS
        if _is_token(renewed := answer.get("refresh_token")) and renewed != refresh_token:
            await asyncio.to_thread(self._keep, str(renewed))

    async def _post(self, form: dict[str, str]) -> dict[str, Any] | Fault:
        try:
            answer = await self._api.post(self._url, DEADLINE_SECONDS, data=form)
        except CallFailed as failure:
            return failure.fault
        finally:
            await self._api.close()
        if _is_token(answer.body.get("access_token")):
            return answer.body
        return (
            Fault.SERVER_ERROR
            if answer.status >= 500
            else _FAULTS.get(answer.status, Fault.BAD_RESPONSE)
        )

    def _keep(self, refresh_token: str) -> None:
        """Microsoft's tokens expire, and only the one that came last is sure to be good."""
        self._secrets.redactor.learn(refresh_token)
        path = (self._secrets.home / self._client.refresh_token_file.expanduser()).resolve()
        try:
            with tempfile.TemporaryDirectory(dir=path.parent) as folder:
                with tempfile.NamedTemporaryFile("w", dir=folder, delete=False) as draft:
                    print(refresh_token, file=draft, flush=True)
                    os.fsync(draft.fileno())
                Path(draft.name).replace(path)
        except OSError as error:
            log.warning(
                "Can't save a new refresh token, so %s may expire: %s", path, error.strerror
            )


def _is_token(value: object) -> bool:
    return isinstance(value, str) and _TOKEN.fullmatch(value) is not None


def _read(secrets: Secrets, file: Path) -> SecretStr:
    try:
        return secrets.read(file)
    except ConfigError as error:
        raise ChannelError(Fault.UNAUTHORIZED, error.message) from None
