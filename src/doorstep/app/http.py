"""The HTTP server of the `api` role."""

import errno
import socket
from collections.abc import Iterator
from contextlib import contextmanager

import uvicorn

from doorstep.api import build_app, end_streams
from doorstep.api.bounds import MAX_BODY_BYTES
from doorstep.app.installation import Installation
from doorstep.console import site
from doorstep.errors import ConfigError
from doorstep.settings import ServerSettings


class HttpServer(uvicorn.Server):
    def __init__(self, installation: Installation) -> None:
        app = build_app(installation.store, installation.settings, installation.secrets.redactor)
        app.router.routes += site.routes(installation.settings, installation.secrets)
        self._app = app
        super().__init__(
            uvicorn.Config(
                app,
                lifespan="off",
                log_config=None,
                access_log=False,
                server_header=False,
                ws_max_size=MAX_BODY_BYTES,
                timeout_graceful_shutdown=1,
            )
        )

    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield  # the process has more to drain than this server, so it handles signals itself

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        end_streams(self._app)
        await super().shutdown(sockets)


def listen(server: ServerSettings) -> socket.socket:
    family = socket.AF_INET6 if ":" in server.host else socket.AF_INET
    try:
        listener = socket.create_server((server.host, server.port), family=family, backlog=1024)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            remedy = "Stop what is using it, or set another `port` under [server]."
            raise ConfigError(f"Port {server.port} on {server.host} is in use. {remedy}") from None
        remedy = "Check `host` and `port` under [server]."
        cause = f"Can't listen on {server.host}:{server.port}: {error.strerror}."
        raise ConfigError(f"{cause} {remedy}") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # connections inherit it
    return listener
