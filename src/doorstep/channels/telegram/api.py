"""Calls to the Bot API. The token is in every URL, so no error from the HTTP client gets out."""

import json
import ssl
from typing import Any

import aiohttp
from pydantic import SecretStr

from doorstep.channels import network
from doorstep.channels.contract import ChannelError, Fault
from doorstep.clock import DAY

MAX_RESPONSE_BYTES = 16 * 2**20

_CHECK_NETWORK = "Check the network, `api_url` and any proxy in HTTPS_PROXY or ALL_PROXY."
_ADVICE = {
    Fault.UNAUTHORIZED: (
        "Telegram does not accept the bot's token. "
        "Put the current one from @BotFather in the `token_file`, and restart."
    ),
    Fault.CONFLICT: (
        "Another program is polling with this bot's token. Stop it, or give each its own bot."
    ),
    Fault.RATE_LIMITED: "Telegram asked for a pause. Doorstep goes on after it.",
    Fault.TIMEOUT: f"Telegram did not answer in time. {_CHECK_NETWORK}",
    Fault.UNREACHABLE: f"The connection to Telegram failed. {_CHECK_NETWORK}",
    Fault.SERVER_ERROR: "Telegram's server failed. Doorstep keeps trying.",
    Fault.REDIRECTED: "The server redirects, which is never followed. Correct `api_url`.",
    Fault.BAD_RESPONSE: "The answer did not come from a Bot API. Check `api_url` and any proxy.",
    Fault.BLOCKED: "Telegram forbids this bot the request. Check the bot with @BotFather.",
    Fault.REJECTED: "Telegram refused the request. Check that `api_url` is a current Bot API.",
}
_WEBHOOK_ADVICE = (
    "The bot has a webhook, so Telegram refuses polls. "
    "Remove it with the Bot API's deleteWebhook, or give Doorstep a bot of its own."
)
_CERTIFICATE_ADVICE = (
    "The server's certificate is not trusted. "
    "Check `api_url` and the clock; behind a proxy that inspects TLS, set SSL_CERT_FILE."
)
_FAULTS = {
    401: Fault.UNAUTHORIZED,
    403: Fault.BLOCKED,
    404: Fault.UNAUTHORIZED,  # the answer to a token of the wrong form
    409: Fault.CONFLICT,
    429: Fault.RATE_LIMITED,
}


class CallFailed(ChannelError):
    def __init__(
        self,
        fault: Fault,
        advice: str | None = None,
        *,
        maybe_done: bool = False,
        retry_after: float = 0,
        moved_to: int | None = None,
        description: str = "",
    ) -> None:
        super().__init__(fault, advice or _ADVICE[fault], retry_after)
        self.maybe_done = maybe_done
        self.moved_to = moved_to
        # The server's own words may quote the URL: they are for deciding, never for showing.
        self.description = description


class BotApi:
    def __init__(self, url: str, token: SecretStr) -> None:
        self._url, self._token = url, token
        self._proxy = network.proxy_for(url)
        self._session: aiohttp.ClientSession | None = None

    async def call(self, method: str, params: dict[str, Any], deadline_seconds: float) -> Any:
        """Make one request and return its result, or raise `CallFailed`."""
        progress = network.Progress()
        try:
            status, body = await self._post(method, params, deadline_seconds, progress)
        except network.FAILURES as error:
            failure = _breakdown(error, progress.went_out)
        else:
            answer = _parsed(body)
            if status == 200 and answer.get("ok") is True and "result" in answer:
                return answer["result"]
            failure = _refusal(status, answer)
        # Raised out here, it has no `__context__` through which the URL could be reached.
        raise failure

    async def close(self) -> None:
        if self._session:
            await self._session.close()
            self._session = None

    async def _post(
        self, method: str, params: dict[str, Any], seconds: float, progress: network.Progress
    ) -> tuple[int, bytes]:
        self._session = self._session or network.open_session(self._proxy)
        connecting = min(network.CONNECT_SECONDS, seconds / 2)
        # Always POST: aiohttp silently repeats a GET whose connection was cut.
        async with self._session.post(
            f"{self._url}/bot{self._token.get_secret_value()}/{method}",
            json=params,
            allow_redirects=False,
            timeout=aiohttp.ClientTimeout(total=seconds, connect=connecting),
            trace_request_ctx=progress,
        ) as response:
            body = bytearray()
            async for piece in response.content.iter_any():
                body += piece
                if len(body) > MAX_RESPONSE_BYTES:
                    return response.status, b""
            return response.status, bytes(body)


def _parsed(body: bytes) -> dict[str, Any]:
    try:
        answer = json.loads(body.decode(errors="replace"), parse_int=_integer)
    except (ValueError, RecursionError):
        return {}
    return answer if isinstance(answer, dict) else {}


def _integer(digits: str) -> int | None:
    """No real number is this long, and one that `int` refuses would take its batch with it."""
    return int(digits) if len(digits) <= 20 else None


def _breakdown(error: BaseException, went_out: bool) -> CallFailed:
    if not went_out:
        untrusted = isinstance(error, ssl.SSLCertVerificationError)
        return CallFailed(Fault.UNREACHABLE, _CERTIFICATE_ADVICE if untrusted else None)
    if isinstance(error, TimeoutError):
        return CallFailed(Fault.TIMEOUT, maybe_done=True)
    garbled = isinstance(error, aiohttp.ClientResponseError)
    return CallFailed(Fault.BAD_RESPONSE if garbled else Fault.UNREACHABLE, maybe_done=True)


def _refusal(status: int, answer: dict[str, Any]) -> CallFailed:
    details = answer.get("parameters")
    details = details if isinstance(details, dict) else {}
    description = str(answer.get("description", "")).lower()
    if 300 <= status < 400:
        return CallFailed(Fault.REDIRECTED)
    if status == 504:  # a gateway gave up waiting, but the server behind it may have gone on
        return CallFailed(Fault.TIMEOUT, maybe_done=True)
    if status >= 500:
        return CallFailed(Fault.SERVER_ERROR, maybe_done=status > 504)
    if status == 429:
        wait = details.get("retry_after")
        wait = min(wait, DAY) if isinstance(wait, int) and wait > 0 else 0
        return CallFailed(Fault.RATE_LIMITED, retry_after=wait)
    if status < 400 or answer.get("ok") is not False:
        # A firewall's 403 page, say, must not pass for Telegram's last word on a chat.
        return CallFailed(Fault.BAD_RESPONSE, maybe_done=status < 400)
    if status == 409 and "webhook" in description:
        return CallFailed(Fault.CONFLICT, _WEBHOOK_ADVICE)
    moved_to = details.get("migrate_to_chat_id")
    return CallFailed(
        _FAULTS.get(status, Fault.REJECTED),
        moved_to=moved_to if isinstance(moved_to, int) else None,
        description=description,
    )
