import gc
import os
import re
import shutil
import time
from pathlib import Path

import pytest

from doorstep import clock
from doorstep.app import serving as app_serving
from doorstep.store.migrations import upgrade
from doorstep.store.opening import database_url
from rig.fakes import serving
from rig.fakes.model import FakeModel
from rig.fakes.telegram import FakeTelegram
from tests.harness import Door, missing
from tests.postgres import MIGRATED, Postgres, find_binaries


def pytest_collection_finish():
    gc.freeze()  # or every collection would walk all the libraries that the tests have imported


@pytest.fixture(autouse=True)
def _own_environment(monkeypatch):
    """No real key, proxy or home of the developer's reaches a test."""
    for name in list(os.environ):
        if re.fullmatch(
            r"(?i).*_(API_KEY(_FILE)?|PROXY|BASE_URL)|(DOORSTEP|AGENT_SURFACE)_.*", name
        ):
            monkeypatch.delenv(name)


@pytest.fixture(scope="session")
def postgres():
    binaries = find_binaries()
    if binaries is None:
        missing("PostgreSQL 14 or newer", "apt install postgresql, or brew install postgresql")
    server = Postgres(binaries)
    yield server
    server.destroy()


@pytest.fixture(params=["sqlite", "postgres"])
def database(request):
    """The `database` setting, for a database of each kind in turn.

    A `door` gets a copy of a migrated one, which saves most of a short test's time. Others get an
    empty one.
    """
    migrated = "door" in request.fixturenames
    if request.param == "sqlite":
        yield "sqlite:///doorstep.db"
    else:
        server = request.getfixturevalue("postgres")
        url = server.create_database(MIGRATED) if migrated else server.create_database()
        yield url
        server.drop_database(url)


@pytest.fixture(scope="session")
def migrated_sqlite(tmp_path_factory):
    url = database_url("sqlite:///doorstep.db", tmp_path_factory.mktemp("migrated"))
    upgrade(url)
    return url.database


@pytest.fixture
def move_clock(monkeypatch):
    ahead = 0

    def move(seconds):
        nonlocal ahead
        ahead += seconds

    monkeypatch.setattr(clock, "now", lambda: time.time() + ahead)
    return move


@pytest.fixture
async def door(tmp_path, database, migrated_sqlite, move_clock, monkeypatch):
    """A configured Doorstep that has not been started."""
    monkeypatch.setattr(app_serving, "RUNS_DRAIN_SECONDS", 0.2)  # tests leave runs hanging
    telegram, model = FakeTelegram(), FakeModel()
    async with serving(telegram.app) as telegram_url, serving(model.app) as model_url:
        door = Door(
            tmp_path / "home", database, telegram, telegram_url, model, model_url, move_clock
        )
        if database.startswith("sqlite"):
            Path(shutil.copy(migrated_sqlite, door.home)).chmod(0o600)
        yield door
        await door.close()
