"""Values that mean something for a field: those of the project's own tests, or else by its name and kind.

Each field has three: for a first row, for a second one, and a new one for a request to send.
"""

from __future__ import annotations

import ast
import re
from collections import defaultdict
from typing import Any

from tw_project import tree_of
from tw_terms import Field, Row, Source, Unbuildable, words

NEW = 2
# Of dates alone: one that is still to come.
LATER = 3
ORDINALS = ("First", "Second", "New")
PASSWORDS = ("Correct-horse-7", "Battery-staple-8", "Brand-new-secret-9")
WRONG_PASSWORD = "Wrong-password-1"
EMAILS = ("ada@example.com", "grace@example.com", "alan@example.com")
URLS = ("https://example.com/first", "https://example.com/second", "https://example.com/new")
SEARCH = "^(q|query|search(_(by|for|term|text|query))?|term|keywords?)$"
TEXTS: list[tuple[str, tuple[str, str, str]]] = [
    ("password|passphrase", PASSWORDS),
    ("e_?mail", EMAILS),
    ("^(user_?name|user|login|nickname|handle)$", ("ada", "grace", "alan")),
    ("first_?name|given_name", ("Ada", "Grace", "Alan")),
    ("last_?name|surname|family_name", ("Lovelace", "Hopper", "Turing")),
    ("(full|display)_?name", ("Ada Lovelace", "Grace Hopper", "Alan Turing")),
    ("(^|_)(url|uri|link|website|homepage)$", URLS),
    ("^(next|next_page|redirect_to|return_to)$", ("/first", "/second", "/welcome")),
    (SEARCH, ("first", "first", "first")),
    ("file_?name", ("report.pdf", "summary.pdf", "notes.pdf")),
    ("json", ('{"count": 1}', '{"count": 2}', '{"count": 3}')),
    ("phone|mobile", ("+12025550101", "+12025550102", "+12025550103")),
    ("isbn", ("9780000000002", "9780000000019", "9780000000026")),
    ("colou?r", ("#336699", "#993366", "#669933")),
    ("currency", ("EUR", "USD", "GBP")),
    ("country", ("GB", "US", "FR")),
    ("(^|_)(lang|language|locale)$", ("en", "es", "fr")),
    ("city|location", ("London", "New York", "Paris")),
    ("time_?zone", ("UTC", "Europe/London", "Europe/Paris")),
    ("zip|post(al)?_?code", ("10001", "10002", "10003")),
]
PROSE = "(^|[_-])(name|title|label|subject|body|text|content|message|description|comment|note|summary|slug)s?$"
NUMBERS = [
    ("^page$", (2, 2, 2)),
    ("skip|offset|^limit$", (1, 1, 1)),
    ("year", (2022, 2023, 2024)),
    ("^age$", (36, 45, 41)),
]
NUMBERS += [("price|amount|total|cost|balance", (10, 20, 30)), ("size|width|height", (64, 128, 32))]
DAYS = ((2024, 3, 15), (2024, 4, 20), (2024, 5, 25), (2099, 1, 1))
UUIDS = tuple(f"00000000-0000-4000-8000-00000000000{it}" for it in (1, 2, 3))
MEANT_TO_FAIL = re.compile("invalid|wrong|bad|fake|incorrect|not|exist|unknown", re.IGNORECASE)


class Hints:
    """The texts that the project's tests give to each keyword or key."""

    def __init__(self, files: list[str]) -> None:
        self.texts: dict[tuple[str, str], list[str]] = defaultdict(list)
        for node in (it for file in files for it in ast.walk(tree_of(file))):
            if isinstance(node, ast.Call):
                root = node.func
                while isinstance(root, ast.Attribute):
                    root = root.value
                for keyword in node.keywords:
                    self.add(getattr(root, "id", ""), keyword.arg, keyword.value)
            elif isinstance(node, ast.Dict):
                for key, value in zip(node.keys, node.values):
                    self.add("", getattr(key, "value", None), value)
            elif isinstance(node, ast.arguments):
                for parameter, default in zip(reversed(node.args), reversed(node.defaults)):
                    self.add("", parameter.arg, default)

    def add(self, owner: str, name: Any, node: ast.expr) -> None:
        value = node.value if isinstance(node, ast.Constant) else None
        if isinstance(name, str) and isinstance(value, str) and len(value) > 2 and not MEANT_TO_FAIL.search(value):
            for texts in (self.texts[owner, name], self.texts["", name]):
                texts.extend([value] * (value not in texts))

    def of(self, owner: str, name: str) -> list[str]:
        return self.texts.get((owner, name), [])


