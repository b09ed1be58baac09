import asyncio
import json
import socket
import sys

import pytest
import uvicorn

from doorstep.agents.model import requester
from tests.agents import tool_server
from tests.harness import until


@pytest.fixture(autouse=True)
def _short_backoff(monkeypatch):
    monkeypatch.setattr(requester, "FIRST_BACKOFF_S", 0.01)


class ServedShop(tool_server.Shop):
    """The test server, and the config that gives it to the door's agent."""

    def __init__(self, door):
        super().__init__(door.home / "assertion.pub", door.home.with_name("journal"))
        self._door = door
        self._http = None
        self._serving = None

    def over_stdio(self, *flags, policy='"*" = "allow"'):
        files = [tool_server.__file__, str(self.public_key), str(self.journal)]
        self._configure(f"command = {json.dumps([sys.executable, *files, *flags])}", policy)

    async def over_http(self, policy='"*" = "allow"', *, handshake=False, port=0, **options):
        app = self.server.streamable_http_app(**options)

        async def older_app(scope, receive, send):
            if (b"mcp-method", b"server/discover") in scope.get("headers", ()):
                await send({"type": "http.response.start", "status": 400})
                await send({"type": "http.response.body"})
            else:
                await app(scope, receive, send)

        listener = socket.create_server(("127.0.0.1", port))
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # else 40 ms an answer
        self._configure(f'url = "http://127.0.0.1:{listener.getsockname()[1]}/mcp"', policy)
        served = older_app if handshake else app
        self._http = uvicorn.Server(uvicorn.Config(served, log_config=None, ws="none"))
        self._serving = asyncio.create_task(self._http.serve([listener]))
        await until(lambda: self._http.started)

    async def close(self):
        if self._http:
            self._http.should_exit = True
            await self._serving

    def _configure(self, way, policy):
        self._door.configure(
            f'agents.assistant.tools = ["shop"]\n[tools.shop]\n{way}\n[tools.shop.policy]\n{policy}'
        )


@pytest.fixture
async def shop(door):
    shop = ServedShop(door)
    yield shop
    await door.stop()
    await shop.close()
