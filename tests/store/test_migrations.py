import asyncio
import re

import pytest
from alembic import command
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import NullPool, create_engine, inspect

from doorstep.config.secrets import Secrets
from doorstep.errors import ConfigError
from doorstep.store import open_store, tables
from doorstep.store.migrations import alembic_config, upgrade
from doorstep.store.opening import REVISION, database_url

SCHEMA = {
    "sqlite": "SELECT sql FROM sqlite_master WHERE tbl_name <> 'alembic_version' AND sql NOT NULL",
    "postgresql": """
        SELECT indexdef FROM pg_indexes WHERE schemaname = 'public'
        UNION SELECT conname || pg_get_constraintdef(oid) FROM pg_constraint
            WHERE connamespace = 'public'::regnamespace
        UNION SELECT concat_ws(' ', table_name, column_name, data_type, is_nullable, column_default)
            FROM information_schema.columns WHERE table_schema = 'public'""",
}


@pytest.fixture
def url(database, tmp_path):
    return database_url(database, tmp_path)


@pytest.fixture
def engine(url):
    return create_engine(url, poolclass=NullPool)


def schema(engine):
    """As the database itself describes it, with the checks and partial indexes Alembic skips."""
    with engine.connect() as connection:
        described = connection.exec_driver_sql(SCHEMA[engine.name]).scalars().all()
    ours = (text for text in described if "alembic_version" not in text)
    return {frozenset(re.split(r",? *\n\s*", text)) for text in ours}


def downgrade(url):
    with alembic_config(url) as config:
        command.downgrade(config, "base")


@pytest.mark.surface
def test_migrating_an_empty_database_gives_the_declared_tables(url, engine):
    tables.metadata.create_all(engine)
    declared = schema(engine)
    tables.metadata.drop_all(engine)

    upgrade(url)

    assert schema(engine) == declared
    with engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), tables.metadata) == []


@pytest.mark.surface
def test_migrations_go_down_and_up_again(url, engine):
    upgrade(url)
    first = schema(engine)

    downgrade(url)
    assert inspect(engine).get_table_names() == ["alembic_version"]

    upgrade(url)
    assert schema(engine) == first


def test_the_revision_that_a_start_looks_for_is_the_newest(url):
    with alembic_config(url) as config:
        assert ScriptDirectory.from_config(config).get_heads() == [REVISION]


async def test_a_database_from_a_newer_version_is_refused(database, url, engine, tmp_path):
    upgrade(url)
    with engine.begin() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")

    with pytest.raises(ConfigError, match="newer Doorstep"):
        async with open_store(database, Secrets(tmp_path)):
            pass


async def test_several_first_starts_at_once_all_succeed(database, tmp_path):
    async def start():
        async with open_store(database, Secrets(tmp_path)) as store:
            return await store.run(lambda tx: tx.find(tables.people))

    assert await asyncio.gather(start(), start(), start()) == [[], [], []]


def test_a_failed_migration_leaves_nothing_behind(url, engine):
    with engine.begin() as connection:
        connection.exec_driver_sql("CREATE TABLE runs (theirs TEXT)")

    with pytest.raises(ConfigError, match="database of its own"):
        upgrade(url)

    assert inspect(engine).get_table_names() == ["runs"]
