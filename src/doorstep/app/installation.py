"""A home, opened: its settings, its secrets and its database. Every command starts here."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

from doorstep.access import people, surfaces
from doorstep.config.secrets import Secrets
from doorstep.settings import Settings, load_settings
from doorstep.store import Store, open_store


@dataclass(frozen=True)
class Installation:
    settings: Settings
    secrets: Secrets
    store: Store


@asynccontextmanager
async def open_installation(home: Path) -> AsyncIterator[Installation]:
    """A home that has a config but no database gets one, with a first admin."""
    settings, secrets = load_settings(home), Secrets(home)
    async with open_store(settings.database, secrets) as store:
        await store.run(people.ensure_first_admin, settings)
        await store.run(surfaces.register, settings)
        yield Installation(settings, secrets, store)
