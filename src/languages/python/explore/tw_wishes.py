"""Says what a test could set up so that a probe which was stopped at a file may go on."""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import Any

from tw_fixtures import WORKING_FOLDER, Variables, paths_among, quoted

CONTENTS = {
    ".json": '{"name": "Ada"}',
    ".csv": "name,age\nAda,36\n",
    ".toml": 'name = "Ada"\n',
    **dict.fromkeys((".ini", ".cfg"), "[main]\nname = Ada\n"),
    **dict.fromkeys((".yaml", ".yml"), "name: Ada\n"),
}


def folders(name: str) -> list[str]:
    """In the search's notation: an empty folder, and one that holds the file `name`."""
    content = CONTENTS.get(os.path.splitext(name)[1], "hello\n")
    holding = f"a_folder(file_name={quoted(name)}, content={content!r})"
    return ["a_folder()", holding] if name and os.sep not in name else ["a_folder()"]


def for_files(candidates: Iterable[Any], variables: Variables, source: str) -> dict[str, Any]:
    """For a path under a variable of the environment, or a relative one that the module's `source` names."""
    for path in map(os.fsdecode, paths_among(candidates)):
        for name, value in variables.given.items():
            if value and (path + os.sep).startswith(os.path.join(value, "")):
                inside = path[len(value) :].lstrip(os.sep)
                return {"wants": name, "offers": [f"str({it})" for it in folders(inside)]}
        is_named = any(f"{quote}{path}{quote}" in source for quote in "'\"")
        if path and is_named and not os.path.isabs(path) and not variables.working_folder:
            return in_working_folder(path)
    return {}


def in_working_folder(name: str = "") -> dict[str, Any]:
    return {"wants": WORKING_FOLDER, "offers": folders(name.lstrip(os.curdir + os.sep) and os.path.normpath(name))}
