"""Keeps sitecustomize.py in the Pythons that a test starts with an environment of its own making."""

from __future__ import annotations

import functools
import os
import subprocess
import sys
from typing import Any

DRIVERS = os.path.dirname(__file__)


def is_python(arguments: Any) -> bool:
    """Whether a command starts Python, or a script of the project's virtual environment."""
    first = arguments[0] if isinstance(arguments, (list, tuple)) and arguments else arguments
    if not isinstance(first, (str, bytes, os.PathLike)):
        return False
    folder, name = os.path.split(os.fsdecode(first).partition(" -")[0])
    is_installed = sys.prefix != sys.base_prefix and folder == os.path.dirname(sys.executable)
    return is_installed or name.startswith("python")


def follow() -> None:
    ours = {name: value for name, value in os.environ.items() if name.startswith("TW_LOOP_")}
    popen: Any = subprocess.Popen
    start = popen.__init__

    @functools.wraps(start)
    def start_in_tree(self: Any, *given: Any, **named: Any) -> None:
        variables = os.environ if named.get("env") is None else named["env"]
        path = os.fsdecode(variables.get("PYTHONPATH", ""))
        is_lost = DRIVERS not in path.split(os.pathsep) or "TW_LOOP_TREE" not in variables
        # Any other program gets exactly the environment that the test gave it.
        if is_lost and (path or is_python(given[0] if given else named.get("args"))):
            named["env"] = {**ours, **variables, "PYTHONPATH": os.pathsep.join(filter(None, [DRIVERS, path]))}
        start(self, *given, **named)

    popen.__init__ = start_in_tree
