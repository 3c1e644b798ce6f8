"""The service's errors, and the HTTP response that each becomes."""

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse

from askwho._util.progress import logger
from askwho.dispatch.errors import ConflictError, NotFoundError
from askwho.errors import InputError, UnknownPersonError

_STATUSES: dict[type[Exception], int] = {
    NotFoundError: 404,
    UnknownPersonError: 404,
    ConflictError: 409,
    InputError: 422,
}


def problem(status: int, detail: str) -> Response:
    """Return an error response. Characters that UTF-8 cannot encode are replaced."""
    challenge = {"WWW-Authenticate": "Bearer"} if status == 401 else None
    return JSONResponse({"detail": detail.encode(errors="replace").decode()}, status, challenge)


def unavailable(error: Exception) -> Response:
    """Log why the index's folder cannot be used, and return a 503 response that does not name its path."""
    logger.warning("The folder cannot be used: %s", error)
    return problem(503, "the index's folder is busy, full or unreadable; nothing was recorded, so try again")


async def handle_error(_: Request, error: Exception) -> Response:
    """Turn a validation error or an `InputError` into a response with a one-line `detail`."""
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        location = first["loc"]
        if first["type"] == "json_invalid":
            return problem(422, f"the body is not JSON: {first['ctx']['error']} at character {location[1]}")
        field = location[1] if len(location) > 1 else "the body"
        return problem(422, f"{field}: {first['msg']}")
    if type(error) in _STATUSES:
        return problem(_STATUSES[type(error)], str(error).removeprefix("the list of posts, row 1: "))
    # The other subclasses of InputError are failures of the store, which are not the caller's fault.
    return unavailable(error)
