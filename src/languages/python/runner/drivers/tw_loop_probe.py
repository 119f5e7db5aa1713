"""Describes this interpreter as JSON. It imports nothing of the project."""

import json
import sys
import sysconfig

TOOLS = ["pytest", "coverage", "pytest-django", "django"]


def main() -> None:
    tools = {}
    if sys.version_info[:2] >= (3, 8):
        from importlib import metadata

        for tool in TOOLS:
            for found in metadata.distributions(name=tool):
                tools[tool] = found.version
                break
    mapped = {}
    for name, module in list(sys.modules.items()):
        if name.startswith("__editable__"):
            mapped.update(getattr(module, "MAPPING", {}))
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
