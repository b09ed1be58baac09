"""JSON-RPC's error codes, and which one each error of the core gets."""

import logging
from enum import IntEnum
from typing import Any

from doorstep import errors
from doorstep.api import problems
from doorstep.redaction import Redactor

log = logging.getLogger(__name__)


class Code(IntEnum):
    PARSE_ERROR = -32700
    INVALID_REQUEST = -32600
    METHOD_NOT_FOUND = -32601
    INVALID_PARAMS = -32602
    INTERNAL_ERROR = -32603
    NOT_PERMITTED = -32045
    STORE_UNAVAILABLE = -32094


class Fault(Exception):
    """A message that never got as far as the core."""

    def __init__(self, code: Code, message: str) -> None:
        super().__init__(message)
        self.code = code


def error_object(error: Exception, redact: Redactor) -> dict[str, Any]:
    match error:
        case Fault():
            return {"code": error.code, "message": redact(str(error))}
        case errors.Invalid() | errors.NotFound():
            code = Code.INVALID_PARAMS
        case errors.Unauthenticated() | errors.Forbidden() | errors.Conflict():
            code = Code.NOT_PERMITTED
        case errors.Unavailable():
            code = Code.STORE_UNAVAILABLE
        case _:
            log.error("A JSON-RPC call failed", exc_info=error)
            code = Code.INTERNAL_ERROR
    _, problem = problems.explain(error, redact)
    return {"code": code, "message": problem.message, "data": {"code": problem.code}}
