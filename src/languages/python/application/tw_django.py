"""Django's views and forms, and those of its REST framework."""

from __future__ import annotations

import contextlib
import functools
import importlib
import inspect
import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import urlsplit

from tw_project import Project, source_of
from tw_reading import all_required, fields_read
from tw_terms import Actor, Check, Field, Route, literal, mentions, snake, source_of_call, words
from tw_watch import Scene
from tw_world import Answer, Handler, Web, World

KINDS = {"Email": "email", "URL": "url", "UUID": "uuid", "Boolean": "bool", "Decimal": "decimal", "Float": "float"}
KINDS.update(Integer="int", DateTime="datetime", Date="date", Time="time", Char="text", Text="text", Choice="text")
KINDS.update(ModelMultipleChoice="rows", ManyRelated="rows", ModelChoice="row", PrimaryKeyRelated="row", JSON="other")
METHODS = ("get", "post", "put", "patch", "delete")
RANKS = {"is_staff": "staff user", "is_superuser": "superuser"}
MOST_CONTEXT = 3


def kind_of(field: Any) -> str:
    names = (it.__name__.replace("Field", "") for it in type(field).__mro__)
    return next((KINDS[it] for it in names if it in KINDS), "other")


def is_a(thing: Any, name: str) -> bool:
    return issubclass(type(thing), type) and any(it.__name__ == name for it in thing.__mro__)


