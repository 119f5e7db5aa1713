"""Django: who signs in, how a request is sent, and what its response shows."""

from __future__ import annotations

import contextlib
import functools
import importlib
import inspect
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import urlsplit

import tw_django_admin
from tw_django_routes import is_a, patterns, routes
from tw_extras import Extra, mail_checks
from tw_project import Project
from tw_reading import fields_read
from tw_scene import Scene
from tw_script import Script
from tw_terms import (
    Actor,
    Check,
    Holder,
    Route,
    Row,
    Seen,
    Source,
    literal,
    source_of_call,
    words,
)
from tw_world import Answer, Handler, Web, World

RANKS = {"is_staff": "staff user", "is_superuser": "superuser"}
MAIL = re.compile(r"\.txt$|(^|/)e?mails?/|^django/forms/")
MOST_CONTEXT = 3
WARNING_LEVEL = 30


@dataclass(frozen=True)
class EmptyOutbox(Extra):
    """Checks that nothing is sent. What is sent is checked in any case."""

    def apply(self, script: Script) -> None:
        pass

    def observe(self, scene: Scene, seen: Seen) -> None:
        seen.checks += [] if scene.evaluate("mail.outbox") else mail_checks(scene, "mail.outbox", "to", 0)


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
        ("cache", "from django.core.cache import cache"),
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
        seen.sent_mail = len(importlib.import_module("django.core.mail").outbox) > self.earlier_mail
        return mail_checks(scene, "mail.outbox", "to", self.earlier_mail) if seen.sent_mail else []

    def mail_recorder(self, seen: Seen) -> Extra | None:
        return EmptyOutbox() if seen.sent_mail else None

    def upload_setting(self, text: str) -> str:
        return "MEDIA_ROOT"

    def settings(self, world: World, app: Any) -> Iterator[tuple[str, str, Any]]:
        settings = importlib.import_module("django.conf").settings
        return ((it, f"settings.{it}", getattr(settings._wrapped, it)) for it in dir(settings) if it.isupper())

    def switches(self, text: str) -> dict[str, bool]:
        settings = importlib.import_module("django.conf").settings
        read = re.findall(r"""settings\.([A-Z_]+)\b|getattr\(settings, ["']([A-Z_]+)["'], (True|False)""", text)
        given = {a or b: getattr(settings, a or b, default and default == "True") for a, b, default in read}
        return {name: it for name, it in given.items() if isinstance(it, bool) and name != "USE_TZ"}

    def configure(self, script: Script, name: str, source: str) -> str:
        script.arrange[:0] = [f"settings.{name} = {source}"] * (not self.uses_methods)
        return f"self.settings({name}={source})" * self.uses_methods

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
                checks += form_checks(scene, answer, value, actual, response.wsgi_request.method)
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

    def lacks(self, text: str) -> Check:
        return Check("do", f"self.assertNotContains(response, {text})") if self.uses_methods else super().lacks(text)


def form_checks(scene: Scene, answer: Answer, form: Any, actual: str, method: str) -> list[Check]:
    answer.has_form = True
    errors = {field: list(it) for field, it in form.errors.items()}
    answer.errors += [it for messages in errors.values() for it in messages]
    answer.invalid += [it for it in errors if it != "__all__"]
    source = errors and scene.speak(errors)
    checks = [Check("==", f"{actual}.errors", source)] if source else []
    if method == "GET" and not errors and actual.endswith('["form"]'):
        checks.append(Check("==", f"list({actual}.fields)", scene.script.source(list(form.fields))))
        initial = scene.speak(form.initial) if 0 < len(form.initial) <= MOST_CONTEXT else None
        checks += [Check("==", f"{actual}.initial", initial)] if initial else []
    return checks
