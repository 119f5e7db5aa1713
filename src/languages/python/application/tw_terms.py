"""What the parts of the application explorer tell one another. All of it can be pickled."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass, field
from typing import Any

MOST_CHECKS = 4
MOST_WORDS = 6
FIELD_CLASSES = {
    it: it.lower() for it in ("Email", "URL", "UUID", "Decimal", "Float", "DateTime", "Date", "Time", "File")
}
FIELD_CLASSES.update(Boolean="bool", Integer="int")


class Unbuildable(Exception):
    def __init__(self, what: str) -> None:
        super().__init__(f"no sensible value can be had for {what}")


@dataclass(frozen=True)
class Field:
    """A column, a form's field, or a parameter."""

    name: str
    # text, email, url, uuid, int, float, decimal, bool, date, datetime, time, duration, file, image, button, row, rows,
    # list, object or other.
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
    # Its times have no zone.
    is_naive: bool = False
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
    # What is true if `{row}` has that `{password}`.
    password_check: str = ""
    # The attributes of a key that has several, as that of a row which joins two others.
    joint_key: tuple[str, ...] = ()
    # Methods that take nothing and give a token.
    tokens: tuple[str, ...] = ()
    # The project's own means to make a row: a call, whether it takes fields, and a fixture.
    factory: str = ""
    factory_takes_fields: bool = False
    fixture: str = ""
    # The field of the row with which the project makes this one, as a profile comes with its user.
    comes_with: str = ""

    @property
    def noun(self) -> str:
        return re.sub(" (model|db|orm)$", "", words(self.name))

    def key_of(self, row: Any) -> Any:
        return tuple(getattr(row, it) for it in self.joint_key) or getattr(row, self.key)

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
    """Stands for an expression, which needs the statements `before` it. In both, `{0}` stands for its first part."""

    text: str
    parts: tuple[Any, ...] = ()
    before: tuple[str, ...] = ()


@dataclass(frozen=True)
class File:
    """Stands for a file: a `sample` of the project's, as source for its path, or else one with this `content`."""

    name: str
    content: bytes = b""
    sample: str = ""


@dataclass(frozen=True)
class Configured:
    """A text that one of the project's settings holds."""

    text: str
    name: str
    source: str


@dataclass(frozen=True)
class Holder:
    """An object that a framework makes, and whose methods a test can call."""

    kind: type
    source: str
    # The model that it is about.
    model: str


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
    # The one key of the JSON, which holds the body's fields.
    envelope: str = ""
    # The model that the framework says it is about.
    model: str = ""
    permissions: tuple[str, ...] = ()
    # Statements that any request to it needs first.
    before: tuple[str, ...] = ()

    @property
    def is_safe(self) -> bool:
        return self.method in ("GET", "HEAD")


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
    # The names of users whom the set-up stores: its own, and another.
    stored: tuple[str, ...] = ()
    # It is meant to be turned away.
    is_impostor: bool = False


ANONYMOUS = Actor("anonymous user")


@dataclass(frozen=True)
class Check:
    # ==, <, <=, is, is not, in, not in, true or false.
    # `do` is a statement of its own, and `around` one that holds the action.
    relation: str
    actual: str
    expected: str = ""
    # It is needed only where this other check proves unsteady.
    instead_of: Check | None = field(default=None, compare=False)
    # What it must be made within.
    context: str = ""
    # What it shows to have become of a row, such as "stores new post".
    claim: str = ""


@dataclass(frozen=True)
class Error:
    """What an action ended in."""

    kind: str
    module: str
    headline: str
    # The last file and line of the project's that it passed.
    place: tuple[str, int] | None
    # That line raises it, with a message that starts with these words.
    is_meant: bool
    wording: str
    # No input excuses it, or else none that is valid.
    is_always_a_bug: bool
    is_a_bug: bool


