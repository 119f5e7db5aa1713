"""Django's views and forms, and those of its REST framework."""

from __future__ import annotations

import contextlib
import functools
import importlib
import inspect
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any
from urllib.parse import urlsplit

import tw_django_admin
from tw_extras import mail_checks
from tw_project import Project, source_of
from tw_reading import actions, all_required, button, envelope, fields_read, files_read
from tw_script import Script
from tw_terms import (
    Actor,
    Check,
    Code,
    Field,
    Holder,
    Route,
    Row,
    Seen,
    Source,
    literal,
    mentions,
    snake,
    source_of_call,
    words,
)
from tw_watch import Scene
from tw_world import Answer, Handler, Web, World

KINDS = {"Email": "email", "URL": "url", "UUID": "uuid", "Boolean": "bool", "Decimal": "decimal", "Float": "float"}
KINDS.update(Integer="int", DateTime="datetime", Date="date", Time="time", Char="text", Text="text", Choice="text")
KINDS.update(ModelMultipleChoice="rows", ManyRelated="rows", ModelChoice="row", PrimaryKeyRelated="row", JSON="other")
KINDS.update(File="file", Image="image", Duration="duration", List="list")
METHODS = ("get", "post", "put", "patch", "delete")
RANKS = {"is_staff": "staff user", "is_superuser": "superuser"}
JSON = r"request\.data|json\.loads\(request\.body[^)]*\)"
ACTIONS = ("list", "retrieve", "create", "update", "partial_update", "destroy")
BINDS = re.compile(r"is_valid|data=|\(request\.data|super\(\)|self\.(create|update)\(")
MAIL = re.compile(r"\.txt$|(^|/)e?mails?/|^django/forms/")
MOST_CONTEXT = 3
WARNING_LEVEL = 30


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
        ("RequestFactory", "from django.test import RequestFactory"),
        ("SimpleUploadedFile", "from django.core.files.uploadedfile import SimpleUploadedFile"),
        ("call_command", "from django.core.management import call_command"),
        ("mail", "from django.core import mail"),
        ("settings", "from django.conf import settings"),
        *tw_django_admin.NAMES,
    )
    tells_messages = True
    upload = "SimpleUploadedFile({name}, {content})"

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
        yield from tw_django_admin.handlers(project)

    def holders(self, project: Project) -> list[Holder]:
        found = tw_django_admin.holders(project)
        for model in filter(project.owns, importlib.import_module("django.apps").apps.get_models()):
            for manager in model._meta.managers:
                source = f"{model.__name__}.{manager.name}"
                found.append(Holder(type(manager), source, model.__name__))
                found.append(Holder(manager._queryset_class, f"{source}.all()", model.__name__))
        return found

    def argument(self, world: World, name: str, text: str) -> Source | None:
        request = Source("request", before=('request = RequestFactory().get("/")',))
        if world.users and re.search(r"\.user\b", text):
            request = Source("request", (Row(world.users.name),), (*request.before, "request.user = {0}"))
        if name == "context" and {it.name for it in fields_read(text, "context")} == {"request"}:
            return replace(request, text='{"request": request}')
        return {"request": request, "app_configs": Source("None")}.get(name)

    def listen(self) -> None:
        self.earlier_mail = len(importlib.import_module("django.core.mail").outbox)

    def mail(self, scene: Scene, seen: Seen) -> list[Check]:
        is_sent = len(importlib.import_module("django.core.mail").outbox) > self.earlier_mail
        return mail_checks(scene, "mail.outbox", "to", self.earlier_mail) if is_sent else []

    def upload_setting(self, text: str) -> str:
        return "MEDIA_ROOT"

    def switches(self, text: str) -> dict[str, bool]:
        settings = importlib.import_module("django.conf").settings
        read = re.findall(r"""settings\.([A-Z_]+)\b|getattr\(settings, ["']([A-Z_]+)["'], (True|False)""", text)
        given = {a or b: getattr(settings, a or b, default and default == "True") for a, b, default in read}
        return {name: it for name, it in given.items() if isinstance(it, bool) and name != "USE_TZ"}

    def configure(self, script: Script, name: str, source: str) -> None:
        if self.uses_methods:
            context = f"self.settings({name}={source})"
            if any("SimpleUploadedFile(" in it for it in script.arrange):
                # A row stores its file as it is made. The first context is the innermost.
                script.contexts.insert(0, context)
            else:
                script.around.append(context)
        else:
            script.arrange.insert(0, f"settings.{name} = {source}")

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
        if route.url_name.startswith("admin:"):
            return [Actor("administrator", (self.login,), traits=tuple((it, True) for it in RANKS))]
        granted = (f"Permission.objects.get(codename={literal(it.rpartition('.')[2])})" for it in route.permissions)
        lines = (source_of_call("{user}.user_permissions.add", *granted), self.login)
        return [Actor("user with permission", lines)] * bool(route.permissions)

    def url(self, route: Route, values: dict[str, str]) -> str:
        if not route.url_name:
            return super().url(route, values)
        return source_of_call("reverse", literal(route.url_name), f"args=[{', '.join(values.values())}]" * bool(values))

    def arguments(self, route: Route, body: str, query: str, follows: bool, client: str) -> list[str]:
        encoding = 'format="json"' if client == "api_client" else 'content_type="application/json"'
        return [body or query, encoding * bool(body and route.is_json)]

    def read(self, scene: Scene, follows: bool) -> tuple[Answer, list[Check]]:
        response = scene.scope["response"]
        answer = Answer(response.status_code)
        answer.text = "" if response.streaming else response.content.decode(errors="replace")
        answer.json = response.json() if response.get("Content-Type", "").startswith("application/json") else None
        checks = self.redirect(scene, response["Location"], answer) if 300 <= answer.status < 400 else []
        pages = [at for at, it in enumerate(response.templates) if it.name and not MAIL.search(it.name)]
        if answer.status < 300 and pages:
            checks += self.page(scene, response, answer, pages[0])
        messages = importlib.import_module("django.contrib.messages").get_messages(response.wsgi_request)
        answer.messages = [str(it) for it in messages]
        answer.complains = any(it.level >= WARNING_LEVEL for it in messages)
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

    def page(self, scene: Scene, response: Any, answer: Answer, at: int) -> list[Check]:
        name = literal(response.templates[at].name)
        used = Check("==", f"response.templates[{at}].name", name)
        checks = [Check("do", f"self.assertTemplateUsed(response, {name})") if self.uses_methods else used]
        context = response.context[at] if isinstance(response.context, list) else response.context
        # The view's own values, without those that every page gets.
        own = context.dicts[-1] if not hasattr(response, "context_data") else response.context_data or {}
        values = []
        for key, value in own.items():
            actual = f"response.context[{literal(key)}]"
            if is_a(type(value), "BaseForm"):
                answer.has_form = True
                errors = {field: list(it) for field, it in value.errors.items()}
                answer.errors += [it for messages in errors.values() for it in messages]
                answer.invalid += [it for it in errors if it != "__all__"]
                source = errors and scene.speak(errors)
                checks += [Check("==", f"{actual}.errors", source or "")] * bool(source)
            elif key not in ("object", "is_paginated") and not (key == "object_list" and len(own) > 5):
                is_rows = is_a(type(value), "QuerySet")
                source = scene.speak(list(value) if is_rows else value, key) if value is not None else None
                values += [Check("==", f"list({actual})" if is_rows else actual, source or "")] * bool(source)
        values.sort(key=lambda it: it.expected in ("[]", "0", "False", '""', "{}"))
        return checks + ([] if answer.errors or at else values[:MOST_CONTEXT])

    def cookies(self, scene: Scene) -> dict[str, Check]:
        given = {name: scene.speak(it.value) for name, it in scene.scope["response"].cookies.items()}
        return {name: Check("==", f"response.cookies[{literal(name)}].value", it) for name, it in given.items() if it}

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
                    parts=(Field("name", kind_of(it.child)),) if kind == "list" and hasattr(it, "child") else (),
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


