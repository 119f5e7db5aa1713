"""Flask, with WTForms, Flask-Login and tokens."""

from __future__ import annotations

import functools
import importlib
import inspect
import re
import sys
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

import tw_marshmallow
from tw_extras import Extra, StandIn, mail_checks
from tw_project import Project
from tw_reading import all_required, envelope, fields_read, files_read
from tw_scene import Scene
from tw_script import Script
from tw_terms import Actor, Check, Field, Route, Seen, kind_by_class, literal, snake, words
from tw_values import PASSWORDS
from tw_world import Answer, Handler, Web, World

JSON = r"request\.(?:json|get_json\([^)]*\))"
PARAMETER = re.compile(r"<(?:(\w+)(?:\([^)]*\))?:)?(\w+)>")


@dataclass(frozen=True)
class Outbox(Extra):
    """Flask-Mail's record of what is sent."""

    def apply(self, script: Script) -> None:
        script.around.append(f'{script.stage.app}.extensions["mail"].record_messages() as outbox')

    def observe(self, scene: Scene, seen: Seen) -> None:
        seen.checks += mail_checks(scene, "outbox", "recipients", 0)


class Flask(Web):
    names = (
        ("FlaskLoginClient", "from flask_login import FlaskLoginClient"),
        ("create_access_token", "from flask_jwt_extended import create_access_token"),
    )
    json = "response.json"
    upload = "(BytesIO({content}), {name})"

    def __init__(self) -> None:
        self.messages: list[str] = []
        self.contexts: list[dict[str, Any]] = []
        self.senders: list[threading.Thread] = []
        self.page = ""

    def handlers(self, app: Any, project: Project) -> Iterator[Handler]:
        known = set()
        for rule in sorted(app.url_map.iter_rules(), key=lambda it: len(it.rule)):
            # A rule may be there only to build addresses.
            view = app.view_functions.get(rule.endpoint)
            owner = getattr(view, "view_class", None)
            for method in sorted(rule.methods - {"HEAD", "OPTIONS"}) if view else ():
                function = inspect.unwrap(getattr(owner, method.lower(), None) or view)
                if (rule.endpoint, method, *rule.arguments) not in known:
                    known.add((rule.endpoint, method, *rule.arguments))
                    yield Handler([function, view], functools.partial(route, project, rule, method, function))

    def actors(self, world: World, app: Any) -> list[Actor]:
        users, found = world.users, []
        if not users:
            return []
        if hasattr(app, "login_manager") and getattr(app.login_manager, "session_protection", "") != "strong":
            line = f"client = FlaskLoginClient({world.stage.app}, user={{user}})"
            found.append(Actor("signed in user", lines=(line,), client="client"))
        tokens = [f"{{user}}.{it}()" for it in users.tokens if re.fullmatch("[a-z]+_((auth|access|api)_)?token", it)]
        tokens += [f"create_access_token(str({{user}}.{users.key}))"] * ("flask-jwt-extended" in app.extensions)
        for token in tokens[:1]:
            header = 'headers={"Authorization": f"Bearer {token}"}'
            lines = [f"token = {token}", *[world.mapper.save(world, "{user}")] * bool(users.get("token"))]
            found.append(Actor("user with token", lines=tuple(lines), arguments=(header,)))
        if "flask_httpauth" in sys.modules:
            for login in [it for it in ("username", "email") if users.get(it)]:
                basic = f'auth=({{user}}.{login}, "{PASSWORDS[0]}")'
                found.append(Actor("user with password", arguments=(basic,), traits=(("password", PASSWORDS[0]),)))
        return found

    def arguments(self, route: Route, body: str, query: str, follows: bool, client: str) -> list[str]:
        sent = f"{'json' if route.is_json else 'data'}={body}"
        return [body and sent, query and f"query_string={query}", "follow_redirects=True" * follows]

    def listen(self) -> None:
        flask = importlib.import_module("flask")
        if getattr(flask, "signals_available", True):
            flask.message_flashed.connect(self.flashed, weak=False)
            flask.template_rendered.connect(self.rendered, weak=False)
        if "flask_mail" in sys.modules:
            sys.modules["flask_mail"].email_dispatched.connect(self.dispatched, weak=False)

    def dispatched(self, *_: Any, **__: Any) -> None:
        self.senders.append(threading.current_thread())

    def mail(self, scene: Scene, seen: Seen) -> list[Check]:
        seen.sent_mail = bool(self.senders)
        seen.sent_by_thread = any(it is not threading.main_thread() for it in self.senders)
        return []

    def mail_recorder(self, seen: Seen) -> Extra | None:
        if seen.sent_by_thread:
            return StandIn(seen.way_out) if seen.way_out else None
        return Outbox() if seen.sent_mail else None

    def settings(self, world: World, app: Any) -> Iterator[tuple[str, str, Any]]:
        return ((name, f"{world.stage.app}.config[{literal(name)}]", it) for name, it in app.config.items())

    def upload_setting(self, text: str) -> str:
        return "".join(re.findall(r"""config\[["'](\w+_(?:FOLDER|DIR|DIRECTORY|PATH|DEST))["']""", text)[:1])

    def configure(self, script: Script, name: str, source: str) -> str:
        return f"patch.dict({script.stage.app}.config, {name}=str({source}))"

    def user_entries(self, scene: Scene) -> dict[str, Any]:
        client = scene.script.client
        if not client or client.endswith(")") or not scene.evaluate(client).application.secret_key:
            return {}
        with scene.evaluate(client).session_transaction() as session:
            return {key: it for key, it in session.items() if re.search("user|logged", key)}

    def user_in_session(self, scene: Scene) -> Check | None:
        context = f"{scene.script.client}.session_transaction() as session"
        return next((Check("in", literal(it), "session", context=context) for it in self.user_entries(scene)), None)

    def signed_in_key(self, scene: Scene) -> Any:
        return next((it for key, it in self.user_entries(scene).items() if key.endswith("id")), None)

    def flashed(self, _: Any, message: Any, **__: Any) -> None:
        self.messages.append(str(message))

    def rendered(self, _: Any, context: dict[str, Any], **__: Any) -> None:
        forms = [it for it in context.values() if is_form(type(it))]
        errors = [str(error) for form in forms for errors in form.errors.values() for error in errors]
        invalid = [name for form in forms for name in form.errors if name]
        inputs = [it.name for form in forms for it in form if it.type not in ("CSRFTokenField", "SubmitField")]
        self.contexts.append({"has_form": bool(forms), "errors": errors, "invalid": invalid, "inputs": inputs})

    def read(self, scene: Scene, follows: bool) -> tuple[Answer, list[Check]]:
        response = scene.scope["response"]
        answer = Answer(response.status_code, response.get_json(silent=True), messages=self.messages)
        # Before Werkzeug 2.1, a response has no `text`.
        self.page = "response.text" if hasattr(response, "text") else "response.get_data(as_text=True)"
        answer.text = response.get_data().decode(errors="replace")
        answer.has_form = any(it["has_form"] for it in self.contexts) or 'method="post"' in answer.text.lower()
        answer.errors = [error for it in self.contexts for error in it["errors"]]
        answer.invalid = [name for it in self.contexts for name in it["invalid"]]
        answer.inputs = [name for it in self.contexts for name in it["inputs"]]
        checks = []
        if follows:
            path = scene.speak_text(response.request.path)
            checks += [Check("==", "response.request.path", path)] if path else []
        elif 300 <= answer.status < 400:
            answer.place = place(scene.evaluate(scene.script.client).application, response.location)
            location = scene.speak_text(response.location)
            path = scene.speak_text(urlsplit(response.location).path)
            if location and "%" not in location:
                checks.append(Check("==", "response.location", location))
            elif path and urlsplit(response.location).netloc:
                checks.append(Check("in", path, "response.location"))
            elif path:
                checks.append(Check("true", f"response.location.startswith({path})"))
        return answer, checks

    def shows(self, text: str) -> Check:
        return Check("in", text, self.page)

    def can_follow(self) -> bool:
        return True


