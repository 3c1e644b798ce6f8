"""Responses that several routes share."""

from typing import Any

from fastapi import Response
from pydantic_core import to_json


def json_response(value: Any) -> Response:
    """Serialise a value that already has its schema's shape, which spares FastAPI validating it."""
    return Response(to_json(value), media_type="application/json")
