"""Calls to the Bot API, and what its refusals mean."""

from typing import Any

from pydantic import SecretStr

from doorstep.channels.contract import Fault
from doorstep.channels.json_api import Answer, CallFailed, JsonApi
from doorstep.clock import DAY

_ADVICE = {
    Fault.UNAUTHORIZED: (
        "Telegram does not accept the bot's token. "
        "Put the current one from @BotFather in the `token_file`, and restart."
    ),
    Fault.CONFLICT: (
        "Another program is polling with this bot's token. Stop it, or give each its own bot."
    ),
    Fault.BLOCKED: "Telegram forbids this bot the request. Check the bot with @BotFather.",
    Fault.REJECTED: "Telegram refused the request. Check that `api_url` is a current Bot API.",
}
_WEBHOOK_ADVICE = (
    "The bot has a webhook, so Telegram refuses polls. "
    "Remove it with the Bot API's deleteWebhook, or give Doorstep a bot of its own."
)
_FAULTS = {
    401: Fault.UNAUTHORIZED,
    403: Fault.BLOCKED,
    404: Fault.UNAUTHORIZED,  # the answer to a token of the wrong form
    409: Fault.CONFLICT,
}


class ChatMoved(CallFailed):
    def __init__(self, to: int) -> None:
        super().__init__(Fault.REJECTED, _ADVICE[Fault.REJECTED], detail="upgraded")
        self.to = to


class BotApi(JsonApi):
    def __init__(self, url: str, token: SecretStr) -> None:
        super().__init__("Telegram", url)
        self._url, self._token = url, token

    async def call(self, method: str, params: dict[str, Any], deadline_seconds: float) -> Any:
        """Make one request and return its result, or raise `CallFailed`."""
        url = f"{self._url}/bot{self._token.get_secret_value()}/{method}"
        answer = await self.post(url, deadline_seconds, json=params)
        if answer.status == 200 and answer.body.get("ok") is True and "result" in answer.body:
            return answer.body["result"]
        raise self._refusal(answer)

    def _refusal(self, answer: Answer) -> CallFailed:
        status, details = answer.status, answer.body.get("parameters")
        details = details if isinstance(details, dict) else {}
        description = str(answer.body.get("description", "")).lower()
        if status >= 500:
            return self.failure(Fault.SERVER_ERROR, maybe_done=status > 504)
        if status == 429:
            wait = details.get("retry_after")
            wait = min(wait, DAY) if isinstance(wait, int) and wait > 0 else 0
            return self.failure(Fault.RATE_LIMITED, retry_after=wait)
        if status < 400 or answer.body.get("ok") is not False:
            # A firewall's 403 page, say, must not pass for Telegram's last word on a chat.
            return self.failure(Fault.BAD_RESPONSE, maybe_done=status < 400)
        if status == 409 and "webhook" in description:
            return CallFailed(Fault.CONFLICT, _WEBHOOK_ADVICE)
        if isinstance(moved_to := details.get("migrate_to_chat_id"), int):
            return ChatMoved(moved_to)
        fault = _FAULTS.get(status, Fault.REJECTED)
        return CallFailed(fault, _ADVICE[fault], detail=description)
