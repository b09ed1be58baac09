import os
from pathlib import Path

import dns.resolver
import pytest

from doorstep.ingress import reader
from tests.harness import missing
from tests.mail.fake import fake_mail, open_fake_mail  # noqa: F401
from tests.mail.letters import Resolver
from tests.mail.office import Office
from tests.mail.servers import NEEDED, MailServers


@pytest.fixture(autouse=True)
def _no_real_dns(monkeypatch):
    def refuse(*_):
        pytest.fail("A test tried to use the machine's DNS")

    monkeypatch.setattr(dns.resolver.Resolver, "read_resolv_conf", refuse)


@pytest.fixture
def resolver():
    with Resolver() as resolver:
        yield resolver
        resolver.shutdown()


@pytest.fixture(scope="session")
def servers():
    if os.geteuid() != 0 or not all(Path(program).exists() for program in NEEDED):
        missing("root and mail servers", "apt install postfix opendkim dovecot-imapd dovecot-lmtpd")
    servers = MailServers()
    try:
        servers.start()
        yield servers
    finally:
        servers.destroy()


@pytest.fixture
async def office(door, servers, resolver, monkeypatch):
    """The door with a mailbox of its own on the real servers. It has not been started."""
    monkeypatch.setattr("doorstep.channels.email.channel.IDLE_SECONDS", 0.1)
    monkeypatch.setattr(reader, "FIRST_PAUSE_SECONDS", 0.05)
    monkeypatch.setattr(reader, "LONGEST_PAUSE_SECONDS", 0.2)
    yield Office(door, servers, resolver)
    await door.stop()
