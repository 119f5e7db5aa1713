"""What the parts of the application explorer tell one another. All of it can be pickled."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass, field
from typing import Any


class Unbuildable(Exception):
    """No sensible input can be had. The message says for what."""


@dataclass(frozen=True)
class Field:
    """A column, a form's field, or a parameter."""

    name: str
    # text, email, url, uuid, int, float, decimal, bool, date, datetime, time, file, row, rows, list, object or other.
    kind: str = "text"
    required: bool = True
    unique: bool = False
    choices: tuple[Any, ...] = ()
    default: Any = None
    # Bounds of a number, or of a text's length.
    least: float | None = None
    most: float | None = None
    # The model that a `row` or `rows` refers to.
    model: str = ""
    # It holds that row's key, and not the row.
    is_key: bool = False
    # The field that it must repeat.
    same_as: str = ""
    # The fields of an object, or a list's item.
    parts: tuple[Field, ...] = ()


@dataclass(frozen=True)
class Link:
    """Stands for two rows that the test joins, through the table of a many-to-many relation."""

    table: str
    name: str
    # The method that adds to it, and the list of what it holds, with `{}` for the owner's relation.
    method: str
    listing: str
    owner: Row
    other: Row


@dataclass
class Model:
    name: str
    module: str
    table: str
    key: str
    fields: tuple[Field, ...]
    members: frozenset[str]
    links: tuple[Link, ...] = ()
    # For the model of users, the field that they sign in with.
    login: str = ""
    # How a row gets `{password}`: a keyword argument, or a statement about `{row}`.
    password: str = ""
    # Methods that take nothing and give a token.
    tokens: tuple[str, ...] = ()
    # The project's own means to make a row: a call, whether it takes fields, and a fixture.
    factory: str = ""
    factory_takes_fields: bool = False
    fixture: str = ""

    def get(self, name: str) -> Field | None:
        return next((it for it in self.fields if it.name == name), None)


@dataclass(frozen=True)
class Row:
    """Stands for a row that the test makes, or for its `attribute`. Row 0 is the signed-in user's."""

    model: str
    index: int = 0
    attribute: str = ""


@dataclass(frozen=True)
class Source:
    """Stands for an expression."""

    text: str


@dataclass(frozen=True)
class Code:
    """The project's code behind a route, a command or a call."""

    # The qualified name of its first function, if that is in the target.
    function: str = ""
    text: str = ""
    # Its lines in the target.
    lines: frozenset[int] = frozenset()
    # The file and name of its first function, if the project has one.
    entry: tuple[str, str] | None = None


@dataclass(frozen=True)
class Route:
    # In snake case, as it starts a test's name.
    name: str
    method: str
    # With `{name}` for each parameter.
    path: str
    code: Code
    url_name: str = ""
    parameters: tuple[Field, ...] = ()
    query: tuple[Field, ...] = ()
    body: tuple[Field, ...] = ()
    is_json: bool = False
    # The model that the framework says it is about.
    model: str = ""
    permissions: tuple[str, ...] = ()


@dataclass(frozen=True)
class Actor:
    """Who sends a request. In its source, `{user}` stands for row 0 of the users."""

    label: str
    lines: tuple[str, ...] = ()
    client: str = ""
    arguments: tuple[str, ...] = ()
    # Fields that its user has.
    traits: tuple[tuple[str, Any], ...] = ()
    # The route that it signs in by, and the key of the token in that route's answer, if it gives one.
    login: Route | None = None
    token_key: str = ""
    # It is meant to be turned away.
    is_impostor: bool = False


ANONYMOUS = Actor("anonymous user")


@dataclass(frozen=True)
class Check:
    # ==, is, in, not in, true or false; `do` is a statement that later checks need.
    relation: str
    actual: str
    expected: str = ""
    # It is needed only where this other check proves unsteady.
    instead_of: Check | None = None
    # What it must be made within.
    context: str = ""
    # What it shows to have become of a row, such as "stores new post".
    claim: str = ""


@dataclass
class Seen:
    """What one run showed."""

    # Why no test can come of it, completing "it …".
    obstacle: str = ""
    # Steps from line to line: in the target, where 0 is outside a function, and as hashes in all of the project.
    arcs: set[tuple[int, int]] = field(default_factory=set)
    way: set[int] = field(default_factory=set)
    entered: set[tuple[str, str]] = field(default_factory=set)
    checks: list[Check] = field(default_factory=list)
    wrote: bool = False
    # The models that it read, and those whose rows are in its result.
    read: list[str] = field(default_factory=list)
    links: list[Link] = field(default_factory=list)
    shown: list[str] = field(default_factory=list)
    # Whatever else the plan wants to know.
    result: Any = None

    @property
    def change(self) -> str:
        """What its checks show to have become of rows, for a test's name."""
        claims = list(dict.fromkeys(it.claim for it in self.checks if it.claim))
        fields = [it.partition(" ")[2] for it in claims if it.startswith("changes ")]
        return "" if not claims else f"changes {' and '.join(fields[:2])}" if len(fields) == len(claims) else claims[0]


def literal(value: Any) -> str:
    if isinstance(value, str) and ('"' not in value or "'" in value):
        return json.dumps(value, ensure_ascii=not value.isprintable())
    return repr(value)


def snake(name: str) -> str:
    spaced = re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", name)
    return re.sub(r"[^a-z0-9]+", "_", spaced.lower()).strip("_")


def words(name: str) -> str:
    return snake(name).replace("_", " ")


def mentions(text: str, name: str) -> bool:
    return re.search(rf"\b{re.escape(name)}\b", text) is not None


def source_of_call(callee: str, *arguments: str) -> str:
    return f"{callee}({', '.join(filter(None, arguments))})"
