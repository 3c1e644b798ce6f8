"""HTML pages, rendered from the Jinja2 templates that ship with each package."""

from functools import cache
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from jinja2 import Environment


def web_link(url: str | None) -> str | None:
    """Return the address if it is HTTP or HTTPS, and None otherwise, as for `javascript:`."""
    return url if url and url.lower().startswith(("http://", "https://")) else None


def render(package: str, template: str, /, **values: Any) -> str:
    """Render a template, escaping every value that is not a `markupsafe.Markup`.

    A template can extend `base.html`, which has the variable `title` and the block `content`, and can
    import `table` and `link` from `macros.html`. Both files are in `askwho/_util/templates`.

    Args:
        package: The package whose `templates` folder holds the template, such as `askwho.eval.report`.
        template: The template's file name.
        **values: The template's variables. Using one that is not given is an error.

    Returns:
        The HTML text.
    """
    return _environment(package).get_template(template).render(values)


@cache
def _environment(package: str) -> "Environment":
    from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

    environment = Environment(
        loader=ChoiceLoader([PackageLoader(package), PackageLoader("askwho._util")]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["web_link"] = web_link
    return environment
