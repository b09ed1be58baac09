"""A browser's subscription. Its endpoint is a URL from a user, which the server will post to."""

import json
import re
from base64 import urlsafe_b64decode
from typing import Any

from doorstep.config.push import HOST_AND_PORT
from doorstep.config.section import is_loopback
from doorstep.errors import Invalid
from doorstep.settings import Settings

_KNOWN_SERVICES = re.compile(
    r"fcm\.googleapis\.com"
    r"|updates\.push\.services\.mozilla\.com"
    r"|[a-z0-9-]+\.push\.apple\.com"
    r"|[a-z0-9-]+\.notify\.windows\.com"
)
# Far narrower than a URL, so that no two parsers can disagree about its host.
_ENDPOINT = re.compile(
    rf"(?P<origin>(?P<scheme>https?)://(?P<service>{HOST_AND_PORT}))/[\w.~%:/?=&+,;!*$@-]*",
    re.ASCII,
)
_BASE64URL = re.compile(r"[\w-]{1,100}={0,2}", re.ASCII)
MAX_ENDPOINT_LENGTH = 2048
AUTH_BYTES = 16
POINT_BYTES = 65


def checked_subscription(settings: Settings, body: dict[str, Any]) -> str:
    """From a browser's `PushSubscription.toJSON()`, the JSON to store."""
    endpoint, keys = body.get("endpoint"), body.get("keys")
    if not (isinstance(endpoint, str) and isinstance(keys, dict)):
        raise _malformed("needs an `endpoint` and `keys`")
    allowed_origin(settings, endpoint)
    auth, point = keys.get("auth"), keys.get("p256dh")
    try:
        _decoded(auth, AUTH_BYTES)
        _check_on_curve(_decoded(point, POINT_BYTES))
    except ValueError:
        raise _malformed("has no usable `auth` and `p256dh` keys") from None
    return json.dumps({"endpoint": endpoint, "keys": {"auth": auth, "p256dh": point}})


def allowed_origin(settings: Settings, endpoint: str) -> str:
    """The endpoint's origin. Raises `Invalid` unless pushes may go there."""
    parts = _ENDPOINT.fullmatch(endpoint) if len(endpoint) <= MAX_ENDPOINT_LENGTH else None
    if parts is None:
        raise _malformed("has an `endpoint` that is no plain https address")
    service = parts["service"]
    if not (service in settings.push.hosts or _KNOWN_SERVICES.fullmatch(service)):
        remedy = "The operator can add it to `hosts` under [push]."
        raise Invalid("push.unknown_service", f"{service} is no known push service. {remedy}")
    if parts["scheme"] == "http" and not is_loopback(parts["host"]):
        raise _malformed("has an `endpoint` that is not https")
    return parts["origin"]


def _decoded(key: object, length: int) -> bytes:
    if not (isinstance(key, str) and _BASE64URL.fullmatch(key)):
        raise ValueError
    if len(raw := urlsafe_b64decode(key + "==")) != length:
        raise ValueError
    return raw


def _check_on_curve(point: bytes) -> None:
    from cryptography.hazmat.primitives.asymmetric import ec

    ec.EllipticCurvePublicKey.from_encoded_point(ec.SECP256R1(), point)


def _malformed(problem: str) -> Invalid:
    remedy = "Send what the browser's `pushManager.subscribe` returned."
    return Invalid("push.subscription", f"The subscription {problem}. {remedy}")
