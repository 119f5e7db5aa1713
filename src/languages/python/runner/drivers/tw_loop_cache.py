"""Results that are slow to compute, kept on disk by the content that they came from."""

from __future__ import annotations

import marshal
import os
import sys
from importlib.util import source_hash

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Callable

FOLDER = os.environ.get("TW_LOOP_PYTHON_CACHE", "")
# Bounds the cache: each subject, such as one file's bytecode, has this many places.
PLACES = 16
# Suites patch these.
_open, _replace, _getpid = open, os.replace, os.getpid


def _locate(subject: str, content: bytes) -> tuple[str, bytes]:
    name = f"{subject} {sys.version} {sys.flags.optimize}"
    digest = source_hash(content)
    place = f"{source_hash(os.fsencode(name)).hex()}-{digest[0] % PLACES}"
    return f"{FOLDER}/{place}", digest


def load(subject: str, content: bytes) -> Any:
    """What was stored for this very content, or None."""
    path, digest = _locate(subject, content)
    try:
        with _open(path, "rb") as file:
            return marshal.loads(file.read()) if file.read(8) == digest else None
    except (OSError, EOFError, ValueError, TypeError):
        return None


def store(subject: str, content: bytes, value: Any) -> None:
    path, digest = _locate(subject, content)
    draft = f"{path}.{_getpid()}"
    try:
        with _open(draft, "wb") as file:
            file.write(digest + marshal.dumps(value))
        _replace(draft, path)
    except OSError:
        pass  # A full disk costs only time here.


def remember(subject: str, content: bytes, compute: Callable[[], Any]) -> Any:
    value = load(subject, content)
    if value is None:
        value = compute()
        store(subject, content, value)
    return value
