"""The one shape of every error, and the status that each kind gets."""

from typing import Any

from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import HTTPConnection
from starlette.responses import Response

from doorstep import errors
from doorstep.api.context import context_of
from doorstep.redaction import Redactor
from doorstep.runs.submit import Busy
from doorstep.text import storable
from doorstep.views import View

HANDLED = (errors.DoorstepError, RequestValidationError, HTTPException, Exception)
MAX_FIELDS_NAMED = 10

_STATUSES: dict[type, int] = {
    errors.Unauthenticated: 401,
    errors.Forbidden: 403,
    errors.NotFound: 404,
    errors.Conflict: 409,
    errors.Invalid: 422,
    errors.LimitReached: 429,
}
_BY_STATUS = {
    400: (
        "request.malformed",
        "The JSON is invalid or too deep, or the URL holds NUL. Check it.",
    ),
    404: ("route.not_found", "There is no such route. They are listed at /v1/openapi.json."),
    405: ("route.method", "This route does not take that method. See /v1/openapi.json."),
    413: ("request.too_large", "The body is too large. Send less."),
    414: ("request.url_too_long", "The URL is too long. Shorten its path or its query."),
    415: ("request.not_json", "Send the body as JSON, with Content-Type: application/json."),
    431: ("request.headers_too_large", "The headers are too large. Send fewer, or clear cookies."),
    500: ("server.error", "Something went wrong here. The operator's log has the detail."),
    503: ("store.unavailable", "The database can't be used just now. Try again shortly."),
}


class Problem(View):
    code: str
    """Stable, and meant for programs."""
    message: str
    """The cause and the remedy, for a person."""
    retryable: bool
    """The same request may pass later."""
    details: dict[str, Any]


async def respond(request: HTTPConnection, error: Exception) -> Response:
    status, problem = explain(error, context_of(request).redact)
    headers = error.headers if isinstance(error, HTTPException) else None
    if status == 401:
        headers = {"WWW-Authenticate": "Bearer"}
    return Response(problem.model_dump_json(), status, headers, "application/json")


def explain(error: Exception, redact: Redactor) -> tuple[int, Problem]:
    match error:
        case HTTPException() if error.status_code in _BY_STATUS:
            return _standard(error.status_code)
        case RequestValidationError():
            return _invalid(error, redact)
        case errors.Unavailable():
            # Its own words are for the operator, and with no database nobody can show who they are.
            return _standard(503)
        case errors.DoorstepError() if status := _status_of(error):
            return status, Problem(
                code=error.code,
                message=redact(storable(error.message)),
                retryable=isinstance(error, errors.LimitReached | Busy),
                details=error.details,
            )
    return _standard(500)


def _status_of(error: errors.DoorstepError) -> int | None:
    return next((status for kind, status in _STATUSES.items() if isinstance(error, kind)), None)


def _standard(status: int) -> tuple[int, Problem]:
    code, message = _BY_STATUS[status]
    return status, Problem(code=code, message=message, retryable=status == 503, details={})


def _invalid(error: RequestValidationError, redact: Redactor) -> tuple[int, Problem]:
    """Names the fields and never repeats their values, which may be large or secret."""
    found = error.errors()[:MAX_FIELDS_NAMED]
    if found[0]["type"] == "json_invalid":
        return _standard(400)
    if isinstance(error.body, bytes):
        return _standard(415)
    fields = {
        redact(storable(".".join(map(str, one["loc"]))))[:100]: storable(one["msg"])
        for one in found
    }
    message = " ".join(f"{field}: {why}." for field, why in fields.items())
    problem = Problem(
        code="request.invalid", message=message, retryable=False, details={"fields": fields}
    )
    return 422, problem
