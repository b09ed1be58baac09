"""One read-only IMAP connection. The library blocks, so it has a thread to itself."""

import asyncio
import logging
import socket
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeVar

from imapclient import IMAPClient, SocketTimeout, exceptions

from doorstep import clock
from doorstep.channels.contract import ChannelError, Fault
from doorstep.channels.email.credentials import Login
from doorstep.channels.email.servers import Server

CONNECT_SECONDS = 10.0
CALL_DEADLINE_SECONDS = 30.0
SLOWEST_BYTES_PER_SECOND = 50_000

# Its debug lines hold the password.
logging.getLogger("imapclient").setLevel(logging.INFO)

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Listed:
    uid: int
    size: int
    arrived_at: float


class Inbox:
    """After any `ChannelError` it is closed."""

    def __init__(self, server: Server) -> None:
        self.is_closed = False
        self._server = server
        self._thread = ThreadPoolExecutor(1, "imap")
        self._client: Any = None

    async def open(self, login: Login) -> None:
        await self._call(lambda: self._open(login))

    async def examine(self) -> tuple[int, int]:
        """UIDVALIDITY, and the UID that the next mail will at least have."""

        def examine() -> tuple[int, int]:
            folder = self._client.select_folder("INBOX", readonly=True)
            return int(folder[b"UIDVALIDITY"]), int(folder[b"UIDNEXT"])

        return await self._call(examine)

    async def listing(self, first_uid: int, since: float, most: int) -> list[Listed]:
        """The first few from this UID on. `since` only thins them out: it is rounded down."""

        def listing() -> list[Listed]:
            day = ["SINCE", clock.utc(since - clock.DAY).date()] if since else []
            found = self._client.search(["UID", f"{first_uid}:*", *day])
            # `n:*` takes in the newest mail even when its UID is below n.
            uids = sorted(uid for uid in found if uid >= first_uid)[:most]
            facts = self._client.fetch(uids, ["RFC822.SIZE", "INTERNALDATE"])
            return [_listed(uid, facts.get(uid, {})) for uid in uids]

        return await self._call(listing)

    async def download(self, mail: Listed, most_bytes: int) -> bytes | None:
        """None if the server declines. The size that it listed may have been an estimate."""

        def download() -> bytes | None:
            try:
                found = self._client.fetch([mail.uid], [f"BODY.PEEK[]<0.{most_bytes}>"])
            except exceptions.IMAPClientAbortError:
                raise
            except exceptions.IMAPClientError:
                return None
            items = found.get(mail.uid, {}).items()
            return next((value for name, value in items if name.startswith(b"BODY[]")), None)

        return await self._call(download, mail.size / SLOWEST_BYTES_PER_SECOND)

    async def wait_for_news(self, seconds: float) -> None:
        def idle() -> bool:
            if not self._client.has_capability("IDLE"):
                return False
            self._client.idle()
            self._client.idle_check(seconds)
            self._client.idle_done()
            return True

        if not await self._call(idle, seconds):
            await asyncio.sleep(seconds)

    def close(self) -> None:
        """Ends at once whatever the thread is waiting for."""
        if self.is_closed:
            return
        self.is_closed = True
        if self._client is not None:
            with suppress(OSError):  # not SSLSocket's own, which would take TLS from the thread
                socket.socket.shutdown(self._client.socket(), socket.SHUT_RDWR)
        self._thread.submit(lambda: self._client and self._client.shutdown())
        self._thread.shutdown(wait=False)

    async def _call(self, work: Callable[[], T], extra_seconds: float = 0) -> T:
        if self.is_closed:
            raise self._server.failure(Fault.UNREACHABLE)
        try:
            async with asyncio.timeout(CALL_DEADLINE_SECONDS + extra_seconds):
                return await asyncio.wrap_future(self._thread.submit(work))
        except asyncio.CancelledError:
            self.close()
            raise
        except Exception as error:
            failure = self._failure(error)
        self.close()
        raise failure  # outside the handler, so that it does not carry the library's error along

    def _open(self, login: Login) -> None:
        server, secret = self._server, login.secret.get_secret_value()
        self._client = client = IMAPClient(
            server.host,
            server.port,
            ssl=server.starts_in_tls,
            ssl_context=server.tls,
            timeout=SocketTimeout(CONNECT_SECONDS, CALL_DEADLINE_SECONDS),
        )
        client.normalise_times = False
        if not server.starts_in_tls:
            client.starttls(server.tls)
        if login.is_token:
            client.oauth2_login(login.username, secret)
        elif client.has_capability("AUTH=PLAIN"):  # LOGIN takes nothing but ASCII
            client.plain_login(login.username, secret)
        else:
            client.login(login.username, secret)

    def _failure(self, error: Exception) -> ChannelError:
        is_login = isinstance(error, exceptions.LoginError)
        cause = (error.__context__ if is_login else None) or error
        if isinstance(cause, OSError | exceptions.IMAPClientAbortError):
            return self._server.connection_failure(cause)
        is_refusal = isinstance(error, exceptions.IMAPClientError)
        if not is_refusal or isinstance(error, exceptions.CapabilityError):
            return self._server.failure(Fault.BAD_RESPONSE)
        if "[LIMIT]" in str(error) or "[THROTTLED]" in str(error):
            return self._server.failure(Fault.RATE_LIMITED)
        if "[AUTHENTICATIONFAILED]" in str(error) or (
            is_login and "[UNAVAILABLE]" not in str(error)
        ):
            return self._server.failure(Fault.UNAUTHORIZED)
        return self._server.failure(Fault.SERVER_ERROR)


def _listed(uid: int, facts: dict[bytes, Any]) -> Listed:
    arrived = facts.get(b"INTERNALDATE")
    return Listed(
        uid, facts.get(b"RFC822.SIZE", 0), arrived.timestamp() if arrived else clock.now()
    )
