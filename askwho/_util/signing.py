"""HMAC signatures in the format of GitHub and Discourse, which outgoing notifications use too."""

import hmac


def signature(secret: str, body: bytes) -> str:
    """Return `sha256=` followed by the hexadecimal HMAC-SHA256 of a body."""
    return "sha256=" + hmac.digest(secret.encode(), body, "sha256").hex()


def constant_time_equal(given: str, expected: str) -> bool:
    """Compare two secrets in a time that does not reveal where they differ."""
    return hmac.compare_digest(given.encode(), expected.encode())
