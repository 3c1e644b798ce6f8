"""The hidden marker with which a channel ends a notification that it posts in a thread."""

import re

# In a reply that quotes the notification, the marker does not begin the last line.
_MARKER = re.compile(r"^<!-- askwho[ -][\w-]+ -->\s*\Z", re.MULTILINE)


def marker_in(text: str | None) -> str | None:
    """Return the marker that a post's source text ends in, or None.

    A mapping that strips HTML comments gives the marker as the post's body, so that the store leaves it out.
    """
    found = _MARKER.search(text) if text and "<!-- askwho" in text else None
    return found[0] if found else None
