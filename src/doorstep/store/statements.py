"""Compiles SQLAlchemy statements once, to be run straight on the driver.

SQLAlchemy's own execution costs several times what a small indexed statement does. In return for
skipping it, columns have only types that need no conversion; SQLite gives booleans as 0 and 1.
"""

from collections import namedtuple
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, TypeAlias
from weakref import WeakKeyDictionary

from sqlalchemy import BindParameter, ClauseElement, ColumnElement, Dialect, Table, bindparam
from sqlalchemy.types import NullType

Row: TypeAlias = Any
"""A named tuple of the statement's columns."""

Shape = tuple[tuple[str, bool], ...]
"""The columns that a condition names, each with whether it asks for NULL."""

_GIVEN_LATER = object()


def param(name: str) -> BindParameter[Any]:
    """A value that is passed, by this name, each time the statement runs."""
    return bindparam(name, _GIVEN_LATER, type_=NullType())


@dataclass(slots=True)
class Compiled:
    sql: str
    constants: dict[str, Any]
    make_row: Callable[[Iterable[Any]], Row] | None = None


@cache
def row_maker(columns: tuple[str, ...]) -> Callable[[Iterable[Any]], Row]:
    row_type: Any = namedtuple("row_type", columns, rename=True)  # type: ignore[misc]
    return partial(tuple.__new__, row_type)


def shape_of(where: Mapping[str, Any]) -> Shape:
    return tuple((column, value is None) for column, value in where.items())


class Statements:
    """One database's compiled statements, and the everyday ones that need no writing out."""

    def __init__(self, dialect: Dialect, insert: Callable[[Table], Any]) -> None:
        self._dialect = dialect
        self._insert = insert
        self._compiled: WeakKeyDictionary[ClauseElement, Compiled] = WeakKeyDictionary()
        self.everyday = cache(self._build)

    def compile(self, statement: ClauseElement) -> Compiled:
        if (known := self._compiled.get(statement)) is None:
            sql = statement.compile(
                dialect=self._dialect, compile_kwargs={"render_postcompile": True}
            )
            constants = {k: v for k, v in (sql.params or {}).items() if v is not _GIVEN_LATER}
            known = self._compiled[statement] = Compiled(str(sql), constants)
        return known

    def _build(self, verb: str, table: Table, columns: tuple[str, ...], where: Shape) -> Any:
        values = {column: param(column) for column in columns}
        conditions: list[ColumnElement[bool]] = [
            table.c[column].is_(None) if null else table.c[column] == param(f"where_{column}")
            for column, null in where
        ]
        match verb:
            case "select":
                return table.select().where(*conditions)
            case "lock":
                return table.select().where(*conditions).with_for_update()
            case "update":
                return table.update().where(*conditions).values(values)
            case "delete":
                return table.delete().where(*conditions)
        insert = self._insert(table).values(values).inline()
        key = list(table.primary_key)
        others = [column for column in columns if not table.c[column].primary_key]
        match verb:
            case "insert_new":
                return insert.on_conflict_do_nothing()
            case "put":
                news = {c: insert.excluded[c] for c in others}
                return insert.on_conflict_do_update(index_elements=key, set_=news)
            case "add":
                sums = {c: table.c[c] + insert.excluded[c] for c in others}
                return insert.on_conflict_do_update(index_elements=key, set_=sums)
        return insert
