"""Spares each run what is slow and makes no difference to its outcome."""

from __future__ import annotations

import functools
import gc
import hashlib
import sys
import tempfile
from collections.abc import Callable
from typing import Any

from tw_values import PASSWORDS, WRONG_PASSWORD

OWN = {it.encode() for it in (*PASSWORDS, WRONG_PASSWORD)}
PBKDF2, SCRYPT = hashlib.pbkdf2_hmac, hashlib.scrypt


def pbkdf2(hash_name: str, password: Any, salt: Any, iterations: int, dklen: int | None = None) -> bytes:
    """The project may hold a real hash of any password but the explorer's own."""
    return PBKDF2(hash_name, password, salt, 1 if bytes(password) in OWN else iterations, dklen)


def scrypt(password: Any, **options: Any) -> bytes:
    return SCRYPT(password, **{**options, "n": 2} if bytes(password) in OWN else options)


def cheaply(hash_it: Callable[[bytes, bytes], bytes]) -> Callable[[bytes, bytes], bytes]:
    """bcrypt's cost is the two digits of `$2b$12$`."""

    def hashed(password: bytes, salt: bytes) -> bytes:
        if password not in OWN:
            return hash_it(password, salt)
        return salt[:6] + hash_it(password, salt[:4] + b"04" + salt[6:])[6:]

    return hashed


@functools.lru_cache(maxsize=None)
def templates_folder() -> str:
    return tempfile.mkdtemp()


def sharing_templates(start: Callable[..., None]) -> Callable[..., None]:
    @functools.wraps(start)
    def started(environment: Any, *arguments: Any, **options: Any) -> None:
        start(environment, *arguments, **options)
        cache = sys.modules["jinja2"].FileSystemBytecodeCache(templates_folder())
        environment.bytecode_cache = environment.bytecode_cache or cache

    return started


def before_fork() -> None:
    templates_folder()
    # A collection in the fork would touch, and so copy, every page.
    gc.freeze()


def in_fork() -> None:
    vars(hashlib).update(pbkdf2_hmac=pbkdf2, scrypt=scrypt)
    if "bcrypt" in sys.modules:
        hashed = cheaply(sys.modules["bcrypt"].hashpw)
        vars(sys.modules["bcrypt"]).update(hashpw=hashed, checkpw=lambda password, it: hashed(password, it) == it)
    # Each run would compile the same templates.
    if "flask" in sys.modules:
        kind = sys.modules["flask"].templating.Environment
        kind.__init__ = sharing_templates(kind.__init__)