def body_of(text: str, form: Any, json: tuple[Field, ...]) -> tuple[Field, ...]:
    declared: tuple[Field, ...] = ()
    # A serializer may need a request to list its fields.
    with contextlib.suppress(Exception):
        declared = form_fields(form) if form else ()
    read = (*fields_read(text, r"request\.POST"), *files_read(text, r"request\.FILES"))
    if not declared:
        return json or all_required(read)
    return (*declared, *(it for it in read if all(it.name != one.name for one in declared)))


def posts(text: str, form: Any, reached: list[Any], json: tuple[Field, ...]) -> dict[str, tuple[Field, ...]]:
    """The fields for each thing that a view does, by its button's name. It may bind a form of those `reached`."""
    blocks, rest = actions(text, r"request\.(?:POST|FILES)")
    # A key whose value is read is an optional field.
    blocks = {key: it for key, it in blocks.items() if key not in it or "FILES" in it}
    if not blocks:
        return {"": body_of(text, form, json)}

    def fields(source: str) -> tuple[Field, ...]:
        bound = re.findall(r"(\w+)\([^()]*request\.POST", source)
        forms = [it for it in reached if is_a(it, "BaseForm") and it.__name__ in bound] if reached else [form]
        return tuple(it for it in body_of(source, next(iter(forms), None), json) if it.name not in blocks)

    found = {"": fields(rest)} if fields(rest) else {}
    for key, block in blocks.items():
        uploads = [it for it in files_read(text, r"request\.FILES") if it.name == key]
        found["upload" if uploads else snake(key)] = (*(uploads or [button(key)]), *fields(block + rest))
    return found


