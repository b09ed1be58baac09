"""The two ways to the control plane."""

import asyncio
from collections.abc import Callable, Coroutine
from contextlib import suppress
from functools import partial
from typing import Any, NoReturn

from starlette import status
from starlette.requests import ClientDisconnect, HTTPConnection, Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Route, WebSocketRoute
from starlette.websockets import WebSocket, WebSocketDisconnect, WebSocketDisconnected

from doorstep.access import control, machines
from doorstep.api.caller import Caller
from doorstep.api.pages.origins import check_host, check_origin
from doorstep.api.rpc import messages, notifications
from doorstep.api.rpc.machines import MachineCaller
from doorstep.errors import Unauthenticated, Unavailable

PATH = "/v1/rpc"
RECHECK_SECONDS = 5

_CLIENT_GONE = WebSocketDisconnect, WebSocketDisconnected


async def _post(request: Request) -> Response:
    caller = _caller(request)
    message = b""
    try:
        async for piece in request.stream():
            message += piece
            if len(message) > messages.MAX_MESSAGE_BYTES:
                break
    except ClientDisconnect:
        return Response(status_code=status.HTTP_400_BAD_REQUEST)
    if answer := await messages.respond(caller, message):
        return Response(answer, media_type="application/json")
    return Response(status_code=status.HTTP_204_NO_CONTENT)


async def _socket(socket: WebSocket) -> None:
    caller = _caller(socket)
    if machine := MachineCaller.on(socket):
        enrolled = await machine.context.store.run(machines.connected, machine.secret)
        await _converse(socket, machine, enrolled.id, partial(_until_revoked, machine))
        return
    # The cursor is taken before the handshake ends, so a list that is read after it has no gap.
    person_id, cursor = await caller.run(lambda tx, actor: (actor.id, control.latest_id(tx)))
    await _converse(socket, caller, person_id, partial(_tell_changes, socket, caller, cursor))


async def _converse(
    socket: WebSocket,
    caller: messages.Client,
    holder_id: str,
    watch: Callable[[], Coroutine[Any, Any, NoReturn]],
) -> None:
    with caller.context.streams.hold(holder_id):
        try:
            await socket.accept()
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(_answer_calls(socket, caller))
                tasks.create_task(watch())
        except* _CLIENT_GONE:
            pass
        except* Unauthenticated:
            with suppress(*_CLIENT_GONE):
                await socket.close(status.WS_1008_POLICY_VIOLATION, "token.invalid")


def _caller(connection: HTTPConnection) -> Caller:
    caller = Caller(connection)
    if "origin" in connection.headers:
        check_host(connection, caller.context.settings.server)
        check_origin(connection, caller.context.settings.server)
    return caller


async def _answer_calls(socket: WebSocket, caller: messages.Client) -> NoReturn:
    """One at a time, so that a client has one transaction under way however fast it writes."""
    while (frame := await socket.receive())["type"] == "websocket.receive":
        message = frame.get("bytes") or (frame.get("text") or "").encode()
        if answer := await messages.respond(caller, message):
            await socket.send_text(answer)
    raise WebSocketDisconnect


async def _tell_changes(socket: WebSocket, caller: Caller, cursor: int) -> NoReturn:
    with caller.context.store.wakeups.listen(control.TOPIC) as bell:
        while True:
            before = cursor
            with suppress(Unavailable):
                news, cursor = await caller.run(notifications.since, cursor)
                for method, params in news:
                    await socket.send_text(messages.notification(method, params))
            if cursor == before:
                await bell.wait(RECHECK_SECONDS)


async def _until_revoked(machine: MachineCaller) -> NoReturn:
    with machine.context.store.wakeups.listen(machines.TOPIC) as bell:
        while True:
            with suppress(Unavailable):
                await machine.authenticate()
            await bell.wait(RECHECK_SECONDS)


# Plain routes, since FastAPI would answer bad input in its own words and not in JSON-RPC's.
ROUTES: list[BaseRoute] = [Route(PATH, _post, methods=["POST"]), WebSocketRoute(PATH, _socket)]
