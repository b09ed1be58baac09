"""The two ways in which a client reaches the relay."""

import hmac
import socket

import uvicorn
from mcp.server.stdio import stdio_server
from mcp.server.transport_security import TransportSecuritySettings
from pydantic import SecretStr
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from doorstep.errors import ConfigError
from doorstep.relay.server import Relay

MAX_BODY_BYTES = 2**20
SHORTEST_TOKEN = 20


async def serve_stdio(relay: Relay) -> None:
    """Until the client closes its end."""
    async with stdio_server() as (reading, writing):
        await relay.run(reading, writing, relay.create_initialization_options())


async def serve_http(relay: Relay, token: SecretStr, host: str, port: int) -> None:
    """Until Ctrl-C or SIGTERM."""
    config = uvicorn.Config(
        http_app(relay, token),
        ws="none",
        log_config=None,
        access_log=False,
        server_header=False,
        timeout_graceful_shutdown=1,
    )
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        cause = f"Can't listen on {host}, port {port}: {error.strerror}."
        raise ConfigError(f"{cause} Check --host and --port.") from None
    await uvicorn.Server(config).serve([listener])


def http_app(relay: Relay, token: SecretStr) -> ASGIApp:
    expected = token.get_secret_value().encode()
    if len(expected) < SHORTEST_TOKEN:
        raise ConfigError(f"The token is easy to guess. Use at least {SHORTEST_TOKEN} characters.")
    app = relay.streamable_http_app(
        json_response=True,
        stateless_http=True,
        max_request_body_size=MAX_BODY_BYTES,
        # No page can send the token, and a check of Host would shut out a proxy that adds TLS.
        transport_security=TransportSecuritySettings(enable_dns_rebinding_protection=False),
    )
    refusal = PlainTextResponse("Send the bearer token.", 401, {"WWW-Authenticate": "Bearer"})

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        scheme, _, given = dict(scope.get("headers", ())).get(b"authorization", b"").partition(b" ")
        admitted = scheme.lower() == b"bearer" and hmac.compare_digest(given, expected)
        await (app if admitted or scope["type"] == "lifespan" else refusal)(scope, receive, send)

    return guarded
