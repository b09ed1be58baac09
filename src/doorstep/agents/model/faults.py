"""What a provider's error means: for the person, for the budget, and for another try."""

import re
from dataclasses import dataclass

import aiohttp
import httpx2
from pydantic_ai import exceptions

from doorstep.failures import Failure

# llama.cpp, LM Studio and others word an overflow in ways that the model layer doesn't know.
_OVERFLOW = re.compile(r"context[ _](size|length|window)", re.IGNORECASE)
_GATEWAY_TIMEOUTS = {408, 504, 524}
_NEVER_CONNECTED = (
    aiohttp.ClientConnectorError,
    aiohttp.ConnectionTimeoutError,
    httpx2.ConnectError,
)


@dataclass(frozen=True, slots=True)
class Fault:
    reason: Failure
    passing: bool = False
    may_be_billed: bool = False
    wait_s: float = 0


def judge(error: Exception) -> Fault:
    if isinstance(error, exceptions.ModelContextWindowExceededError):
        return Fault(Failure.MODEL_INPUT_TOO_LARGE)
    if isinstance(error, exceptions.ModelAuthenticationError):
        return Fault(Failure.MODEL_CREDENTIALS)
    if isinstance(error, exceptions.ModelHTTPError):
        return _judge_status(error)
    if isinstance(error, exceptions.ModelRequestRejectedError):
        return Fault(Failure.MODEL_REFUSED)
    if isinstance(error, exceptions.ContentFilterError):
        return Fault(Failure.MODEL_REFUSED, may_be_billed=True)
    return Fault(Failure.MODEL_UNAVAILABLE, passing=True, may_be_billed=_connected(error))


def _judge_status(error: exceptions.ModelHTTPError) -> Fault:
    status, wait_s = error.status_code, error.retry_after or 0
    if isinstance(error, exceptions.ModelQuotaExceededError):
        return Fault(Failure.MODEL_REFUSED)
    if status in (401, 403):
        return Fault(Failure.MODEL_CREDENTIALS)
    if status == 429:
        return Fault(Failure.MODEL_RATE_LIMITED, passing=True, wait_s=wait_s)
    if status == 413 or _OVERFLOW.search(str(error.body)):
        return Fault(Failure.MODEL_INPUT_TOO_LARGE)
    if status >= 500 or status in _GATEWAY_TIMEOUTS:
        billed = status in _GATEWAY_TIMEOUTS
        return Fault(Failure.MODEL_UNAVAILABLE, passing=True, may_be_billed=billed, wait_s=wait_s)
    return Fault(Failure.MODEL_REFUSED)


def _connected(error: BaseException | None) -> bool:
    # The error's own `phase` won't do: over aiohttp, a dropped answer is also called "connect".
    return error is None or (
        not isinstance(error, _NEVER_CONNECTED) and _connected(error.__cause__)
    )
