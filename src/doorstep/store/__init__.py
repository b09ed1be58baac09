"""The database. Only this package knows SQLite from PostgreSQL.

Rules are plain functions of a `Transaction`, called as `await store.run(rule, ...)`.
"""

from doorstep.store.base import Store
from doorstep.store.ids import new_id
from doorstep.store.opening import open_store
from doorstep.store.statements import Row, param
from doorstep.store.transaction import Page, Transaction

__all__ = ["Page", "Row", "Store", "Transaction", "new_id", "open_store", "param"]
