"""Socket Mode: tickets, connections, and events that are retried until they are acknowledged."""

import asyncio
import itertools
import secrets
from collections.abc import Coroutine
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from aiohttp import WSMsgType, web

ACK_SECONDS = 3
MAX_CONNECTIONS = 10

Json = dict[str, Any]


@dataclass(eq=False)
class Delivery:
    """One payload, and how each of its envelopes fared."""

    kind: str
    payload: Json
    sent: int = 0
    acknowledged: int = 0
    """In time. A later one counts for nothing."""


@dataclass(eq=False)
class Connection:
    socket: web.WebSocketResponse
    request: web.Request
    in_use: bool = True
    silent: bool = False
    acks: dict[str, asyncio.Event] = field(default_factory=dict)


class SocketHub:
    def __init__(self) -> None:
        self.retry_delays: tuple[float, ...] = (0, 60, 300)
        self.connections: list[Connection] = []
        self.deliveries: list[Delivery] = []
        self.tickets: list[str] = []
        self.peak_connections = 0
        self._unused: set[str] = set()
        self._turns = itertools.count()
        self._tasks: set[asyncio.Task[None]] = set()

    def ticket(self) -> str:
        self.tickets.append(ticket := secrets.token_hex(16))
        self._unused.add(ticket)
        return ticket

    def raise_event(self, kind: str, payload: Json) -> Delivery:
        """Only events are retried. With no connection, a try is simply used up."""
        self.deliveries.append(delivery := Delivery(kind, payload))
        delays = (0, *self.retry_delays) if kind == "events_api" else (0,)
        self._spawn(self._deliver(delivery, delays))
        return delivery

    def duplicate(self, delivery: Delivery) -> None:
        """Send it once more, as when an acknowledgement went astray."""
        self._spawn(self._deliver(delivery, (0,)))

    def disconnect(self, reason: str = "refresh_requested", grace_seconds: float = 10) -> None:
        """Ask every client to move. Without grace, a connection gets no further event."""
        for connection in self.connections:
            connection.in_use = grace_seconds > 0
            self._spawn(self._dismiss(connection, reason, grace_seconds))

    def cut(self) -> None:
        for connection in self.connections:
            connection.in_use = False
            if connection.request.transport:
                connection.request.transport.abort()

    def fall_silent(self) -> None:
        """The connections stay open, and nothing passes either way."""
        for connection in self.connections:
            connection.silent = True

    async def serve(self, request: web.Request) -> web.StreamResponse:
        if (ticket := request.query.get("ticket")) not in self._unused:
            raise web.HTTPUnauthorized
        self._unused.discard(ticket)
        socket = web.WebSocketResponse(autoping=False)
        await socket.prepare(request)
        if len(self.connections) >= MAX_CONNECTIONS:
            await socket.send_json({"type": "disconnect", "reason": "too_many_websockets"})
            return socket
        self.connections.append(connection := Connection(socket, request))
        self.peak_connections = max(self.peak_connections, len(self.connections))
        try:
            with suppress(ConnectionError):
                await socket.send_json({"type": "hello", "num_connections": len(self.connections)})
                await self._listen(connection)
        finally:
            self.connections.remove(connection)
        return socket

    async def stop(self, _: web.Application) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    async def _listen(self, connection: Connection) -> None:
        async for message in connection.socket:
            if connection.silent:
                continue
            if message.type is WSMsgType.PING:
                await connection.socket.pong(message.data)
            elif message.type is WSMsgType.TEXT and (
                ack := connection.acks.get(message.json()["envelope_id"])
            ):
                ack.set()

    async def _deliver(self, delivery: Delivery, delays: tuple[float, ...]) -> None:
        for delay in delays:
            await asyncio.sleep(delay)
            if usable := [one for one in self.connections if one.in_use]:
                with suppress(ConnectionError, TimeoutError):
                    await self._offer(delivery, usable[next(self._turns) % len(usable)])
                    delivery.acknowledged += 1
                    return

    async def _offer(self, delivery: Delivery, connection: Connection) -> None:
        envelope_id = secrets.token_hex(16)
        envelope = {"envelope_id": envelope_id, "type": delivery.kind, "payload": delivery.payload}
        envelope["accepts_response_payload"] = False
        if delivery.kind == "events_api":
            reason = "timeout" if delivery.sent else ""
            envelope |= {"retry_attempt": delivery.sent, "retry_reason": reason}
        delivery.sent += 1
        ack = connection.acks[envelope_id] = asyncio.Event()
        if not connection.silent:
            await connection.socket.send_json(envelope)
        await asyncio.wait_for(ack.wait(), ACK_SECONDS)

    async def _dismiss(self, connection: Connection, reason: str, grace_seconds: float) -> None:
        with suppress(ConnectionError):
            await connection.socket.send_json({"type": "disconnect", "reason": reason})
            await asyncio.sleep(grace_seconds)
            connection.in_use = False
            await connection.socket.close()

    def _spawn(self, work: Coroutine[Any, Any, None]) -> None:
        self._tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(self._tasks.discard)
