"""Describes this interpreter as JSON. It imports nothing of the project."""

from __future__ import annotations

import contextlib
import json
import os
import sys
import sysconfig

TOOLS = ["pytest", "coverage", "pytest-django", "django"]


def main() -> None:
    tools = {}
    with contextlib.suppress(ImportError):  # tw-loop then refuses the version.
        from importlib import metadata

        for tool in TOOLS:
            for found in metadata.distributions(name=tool):
                tools[tool] = found.version
                break
    mapped: dict[str, str] = {}
    for name, module in list(sys.modules.items()):
        if name.startswith("__editable__"):
            mapped.update(getattr(module, "MAPPING", {}))
    for links in (entry for entry in sys.path if "/__editable__." in entry):
        for name in os.listdir(links) if os.path.isdir(links) else []:
            marker = os.path.join(links, name, "__init__.py")
            if os.path.islink(marker):
                mapped[name] = os.path.dirname(os.path.realpath(marker))
    answer = {
        "executable": sys.executable,
        "version": sys.version_info[:3],
        "abi": sysconfig.get_config_var("SOABI") or sys.implementation.cache_tag,
        "path": sys.path[1:],
        "mapped": mapped,
        "tools": tools,
    }
    print("\n" + json.dumps(answer))


main()