def filters(owner: Any) -> tuple[Field, ...]:
    """django-filter's."""
    declared = getattr(getattr(owner, "filterset_class", None), "base_filters", {})
    return tuple(Field(name, kind_of(it.field).replace("decimal", "int"), False) for name, it in declared.items())


def routes(
    project: Project, view: Any, owner: Any, name: str, path: str, converters: Any, reached: list[Any]
) -> list[Route]:
    own = [it for it in reached if inspect.isfunction(it)]
    is_function = (
        not (owner and project.owns(owner))
        or "<locals>" in owner.__qualname__
        or owner.__name__ == getattr(own[0] if own else None, "__name__", "")
    )
    verbs = getattr(view, "actions", None) or {}
    is_api = is_a(owner, "APIView")
    if owner:
        allowed = [it for it in METHODS[: None if is_api else 2] if it in owner.http_method_names]
        methods = [it for it in allowed if (it in verbs if verbs else hasattr(owner, it))]
    else:
        text = source_of(inspect.unwrap(view))
        listed = re.search(r"require_http_methods\((.*)", text)
        methods = ["get"] * (not mentions(text, "require_POST")) + ["post"] * ("POST" in text)
        methods = [it for it in METHODS if it in listed[1].lower()] if listed else methods
    form = form_of(owner, reached)
    rows = getattr(owner, "queryset", None)
    model = (
        getattr(owner, "model", None)
        or getattr(rows, "model", None)
        or getattr(getattr(form, "Meta", None), "model", None)
    )
    kinds = {"IntConverter": "int", "UUIDConverter": "uuid"}
    subject = re.sub("_view(_?set)?$|_api$", "", snake(owner.__name__ if owner else inspect.unwrap(view).__name__))
    found = []
    for method in methods:
        verb = verbs.get(method, method)
        if is_function:
            code = project.code(own[0] if owner and own else inspect.unwrap(view), reached)
        else:
            code = code_of_method(project, owner, verb, reached)
        wrapper, inner = envelope(code.text, JSON)
        json = inner if wrapper else all_required(fields_read(code.text, JSON))
        # An action of the project's own may take nothing, whatever the class's serializer.
        takes_form = not (is_api and code.entry) or is_function or BINDS.search(source_of(getattr(owner, verb)))
        bodies = posts(code.text, form if takes_form else None, reached if is_function else [], json)
        required = getattr(owner, "permission_required", None) or re.findall(
            r"""permission_required\(["']([\w.]+)""", code.text
        )
        is_shared = is_api and [verbs.get(it) for it in methods].count(verbs.get(method)) > 1
        query = fields_read(code.text, r"request\.(?:GET|query_params)") + filters(owner) * (not converters)
        found += [
            Route(
                "_".join(filter(None, [subject, verbs.get(method), method * is_shared, action])),
                method.upper(),
                path,
                code,
                url_name=name or "",
                parameters=tuple(Field(key, kinds.get(type(it).__name__, "text")) for key, it in converters.items()),
                query=query if method == "get" else (),
                body=body,
                is_json=(is_api or bool(json)) and not any(it.required and it.kind in ("file", "image") for it in body),
                envelope=wrapper,
                model=getattr(model, "__name__", ""),
                permissions=(required,) if isinstance(required, str) else tuple(required),
            )
            for action, body in (bodies if method not in ("get", "delete") else {"": ()}).items()
        ]
    return found


def code_of_method(project: Project, owner: Any, verb: str, reached: list[Any]) -> Code:
    """A class's code, without the methods that answer other requests."""
    extra = [it.__name__ for it in getattr(owner, "get_extra_actions", list)()]
    names = [*METHODS, *extra, *(ACTIONS if hasattr(owner, "get_extra_actions") else ())]
    first = inspect.unwrap(getattr(owner, verb))
    # One may hand on to another, as `partial_update` does.
    text = source_of(first)
    others = [getattr(owner, it, None) for it in names if it != verb and f"self.{it}(" not in text]
    others = [inspect.unwrap(it) for it in others if it]
    kept = [it for it in reached if all(it is not other for other in others)]
    return project.code(first, sorted(kept, key=lambda it: it is not first))
