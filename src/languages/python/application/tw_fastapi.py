"""FastAPI, whose routes describe themselves in OpenAPI."""

from __future__ import annotations

import contextlib
import functools
import importlib
import inspect
import re
from collections.abc import Iterator
from typing import Any

from tw_project import Project
from tw_scene import Scene
from tw_terms import Check, Field, Route, snake, words
from tw_world import Answer, Handler, Web

KINDS = {"string": "text", "integer": "int", "number": "float", "boolean": "bool", "array": "list", "object": "object"}
FORMATS = {"email": "email", "uri": "url", "uuid": "uuid", "uuid4": "uuid", "date": "date", "date-time": "datetime"}
FORMATS.update(time="time", binary="file")
DEEPEST = 3


class FastApi(Web):
    names = (("TestClient", "from fastapi.testclient import TestClient"),)
    upload = "({name}, {content})"
    uploads_argument = "files"

    def handlers(self, app: Any, project: Project) -> Iterator[Handler]:
        routing = importlib.import_module("fastapi.routing")
        # Later versions keep included routers whole.
        for it in getattr(routing, "iter_route_contexts", list)(app.routes):
            for method in sorted(it.methods or ()) if getattr(it, "dependant", None) and hasattr(it, "methods") else ():
                starts = [inspect.unwrap(it.endpoint), *dependencies(it.dependant)]
                yield Handler(starts, functools.partial(route, project, app, it, method))

    def arguments(self, route: Route, body: str, query: str, follows: bool, client: str) -> list[str]:
        sent = f"{'json' if route.is_json else 'data'}={body}"
        redirects = "RedirectResponse" in route.code.text
        return [body and sent, query and f"params={query}", "follow_redirects=False" * redirects]

    def read(self, scene: Scene, follows: bool) -> tuple[Answer, list[Check]]:
        response = scene.scope["response"]
        is_json = "json" in response.headers.get("content-type", "") and response.content
        answer = Answer(response.status_code, response.json() if is_json else None, response.text)
        location = response.headers.get("location", "") if 300 <= answer.status < 400 else ""
        answer.place = location and (words(location.partition("?")[0]) or "home")
        source = location and scene.speak_text(location)
        return answer, [Check("==", 'response.headers["location"]', source)] if source else []


def dependencies(dependant: Any) -> list[Any]:
    return [call for it in dependant.dependencies for call in (it.call, *dependencies(it))]


def field(name: str, schema: dict[str, Any], is_required: bool, document: dict[str, Any], depth: int = 0) -> Field:
    options = [it for key in ("anyOf", "allOf", "oneOf") for it in schema.get(key, ()) if it.get("type") != "null"]
    schema = {**schema, **next(iter(options), {})}
    if "$ref" in schema:
        schema = {**document["components"]["schemas"][schema["$ref"].rpartition("/")[2]], **schema}
    inner = {"": schema["items"]} if "items" in schema else schema.get("properties", {})
    needed = schema.get("required", ())
    parts = [field(key or name, it, key in needed, document, depth + 1) for key, it in inner.items() if depth < DEEPEST]
    above = schema.get("exclusiveMinimum")
    examples = [it for it in schema.get("examples", ()) if isinstance(it, (str, int, float))]
    return Field(
        name,
        FORMATS.get(schema.get("format", "binary" * ("contentMediaType" in schema)))
        or KINDS.get(schema.get("type", ""), "other"),
        required=is_required,
        choices=tuple(schema.get("enum") or examples),
        default=schema.get("default"),
        least=schema.get("minLength", schema.get("minimum", None if above is None else above + 1)),
        most=schema.get("maxLength", schema.get("maximum")),
        parts=tuple(parts),
    )


def schema(kind: Any) -> Field | None:
    """Of a pydantic class."""
    if not (isinstance(kind, type) and hasattr(kind, "model_json_schema")):
        return None
    # A field's type may have no form in JSON.
    with contextlib.suppress(Exception):
        described = kind.model_json_schema()
        return field(kind.__name__, described, True, {"components": {"schemas": described.get("$defs", {})}})
    return None


def answered_with(project: Project, model: str) -> set[str]:
    """The fields without which a row of the model fits no answer that is made of it."""
    kinds = [
        it for module in project.modules(project.sources) for it in vars(module).values() if issubclass(type(it), type)
    ]
    return {
        name
        for it in kinds
        if re.fullmatch(f"{model}(Out|Read|Response|Public|Schema)?", it.__name__) and not hasattr(it, "__table__")
        for name, declared in getattr(it, "model_fields", {}).items()
        if declared.is_required()
        and "None" not in str(declared.annotation)
        and "Optional" not in str(declared.annotation)
    }


def route(project: Project, app: Any, source: Any, method: str, reached: list[Any]) -> list[Route]:
    document = app.openapi()
    operation = document["paths"].get(source.path_format, {}).get(method.lower())
    if operation is None:
        return []

    def parameters(place: str) -> tuple[Field, ...]:
        given = [it for it in operation.get("parameters", ()) if it["in"] == place]
        return tuple(field(it["name"], it.get("schema", {}), it.get("required", False), document) for it in given)

    contents: dict[str, Any] = operation.get("requestBody", {}).get("content") or {"json": {}}
    kind, content = next(iter(contents.items()))
    return [
        Route(
            snake(source.name),
            method,
            source.path_format,
            project.code(inspect.unwrap(source.endpoint), reached),
            parameters=parameters("path"),
            query=parameters("query"),
            body=field("body", content.get("schema", {}), True, document).parts,
            is_json="json" in kind,
        )
    ]
