"""The errors that users are meant to see."""

from askwho._util.text import harmless


class InputError(ValueError):
    """Bad input. The message is one line that names the file, the place and the fix."""

    def __init__(self, message: str = "") -> None:
        super().__init__(harmless(str(message)))


class UnknownPersonError(InputError):
    """An id or a name fits nobody."""
