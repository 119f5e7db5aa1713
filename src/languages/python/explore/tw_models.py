"""What the worker knows of Django's and SQLAlchemy's models: their fields, and that their database is out of bounds."""

from __future__ import annotations

import contextlib
import importlib
import os
import re
import sys
from collections.abc import Iterator
from typing import Any, NoReturn

DATABASE_EVENT = "tw.database"
DJANGO_TYPES = {
    "Char|Text|Slug|Email|URL": "str",
    "Integer": "int",
    "Boolean": "bool",
    "Float": "float",
    "Decimal": "Decimal",
    "DateTime": "datetime",
    "Date": "date",
    "Duration": "timedelta",
    "JSON": "dict",
}


def set_up_django() -> None:
    """Does what Django's runners do before a test, except that there is no database."""
    if not os.environ.get("DJANGO_SETTINGS_MODULE") and "django.conf" not in sys.modules:
        return
    with contextlib.suppress(Exception):  # If the module needs it, its import says what is wrong.
        if not importlib.import_module("django.apps").apps.ready:
            importlib.import_module("django").setup()
        wrapper = importlib.import_module("django.db.backends.base.base").BaseDatabaseWrapper
        wrapper.ensure_connection = wrapper.connect = wrapper.cursor = refuse
        importlib.import_module("django.test.utils").setup_test_environment()


def refuse(*_: object) -> NoReturn:
    sys.audit(DATABASE_EVENT)
    raise RuntimeError("the built-in writer opens no database")


def fields(kind: Any) -> Iterator[tuple[str, object, bool]]:
    """For a model: each field's name, its type or the notation of one, and whether it is required."""
    for field in getattr(getattr(kind, "_meta", None), "concrete_fields", ()):
        is_required = not (field.has_default() or field.null or field.blank or field.is_relation)
        plain = (it for words, it in DJANGO_TYPES.items() if re.search(words, field.get_internal_type()))
        choices = " | ".join(repr(it) for it, _ in field.flatchoices if type(it) in (str, int))
        hint = field.related_model or choices or next(plain, None)
        if hint and not field.auto_created:
            yield field.name, hint, is_required
    for name, column in getattr(getattr(kind, "__mapper__", None), "columns", {}).items():
        with contextlib.suppress(NotImplementedError):
            yield name, column.type.python_type, not (column.nullable or column.primary_key)
