"""What a function's parameter stands for, by its type, its name, and what the function does with it."""

from __future__ import annotations

import contextlib
import inspect
import re
import typing
from dataclasses import replace
from typing import Any

import tw_fastapi
import tw_values as values
from tw_project import source_of
from tw_terms import Field, Row, mentions, plural, snake
from tw_world import World

KINDS = {"int": "int", "float": "float", "bool": "bool", "Decimal": "decimal", "date": "date", "datetime": "datetime"}
KINDS.update(timedelta="duration")
NAMED_KINDS = {"duration|delta": "duration", "(^|_)date$": "date", "datetime|timestamp": "datetime"}


def parameter(world: World, declared: inspect.Parameter, function: Any, owner: str) -> Field:
    """`owner` is the model that the function is about, if any."""
    name, is_required = declared.name, declared.default is declared.empty
    types_named = re.findall(r"\w+", getattr(declared.annotation, "__name__", None) or str(declared.annotation))
    is_typed = declared.annotation is not declared.empty
    hinted = hints(function).get(name)
    schema = hinted and tw_fastapi.schema(hinted)
    # A schema may have its model's name.
    if hinted and schema and hinted.__name__ not in world.models:
        world.names[hinted.__name__] = f"from {hinted.__module__} import {hinted.__name__}"
        return replace(schema, name=name, required=is_required, model=hinted.__name__)
    models = [
        it for it in world.models if it in types_named or re.fullmatch(f"(other_|db_|new_|old_)?{snake(it)}", name)
    ]
    models = models or ([] if is_typed else used_as(world, name, function, owner))
    if models:
        return Field(name, "row", is_required, model=models[0])
    several = [it for it in world.models if name == snake(plural(it)) or (name == "queryset" and it == owner)]
    if several:
        return Field(name, "rows", is_required, model=several[0])
    if re.match("recip(ient)?(s|_list)$", name):
        return Field(name, "list", is_required, parts=(Field("email", "email"),))
    if "Session" in types_named or name in ("db", "session", "db_session"):
        return Field(name, "session", is_required)
    by_name = {**dict.fromkeys((pattern for pattern, _ in values.NUMBERS), "int"), **({} if is_typed else NAMED_KINDS)}
    guess = next((kind for pattern, kind in by_name.items() if re.search(pattern, name)), "text")
    documented = re.search(rf"\b{name}(?::| \() ?(?:an? )?({'|'.join(KINDS)})\b", function.__doc__ or "")
    named = [types_named[0], type(declared.default).__name__, documented[1] if documented else ""]
    kind = next((KINDS[it] for it in named if it in KINDS), guess)
    is_plain = kind != "text" or types_named[0] in ("str", "_empty", "EmailStr")
    default, choices = None if is_required else declared.default, compared(name, function) * (kind == "text")
    return Field(name, kind if is_plain else "other", is_required, choices=choices, default=default)


def hints(function: Any) -> dict[str, Any]:
    with contextlib.suppress(NameError, TypeError, AttributeError):
        return typing.get_type_hints(function)
    return {}


def compared(name: str, function: Any) -> tuple[str, ...]:
    """The words that the function compares the parameter with."""
    tests = re.findall(rf"(?<![\w.]){name} (?:==|!=|in|not in) ([^:\n]+)", source_of(function))
    return tuple(dict.fromkeys(word for it in tests for word in re.findall(r"""(?:^|[\[({ ])["'](\w+)["']""", it)))


def used_as(world: World, name: str, function: Any, owner: str) -> list[str]:
    """The one model that has every attribute which the function reads of the parameter."""
    read = set(re.findall(rf"(?<![\w.]){name}\.(\w+)", source_of(function)))
    fitting = [it.name for it in world.models.values() if read <= it.members and (read or name in ("obj", "instance"))]
    named = [it for it in fitting if it == owner or snake(it) in f"{name} {function.__name__}"]
    if named or name in ("request", "context") or read <= set(dir(str)):
        return named
    return fitting * (len(fitting) == 1)


def looked_up(world: World, field: Field, text: str) -> Row | None:
    """The attribute of a row that the code in `text` finds by this parameter, if it creates no such row."""
    models = list(world.models.values())
    for model in (it for it in models if mentions(text, it.name) or (it.login and "get_user_model" in text)):
        key = re.sub(f"^{snake(model.name)}_|s$", "", field.name)
        column = model.get(key)
        creates = re.search(rf"\b{model.name}\.objects\.create|create_(super)?user", text)
        if key in ("id", "pk") or (column and (column.unique or key in ("email", "slug")) and not creates):
            return Row(model.name, 0, "pk" if key in ("id", "pk") else key)
    return None