def is_known(field: Field) -> bool:
    """Whether its name or kind says what it holds."""
    patterns = [PROSE, *(pattern for pattern, _ in (*TEXTS, *NUMBERS))]
    return field.kind not in ("text", "other") or any(re.search(it, field.name.lower()) for it in patterns)


def text(field: Field, index: int, owner: str) -> str:
    name = field.name.lower()
    known = next((values[index] for pattern, values in TEXTS if re.search(pattern, name)), None)
    noun = words(owner) if owner and name in ("name", "title", "slug", "body", "text") else words(name)
    value = known or f"{ORDINALS[index]} {noun}"
    if re.search("slug|code|key|handle|sku|(^|_)id$", name) and not known:
        value = value.lower().replace(" ", "-")
    if field.most is not None and len(value) > field.most:
        value = ORDINALS[index][: int(field.most)]
    while len(value) < (field.least or 0):
        value += " and more" if " " in value else "1"
    return value


def number(field: Field, index: int) -> int:
    value = next((values[index] for pattern, values in NUMBERS if re.search(pattern, field.name)), index + 1)
    enough = max(value, field.least or 0)
    return int(enough if field.most is None else min(enough, field.most))


def hour(field: Field) -> int:
    """An end comes after its start."""
    return 11 if re.search("(^|_)(end|ends|stop|finish|until)(_|$)", field.name) else 10


def stored(field: Field, index: int, owner: str) -> Any:
    """As code would pass it."""
    day = ", ".join(map(str, DAYS[index]))
    if field.kind in ("date", "datetime"):
        zone = "" if field.is_naive else ", tzinfo=timezone.utc"
        return Source(f"date({day})" if field.kind == "date" else f"datetime({day}, {hour(field)}, 30{zone})")
    sources = {
        "duration": f"timedelta(hours={index + 1}, minutes=30)",
        "time": f"time({10 + index}, 30)",
        "decimal": f'Decimal("{number(field, index)}.50")',
        "file": f'"{ORDINALS[index].lower()}.txt"',
        "uuid": f'UUID("{UUIDS[index]}")',
    }
    return Source(sources[field.kind]) if field.kind in sources and not field.choices else sent(field, index, owner)


def sent(field: Field, index: int, owner: str) -> Any:
    """As a request would carry it."""
    if field.choices:
        return field.choices[0]
    if field.kind == "object":
        return {it.name: sent(it, index, field.name) for it in field.parts if it.required}
    if field.kind == "list":
        return [sent(it, index, owner) for it in field.parts]
    if field.kind in ("row", "rows"):
        return Row(field.model, 0, "pk") if field.kind == "row" else [Row(field.model, 0, "pk")]
    if field.kind in ("date", "datetime"):
        return "{}-{:02}-{:02}".format(*DAYS[index]) + f"T{hour(field)}:30:00" * (field.kind == "datetime")
    values = {
        "text": text(field, index, owner),
        "email": EMAILS[index],
        "url": URLS[index],
        "uuid": UUIDS[index],
        "int": number(field, index),
        "float": number(field, index) + 0.5,
        "decimal": f"{number(field, index)}.50",
        "bool": not field.default,
        "duration": f"0{index + 1}:30:00",
        "time": f"{10 + index}:30",
    }
    if field.kind not in values:
        raise Unbuildable(f"`{field.name}`")
    return values[field.kind]


def missing(field: Field) -> Any:
    """A value that no row has."""
    if field.kind == "int":
        return 999999
    if field.kind == "uuid":
        return "00000000-0000-0000-0000-000000000000"
    if "mail" in field.name or field.kind == "email":
        return "nobody@example.com"
    return "not-a-token" if "token" in field.name else "nobody" if "user" in field.name else "unknown"


def state(field: Field, owner: str) -> str:
    """Of a row whose flag is not as it is by default, such as "inactive user"."""
    flag = words(re.sub("^(is|has)_", "", field.name))
    flag = {"active": "inactive"}.get(flag, f"not {flag}") if field.default else flag
    return flag if flag.endswith(words(owner)) else f"{flag} {words(owner)}"
