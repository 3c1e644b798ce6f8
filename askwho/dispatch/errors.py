"""Errors that the service gives a status of their own."""

from askwho.errors import InputError


class NotFoundError(InputError):
    """The request names a post or a person that the index does not have."""


class ConflictError(InputError):
    """The request does not fit the question's state, such as assigning one that has been answered."""
