"""Looks into compiled code."""

from __future__ import annotations

from types import CodeType
from typing import Iterator


def codes_in(code: CodeType) -> Iterator[CodeType]:
    """Those of the functions and classes that it defines, at any depth."""
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield constant
            yield from codes_in(constant)
