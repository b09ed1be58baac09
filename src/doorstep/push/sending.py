"""One push: encrypted for its browser, signed, and posted to that browser's push service."""

import json
import time
from http import HTTPStatus

from py_vapid import Vapid
from pywebpush import WebPusher

from doorstep import clock
from doorstep.channels.contract import Fault, Never, Sent, Unknown, Wait
from doorstep.channels.json_api import Answer, CallFailed, JsonApi
from doorstep.errors import Invalid
from doorstep.push.keys import KeyPair
from doorstep.push.subscriptions import allowed_origin
from doorstep.settings import Settings

DEADLINE_SECONDS = 10
SIGNATURE_SECONDS = 12 * clock.HOUR
LONGEST_PAUSE_SECONDS = clock.HOUR


async def send(
    settings: Settings, keys: KeyPair, subscription: str, trigger: str, seconds_left: float
) -> Sent | Wait | Never | Unknown:
    """`Fault.BLOCKED` means that the subscription has ended."""
    browser = json.loads(subscription)
    try:
        origin = allowed_origin(settings, browser["endpoint"])  # the config may have changed
    except Invalid:
        return Never(Fault.REJECTED)
    signer = Vapid.from_raw(keys.private.get_secret_value().encode())
    signer.conf["no-strict"] = True  # it would refuse a contact that has a port or a path
    expiry = int(time.time() + SIGNATURE_SECONDS)
    headers = {
        **signer.sign({"aud": origin, "sub": settings.push.contact, "exp": expiry}),
        "Content-Encoding": "aes128gcm",
        "TTL": str(int(seconds_left)),
        "Urgency": "high",
    }
    body = WebPusher(browser).encode(json.dumps({"trigger": trigger}).encode())["body"]
    api = JsonApi("The push service", origin)
    try:
        answer = await api.post(browser["endpoint"], DEADLINE_SECONDS, data=body, headers=headers)
    except CallFailed as failure:
        return Never(failure.fault) if failure.fault is Fault.REDIRECTED else failure.outcome
    finally:
        await api.close()
    return _outcome(answer)


def _outcome(answer: Answer) -> Sent | Wait | Never:
    if answer.status < HTTPStatus.MULTIPLE_CHOICES:
        return Sent()
    if answer.status in (HTTPStatus.NOT_FOUND, HTTPStatus.GONE):
        return Never(Fault.BLOCKED)
    if answer.status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
        return Never(Fault.UNAUTHORIZED)
    if answer.status == HTTPStatus.TOO_MANY_REQUESTS:
        asked = answer.headers.get("Retry-After", "")
        seconds = min(float(asked), LONGEST_PAUSE_SECONDS) if asked.isdecimal() else None
        return Wait(Fault.RATE_LIMITED, seconds)
    if answer.status >= HTTPStatus.INTERNAL_SERVER_ERROR:
        return Wait(Fault.SERVER_ERROR)
    return Never(Fault.REJECTED)