class Django(Web):
    names = (
        ("reverse", "from django.urls import reverse"),
        ("TestCase", "from django.test import TestCase"),
        ("Permission", "from django.contrib.auth.models import Permission"),
        ("get_messages", "from django.contrib.messages import get_messages"),
        ("APIClient", "from rest_framework.test import APIClient"),
    )
    tells_messages = True

    def __init__(self, client: str, uses_methods: bool) -> None:
        self.login = f"{client}.force_login({{user}})"
        self.uses_methods = uses_methods

    def handlers(self, app: Any, project: Project) -> Iterator[Handler]:
        for pattern, name, prefix, parameters in patterns(importlib.import_module("django.urls").get_resolver()):
            view = pattern.callback
            owner = getattr(view, "view_class", None) or getattr(view, "cls", None)
            # `api_view` hides a function in a class of its own making.
            starts = [owner or inspect.unwrap(view), view, *(vars(owner).values() if owner else ())]
            if "format" not in parameters:
                yield Handler(starts, functools.partial(routes, project, view, owner, name, prefix, parameters))

    def actors(self, world: World, app: Any) -> list[Actor]:
        users = world.users
        if not users:
            return []
        found = [Actor("signed in user", lines=(self.login,))]
        found += [Actor(label, (self.login,), traits=((it, True),)) for it, label in RANKS.items() if users.get(it)]
        if importlib.import_module("django.apps").apps.is_installed("rest_framework"):
            lines = ("api_client = APIClient()", "api_client.force_authenticate({user})")
            found.append(Actor("signed in user", lines, "api_client"))
        return found

    def actors_for(self, route: Route) -> list[Actor]:
        granted = (f"Permission.objects.get(codename={literal(it.rpartition('.')[2])})" for it in route.permissions)
        lines = (source_of_call("{user}.user_permissions.add", *granted), self.login)
        return [Actor("user with permission", lines)] * bool(route.permissions)

    def url(self, route: Route, values: dict[str, str]) -> str:
        if not route.url_name:
            return super().url(route, values)
        return source_of_call("reverse", literal(route.url_name), f"args=[{', '.join(values.values())}]" * bool(values))

    def arguments(self, route: Route, body: str, query: str, follows: bool) -> list[str]:
        return [body or query, 'content_type="application/json"' * bool(body and route.is_json)]

    def read(self, scene: Scene, follows: bool) -> tuple[Answer, list[Check]]:
        response = scene.scope["response"]
        answer = Answer(response.status_code)
        answer.text = "" if response.streaming else response.content.decode(errors="replace")
        answer.json = response.json() if response.get("Content-Type", "").startswith("application/json") else None
        checks = self.redirect(scene, response["Location"], answer) if 300 <= answer.status < 400 else []
        if answer.status < 300 and response.templates and response.templates[0].name:
            checks += self.page(scene, response, answer)
        messages = importlib.import_module("django.contrib.messages").get_messages(response.wsgi_request)
        answer.messages = [str(it) for it in messages]
        said = answer.messages and scene.speak(answer.messages)
        actual = "[str(message) for message in get_messages(response.wsgi_request)]"
        return answer, checks + ([Check("==", actual, said)] if said else [])

    def user_in_session(self, scene: Scene) -> Check | None:
        client = scene.script.client
        has_sessions = importlib.import_module("django.apps").apps.is_installed("django.contrib.sessions")
        is_there = client and has_sessions and "_auth_user_id" in scene.evaluate(client).session
        return Check("in", '"_auth_user_id"', f"{client}.session") if is_there else None

    def redirect(self, scene: Scene, location: str, answer: Answer) -> list[Check]:
        parts = urlsplit(location)
        answer.place = words(parts.path.strip("/").rpartition("/")[2]) or "home"
        source = scene.speak_text(parts.path if parts.query else location)
        with contextlib.suppress(importlib.import_module("django.urls").Resolver404):
            match = importlib.import_module("django.urls").resolve(parts.path)
            if match.url_name:
                answer.place = words(match.url_name)
                given = [*(("pk", it) for it in match.args), *match.kwargs.items()]
                keys = [scene.speak(it, f"{match.url_name}_{name}") for name, it in given]
                arguments = f"args=[{', '.join(filter(None, keys))}]" * bool(keys)
                source = None if None in keys else source_of_call("reverse", literal(match.view_name), arguments)
        if not source:
            return []
        return [
            Check("true", f"response.url.startswith({source})") if parts.query else Check("==", "response.url", source)
        ]

    def page(self, scene: Scene, response: Any, answer: Answer) -> list[Check]:
        name = literal(response.templates[0].name)
        used = Check("==", "response.templates[0].name", name)
        checks = [Check("do", f"self.assertTemplateUsed(response, {name})") if self.uses_methods else used]
        context = response.context[0] if isinstance(response.context, list) else response.context
        # The view's own values, without those that every page gets.
        own = context.dicts[-1] if not hasattr(response, "context_data") else response.context_data or {}
        values = []
        for key, value in own.items():
            actual = f"response.context[{literal(key)}]"
            if is_a(type(value), "BaseForm"):
                answer.has_form = True
                errors = {field: list(it) for field, it in value.errors.items()}
                answer.errors += [it for messages in errors.values() for it in messages]
                source = errors and scene.speak(errors)
                checks += [Check("==", f"{actual}.errors", source or "")] * bool(source)
            elif key not in ("object", "is_paginated") and not (key == "object_list" and len(own) > 5):
                is_rows = is_a(type(value), "QuerySet")
                source = scene.speak(list(value) if is_rows else value, key) if value is not None else None
                values += [Check("==", f"list({actual})" if is_rows else actual, source or "")] * bool(source)
        values.sort(key=lambda it: it.expected in ("[]", "0", "False", '""', "{}"))
        return checks + ([] if answer.errors else values[:MOST_CONTEXT])

    def shows(self, text: str) -> Check:
        if self.uses_methods:
            return Check("do", f"self.assertContains(response, {text})")
        return Check("in", text, "response.content.decode()")


def patterns(
    resolver: Any, space: str = "", prefix: str = "", above: Any = None
) -> Iterator[tuple[Any, str, str, Any]]:
    """Each URL's pattern, its name, its path, and the converters of its parameters."""
    for it in resolver.url_patterns:
        converters = getattr(it.pattern, "converters", {})
        parameters = {**(above or {}), **{name: converters.get(name) for name in it.pattern.regex.groupindex}}
        path = prefix + re.sub(r"<(?:\w+:)?(\w+)>", r"{\1}", str(it.pattern).strip("^$"))
        if hasattr(it, "url_patterns"):
            yield from patterns(it, f"{space}{it.namespace}:" if it.namespace else space, path, parameters)
        elif it.name or "(" not in path:
            yield it, it.name and f"{space}{it.name}", f"/{path}", parameters


