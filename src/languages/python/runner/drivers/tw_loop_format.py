"""Runs formatters that are written in Python, one for each line, so that each is imported only once."""

from __future__ import annotations

import io
import json
import os
import runpy
import sys


def filtered(folder: str, arguments: list[str], text: str) -> str | None:
    """What the script prints for this input; None if it fails."""
    printed = io.BytesIO()
    output = io.TextIOWrapper(printed, "utf-8", newline="")
    sys.stdin, sys.stdout = io.TextIOWrapper(io.BytesIO(text.encode()), "utf-8", newline=""), output
    sys.argv = arguments
    os.chdir(folder)
    try:
        runpy.run_path(arguments[0], run_name="__main__")
    except SystemExit as ending:
        if ending.code:
            return None
    output.flush()
    return printed.getvalue().decode()


def main() -> None:
    questions, answers = sys.stdin, sys.stdout
    # As for a script, a module of the project must not hide one of the formatter's.
    del sys.path[0]
    for line in questions:
        print(json.dumps(filtered(**json.loads(line))), file=answers, flush=True)


if __name__ == "__main__":
    main()
