"""Loopback proxies that lead to one port, whatever they are asked for."""

import asyncio
from contextlib import asynccontextmanager, closing, suppress


async def _http_connect(reader, writer):
    head = await reader.readuntil(b"\r\n\r\n")
    writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
    return head.split()[1].decode()


async def _socks5(reader, writer):
    _, methods = await reader.readexactly(2)
    await reader.readexactly(methods)
    writer.write(b"\5\0")
    *_, name_length = await reader.readexactly(5)
    name, port = await reader.readexactly(name_length), await reader.readexactly(2)
    writer.write(b"\5\0\0\1" + bytes(6))
    return f"{name.decode()}:{int.from_bytes(port)}"


async def _copy(reader, writer):
    with suppress(OSError), closing(writer):
        while data := await reader.read(65536):
            writer.write(data)


@asynccontextmanager
async def proxying(scheme, to_port):
    """Yields the proxy's URL, and the list of destinations that it has been asked for."""
    asked, handshake = [], _http_connect if scheme == "http" else _socks5

    async def serve(reader, writer):
        asked.append(await handshake(reader, writer))
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", to_port)
        await asyncio.gather(_copy(reader, far_writer), _copy(far_reader, writer))

    with closing(await asyncio.start_server(serve, "127.0.0.1", 0)) as server:
        yield f"{scheme}://127.0.0.1:{server.sockets[0].getsockname()[1]}", asked
