"""The OpenAPI description as a page. FastAPI's own pages fetch their scripts from other sites."""

from collections.abc import Iterator
from html import escape
from typing import Any

from askwho.eval.report.page import paragraph, table

Json = dict[str, Any]


def _type_of(schema: Json) -> str:
    if "$ref" in schema:
        name = schema["$ref"].rpartition("/")[2]
        return f'<a href="#{name}">{name}</a>'
    if "anyOf" in schema:
        return " or ".join(dict.fromkeys(map(_type_of, schema["anyOf"])))
    if "items" in schema:
        return f"list of {_type_of(schema['items'])}"
    return escape(" or ".join(schema.get("enum", ())) or schema.get("format") or schema.get("type", "any"))


def _json_of(message: Json) -> str:
    schema = message.get("content", {}).get("application/json", {}).get("schema")
    return _type_of(schema) if schema else ""


def _parts(description: Json) -> Iterator[str]:
    yield '<h1>askwho API</h1><p>The same for programs: <a href="openapi.json">openapi.json</a></p>'
    yield table(
        ["route", "does", "takes", "gives"],
        (
            [
                f"<code>{method.upper()} {escape(path)}</code>",
                escape(route.get("description", "")),
                _json_of(route.get("requestBody", {}))
                or ", ".join(escape(given["name"]) for given in route.get("parameters", ())),
                _json_of(route["responses"]["200"]),
            ]
            for path, routes in description["paths"].items()
            for method, route in routes.items()
        ),
    )
    for name, schema in description["components"]["schemas"].items():
        yield f'<h2 id="{name}">{name}</h2>{paragraph(schema.get("description", ""))}'
        yield table(
            ["field", "type", "note"],
            (
                [
                    field,
                    _type_of(about),
                    "required" * (field in schema.get("required", ()))
                    or escape(about.get("description", "")),
                ]
                for field, about in schema["properties"].items()
            ),
        )


def reference_page(description: Json) -> str:
    return (
        '<!doctype html><html lang="en"><meta charset="utf-8"><title>askwho API</title>'
        '<meta name="viewport" content="width=device-width, initial-scale=1"><link rel="icon" href="data:,">'
        f'<link rel="stylesheet" href="page.css"><main>{"".join(_parts(description))}</main></html>'
    )
