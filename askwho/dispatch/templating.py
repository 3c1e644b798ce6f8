"""Renders notifications from sandboxed Jinja templates, escaping every value for the channel."""

from collections.abc import Callable
from pathlib import Path
from typing import Any
from urllib.parse import quote

from jinja2 import FileSystemLoader, StrictUndefined, TemplateSyntaxError
from jinja2.sandbox import ImmutableSandboxedEnvironment

from askwho._util.text import harmless
from askwho.errors import InputError
from askwho.sources.remote.channel import Channel

PACKAGED = Path(__file__).with_name("templates")
FOLDER = "templates"


class BrokenTemplateError(InputError):
    """A template cannot be read or rendered."""


class Link(str):
    """A URL that askwho vouches for. Whatever could end it, or start a mention, is percent-encoded."""

    def __new__(cls, url: str) -> "Link":
        return super().__new__(cls, quote(url, safe=":/?#&=%+,;", errors="replace"))


class OperatorText(str):
    """Text from the operator, which is written as it is."""


class Templates:
    """The templates of one folder and channel. A file in the folder's `templates` hides the packaged one.

    A template's first line is the subject, and the rest is the body.
    """

    def __init__(self, folder: Path, channel: Channel) -> None:
        self._folder, self._channel = folder / FOLDER, channel
        self._plain, self._escaping = self._environment(_one_line), self._environment(self._escaped)

    def _environment(self, finalize: Callable[[Any], str]) -> ImmutableSandboxedEnvironment:
        return ImmutableSandboxedEnvironment(
            loader=FileSystemLoader([self._folder, PACKAGED]),
            finalize=finalize,
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            keep_trailing_newline=True,
            # A cached packaged template would go on being used after a copy is put in the folder.
            cache_size=0,
        )

    def _escaped(self, value: Any) -> str:
        if isinstance(value, Link):
            return self._channel.link(value)
        return value if isinstance(value, OperatorText) else self._channel.escape(_one_line(value))

    def render(self, name: str, values: dict[str, Any]) -> tuple[str, str]:
        """Return a message's plain subject and its escaped body, or raise `BrokenTemplateError`."""
        try:
            subject = self._plain.get_template(name).render(values).partition("\n")[0].strip()
            body = self._escaping.get_template(name).render(values).partition("\n")[2].strip()
        except TemplateSyntaxError as error:
            raise self._broken(f"{error.name}, line {error.lineno}", error.message) from None
        except Exception as error:  # An expression in a template can raise anything.
            raise self._broken(f"{name} or a file that it includes", error) from None
        if not (subject and body):
            raise self._broken(name, "it needs a subject on its first line and a body below that")
        return subject, body

    def _broken(self, place: str, cause: object) -> BrokenTemplateError:
        return BrokenTemplateError(
            f"the template {place}: {str(cause).rstrip('.')}; correct or delete it in the folder's {FOLDER}/"
        )


def _one_line(value: Any) -> str:
    return "" if value is None else harmless(str(value))