def place(app: Any, location: str) -> str:
    path = urlsplit(location).path
    try:
        return words(app.url_map.bind("localhost").match(path)[0].rpartition(".")[2])
    except Exception:
        return "given page"


def is_form(kind: Any) -> bool:
    return "wtforms" in sys.modules and isinstance(kind, type) and issubclass(kind, sys.modules["wtforms"].Form)


def form_fields(form: Any) -> Iterator[Field]:
    unbound = [(name, getattr(form, name)) for name in dir(form) if hasattr(getattr(form, name, None), "field_class")]
    for name, field in sorted(unbound, key=lambda it: it[1].creation_counter):
        given = field.kwargs.get("validators") or (field.args[1] if len(field.args) > 1 else [])
        rules = {type(it).__name__: it for it in given}
        kind = field.field_class.__name__.replace("Field", "")
        bounds = rules.get("Length") or rules.get("NumberRange")
        choices = field.kwargs.get("choices")
        if kind == "Select" and choices is None:
            # Its choices are filled in later, and so are likely rows.
            yield Field(name, "row")
        elif kind != "Submit":
            yield Field(
                name,
                "email"
                if "Email" in rules
                else "url"
                if "URL" in rules
                else kind_by_class(field.field_class, {}, "text"),
                required=bool({"DataRequired", "InputRequired", "Required", "FileRequired", "EqualTo"} & set(rules))
                or bool(choices),
                choices=tuple(it[0] if isinstance(it, tuple) else it for it in choices)
                if isinstance(choices, list)
                else (),
                least=bounds and bounds.min,
                most=bounds.max if bounds and (bounds.max or 0) > 0 else None,
                same_as=getattr(rules.get("EqualTo"), "fieldname", ""),
            )


def route(project: Project, rule: Any, method: str, function: Any, reached: list[Any]) -> list[Route]:
    code = project.code(function, reached)
    parameters = [(kind, name) for kind, name in PARAMETER.findall(rule.rule)]
    wrapper, inner = envelope(code.text, JSON)
    json = tw_marshmallow.body(function, code.text) or inner or all_required(fields_read(code.text, JSON))
    form = all_required(fields_read(code.text, r"request\.(?:form|values)"))
    form += files_read(code.text, r"request\.files")
    form += tuple(field for it in [it for it in reached if is_form(it)][:1] for field in form_fields(it))
    name = snake(rule.endpoint.rpartition(".")[2])
    return [
        Route(
            f"{name}_{method.lower()}" if function.__name__ == method.lower() != name else name,
            method,
            PARAMETER.sub(r"{\2}", rule.rule),
            code,
            parameters=tuple(
                Field(name, kind if kind in ("int", "float", "uuid") else "text") for kind, name in parameters
            ),
            query=fields_read(code.text, r"request\.args"),
            body=() if method == "GET" else json or form,
            envelope=wrapper,
            is_json=bool(json) or (not form and not any(map(is_form, reached))),
        )
    ]