def form_fields(form: Any) -> tuple[Field, ...]:
    """Of a form's class, or a serializer's."""
    found = []
    for name, it in (form.base_fields if hasattr(form, "base_fields") else form().fields).items():
        kind = kind_of(it)
        rows = getattr(getattr(it, "child_relation", it), "queryset", None) if kind in ("row", "rows") else None
        choices = (
            [] if kind != "text" else [one[0] if isinstance(one, tuple) else one for one in getattr(it, "choices", ())]
        )
        if not getattr(it, "read_only", False) and not getattr(it, "disabled", False):
            found.append(
                Field(
                    name,
                    kind,
                    required=it.required,
                    choices=tuple(one for one in choices if one and isinstance(one, (str, int))),
                    least=getattr(it, "min_length", None) or getattr(it, "min_value", None),
                    most=getattr(it, "max_length", None) or getattr(it, "max_value", None),
                    model="" if rows is None else rows.model.__name__,
                    same_as=f"{name[:-1]}1" if name.endswith("password2") else "",
                )
            )
    return tuple(found)


def form_of(owner: Any, reached: list[Any]) -> Any:
    for name in ("form_class", "serializer_class"):
        if getattr(owner, name, None):
            return getattr(owner, name)
    if getattr(owner, "fields", None) and getattr(owner, "model", None):
        return importlib.import_module("django.forms").modelform_factory(owner.model, fields=owner.fields)
    return next((it for it in reached if is_a(it, "BaseForm") or is_a(it, "BaseSerializer")), None)


def routes(
    project: Project, view: Any, owner: Any, name: str, path: str, converters: Any, reached: list[Any]
) -> list[Route]:
    own = [it for it in reached if inspect.isfunction(it)]
    is_function = (
        not (owner and project.owns(owner))
        or "<locals>" in owner.__qualname__
        or owner.__name__ == getattr(own[0] if own else None, "__name__", "")
    )
    code = project.code((own[0] if owner and own else inspect.unwrap(view)) if is_function else None, reached)
    actions = getattr(view, "actions", None) or {}
    is_api = is_a(owner, "APIView")
    if owner:
        methods = [
            it for it in METHODS if (it in actions if actions else hasattr(owner, it)) and (is_api or it in METHODS[:2])
        ]
    else:
        text = source_of(inspect.unwrap(view))
        methods = ["get"] * (not mentions(text, "require_POST")) + ["post"] * ("POST" in text)
    form = form_of(owner, reached)
    body: tuple[Field, ...] = ()
    # A serializer may need a request to list its fields.
    with contextlib.suppress(Exception):
        body = form_fields(form) if form else ()
    json = all_required(fields_read(code.text, r"request\.data|json\.loads\(request\.body[^)]*\)"))
    posted = fields_read(code.text, r"request\.POST")
    body = (
        (*body, *(it for it in posted if all(it.name != one.name for one in body)))
        if body
        else json or all_required(posted)
    )
    rows = getattr(owner, "queryset", None)
    model = (
        getattr(owner, "model", None)
        or getattr(rows, "model", None)
        or getattr(getattr(form, "Meta", None), "model", None)
    )
    required = getattr(owner, "permission_required", None) or re.findall(
        r"""permission_required\(["']([\w.]+)""", code.text
    )
    kinds = {"IntConverter": "int", "UUIDConverter": "uuid"}
    subject = re.sub("_view(_?set)?$|_api$", "", snake(owner.__name__ if owner else inspect.unwrap(view).__name__))
    return [
        Route(
            "_".join(filter(None, [subject, actions.get(method, method * (is_api and len(methods) > 1))])),
            method.upper(),
            path,
            code,
            url_name=name or "",
            parameters=tuple(Field(key, kinds.get(type(it).__name__, "text")) for key, it in converters.items()),
            query=fields_read(code.text, r"request\.(?:GET|query_params)") if method == "get" else (),
            body=body if method not in ("get", "delete") else (),
            is_json=is_api or bool(json),
            model=getattr(model, "__name__", ""),
            permissions=(required,) if isinstance(required, str) else tuple(required),
        )
        for method in methods
    ]