@dataclass
class Seen:
    """What one run showed."""

    # Why no test can come of it, completing "it …".
    obstacle: str = ""
    error: Error | None = None
    # The dotted name of the project's function by which it went outside, if its caller takes nothing from it.
    way_out: str = ""
    # The setting that names the folder in which it was about to write, and whether it had come to its action.
    folder_setting: str = ""
    has_acted: bool = False
    # Steps from line to line: in the target, where 0 is outside a function, and as hashes in all of the project.
    arcs: set[tuple[int, int]] = field(default_factory=set)
    way: set[int] = field(default_factory=set)
    entered: set[tuple[str, str]] = field(default_factory=set)
    checks: list[Check] = field(default_factory=list)
    used_database: bool = False
    wrote: bool = False
    changed_own_row: bool = False
    sent_mail: bool = False
    # A test would not wait for what another thread sends.
    sent_by_thread: bool = False
    # The models that it read, and those whose rows are in its result.
    read: list[str] = field(default_factory=list)
    updated: list[str] = field(default_factory=list)
    links: list[Link] = field(default_factory=list)
    shown: list[str] = field(default_factory=list)
    # Its result lacks a row of the test's, and holds another of that kind.
    leaves_out: bool = False
    # Whatever else the plan wants to know.
    result: Any = None

    @property
    def change(self) -> str:
        """What its checks show to have become of rows, for a test's name."""
        claims = list(dict.fromkeys(it.claim for it in self.checks if it.claim))
        claims.sort(key=lambda it: not it.startswith("removes "))
        stored = [it[len("stores new ") :] for it in claims if it.startswith("stores new ")]
        if len(stored) == len(claims) > 1:
            return f"stores {', '.join(stored[:-1][:2])} and {stored[-1]}"
        if len(claims) < 2:
            return "".join(claims)
        verb, _, rest = claims[1].partition(" ")
        return f"{claims[0]} and {rest if claims[0].startswith(verb) else claims[1]}"


def kind_by_class(kind: type, more: dict[str, str], otherwise: str = "other") -> str:
    """A field's kind. Libraries of forms and schemas mostly name their classes alike, and each has some `more`."""
    names = (it.__name__.replace("Field", "") for it in kind.__mro__)
    return next(filter(None, map({**FIELD_CLASSES, **more}.get, names)), otherwise)


def literal(value: Any) -> str:
    if isinstance(value, str) and ('"' not in value or "'" in value):
        return json.dumps(value, ensure_ascii=not value.isprintable())
    return repr(value)


def snake(name: str) -> str:
    spaced = re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", name)
    return re.sub(r"[^a-z0-9]+", "_", spaced.lower()).strip("_")


def words(name: str) -> str:
    return snake(name).replace("_", " ")


def plural(name: str) -> str:
    noun = re.sub("child$", "children", re.sub("(?<![aeiou])y$", "ies", words(name)))
    return noun if noun.endswith(("s", "children")) else f"{noun}s"


def noun(it: Row | Link) -> str:
    return words(it.model if isinstance(it, Row) else re.sub("s$", "", it.name))


def brief(message: str) -> str:
    """The first sentence of a message, if it is short enough to stand whole in a name."""
    sentence = words(re.split(r"[.!?:]( |$)", message.strip())[0].replace("'", ""))
    return sentence if len(sentence.split()) <= MOST_WORDS and not re.search(r"\d", sentence) else ""


def under(case: str) -> str:
    """A case as the end of a name."""
    for pattern, phrase in (
        ("given (.*)", r"with \1"),
        ("no (.*)", r"without \1"),
        ("((?:existing|one|two) .*)", r"with \1"),
        ("(.* is .*)", r"when \1"),
        ("(past|future) (.*)", r"when \2 is in the \1"),
        ("(.*) (on|off|true|false)", r"when \1 is \2"),
    ):
        found = re.fullmatch(pattern, case)
        if found:
            return found.expand(phrase)
    return case and f"for {case}"


def mentions(text: str, name: str) -> bool:
    return re.search(rf"\b{re.escape(name)}\b", text) is not None


def source_of_call(callee: str, *arguments: str) -> str:
    return f"{callee}({', '.join(filter(None, arguments))})"
