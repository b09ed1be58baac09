"""Alembic migrations. Each change of schema runs in one transaction, on both databases."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy import URL, NullPool, create_engine
from sqlalchemy.exc import DBAPIError

from doorstep.errors import ConfigError


@contextmanager
def alembic_config(url: URL) -> Iterator[Config]:
    with create_engine(url, poolclass=NullPool).begin() as connection:
        if url.drivername == "sqlite":
            connection.exec_driver_sql("BEGIN IMMEDIATE")  # the driver begins none for DDL
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
        yield config


def upgrade(url: URL) -> None:
    try:
        with alembic_config(url) as config:
            command.upgrade(config, "head")
    except CommandError:
        remedy = "Upgrade Doorstep, or restore a backup from this version."
        raise ConfigError(f"The database was written by a newer Doorstep. {remedy}") from None
    except DBAPIError as error:
        cause = str(error.orig).partition("\n")[0]
        remedy = "Give Doorstep a database of its own, with a login that owns it."
        raise ConfigError(f"Can't set up the database's tables: {cause}. {remedy}") from None
