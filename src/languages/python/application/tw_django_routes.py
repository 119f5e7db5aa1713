"""The routes of Django's views and those of its REST framework, with the fields of their forms and serializers."""

from __future__ import annotations

import contextlib
import importlib
import inspect
import re
from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any

from tw_project import Project, source_of
from tw_reading import actions, all_required, button, envelope, fields_read, files_read
from tw_terms import Code, Field, Route, kind_by_class, mentions, snake

KINDS = {"Char": "text", "Text": "text", "Choice": "text", "JSON": "other", "Image": "image", "Duration": "duration"}
KINDS.update(ModelMultipleChoice="rows", ManyRelated="rows", ModelChoice="row", PrimaryKeyRelated="row")
KINDS.update(List="list", ListSerializer="list", Serializer="object")
FEW_REQUESTS = 200
METHODS = ("get", "post", "put", "patch", "delete")
JSON = r"request\.data|json\.loads\(request\.body[^)]*\)"
ACTIONS = ("list", "retrieve", "create", "update", "partial_update", "destroy")
BINDS = re.compile(r"is_valid|data=|\(request\.data|super\(\)|self\.(create|update)\(")


def kind_of(field: Any) -> str:
    return kind_by_class(type(field), KINDS)


def is_a(thing: Any, name: str) -> bool:
    return issubclass(type(thing), type) and any(it.__name__ == name for it in thing.__mro__)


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
    return writable(form.base_fields if hasattr(form, "base_fields") else form().fields)


def writable(fields: Any) -> tuple[Field, ...]:
    marks = ("read_only", "disabled")
    return tuple(field(name, it) for name, it in fields.items() if not any(getattr(it, one, False) for one in marks))


def field(name: str, it: Any) -> Field:
    kind = kind_of(it)
    if kind == "object":
        return Field(name, kind, it.required, parts=writable(it.fields))
    rows = getattr(getattr(it, "child_relation", it), "queryset", None) if kind in ("row", "rows") else None
    choices = (
        [one[0] if isinstance(one, tuple) else one for one in getattr(it, "choices", ())] if kind == "text" else []
    )
    return Field(
        name,
        kind,
        required=it.required,
        choices=tuple(one for one in choices if one and isinstance(one, (str, int))),
        least=getattr(it, "min_length", None) or getattr(it, "min_value", None),
        most=getattr(it, "max_length", None) or getattr(it, "max_value", None),
        model="" if rows is None else rows.model.__name__,
        parts=(field("name", it.child),) if kind == "list" and hasattr(it, "child") else (),
        same_as=f"{name[:-1]}1" if name.endswith("password2") else "",
    )


def form_of(owner: Any, reached: list[Any]) -> Any:
    for name in ("form_class", "serializer_class"):
        if getattr(owner, name, None):
            return getattr(owner, name)
    if getattr(owner, "fields", None) and getattr(owner, "model", None):
        return importlib.import_module("django.forms").modelform_factory(owner.model, fields=owner.fields)
    return next((it for it in reached if is_a(it, "BaseForm") or is_a(it, "BaseSerializer")), None)


def chosen_serializer(view: Any, owner: Any, method: str, action: str) -> Any:
    """Where a view picks one for each action. It may need a real request for that."""
    with contextlib.suppress(Exception):
        instance = owner(**view.initkwargs)
        vars(instance).update(action=action, kwargs={}, request=SimpleNamespace(method=method.upper(), query_params={}))
        return instance.get_serializer_class()
    return None


def is_throttled(owner: Any) -> bool:
    """Whether a suite may use up its requests. They are counted in the cache, which outlasts a test."""
    backend = importlib.import_module("django.conf").settings.CACHES["default"]["BACKEND"]
    # A throttle of the project's own may not be made from nothing.
    with contextlib.suppress(Exception):
        limits = [getattr(it(), "num_requests", None) for it in getattr(owner, "throttle_classes", ())]
        # Any other cache may be somebody's real one.
        return backend.endswith(".LocMemCache") and any(it and it <= FEW_REQUESTS for it in limits)
    return False


def body_of(text: str, form: Any, json: tuple[Field, ...]) -> tuple[Field, ...]:
    declared: tuple[Field, ...] = ()
    # A serializer may need a request to list its fields.
    with contextlib.suppress(Exception):
        declared = form_fields(form) if form else ()
    read = (*fields_read(text, r"request\.POST"), *files_read(text, r"request\.FILES"))
    if declared and all(it.kind in ("file", "image") for it in declared):
        return all_required(declared)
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
        chosen = (is_api and chosen_serializer(view, owner, method, verb)) or form
        bodies = posts(code.text, chosen if takes_form else None, reached if is_function else [], json)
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
                before=("cache.clear()",) * is_throttled(owner),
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
