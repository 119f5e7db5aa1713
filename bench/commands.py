"""Times each command on a project, as a multiple of one plain run of its suite.

The project is cloned, and its `.venv` lent to the clone. Each command runs once, in this order.
"""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import tempfile
import time
from pathlib import Path

from verify_commits import git


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("project", type=Path)
    parser.add_argument("module", help="a source file of the project")
    parser.add_argument("--aim", default="coverage", help="of the session; `mutants` for a module that is all covered")
    parser.add_argument("--binary", default="tw-loop")
    args = parser.parse_args()
    venv = args.project.resolve() / ".venv"
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory() as cache:
        root = Path(folder)
        git(root, "clone", "--quiet", str(args.project.resolve()), ".")
        variables = {**os.environ, "VIRTUAL_ENV": str(venv), "TW_LOOP_CACHE_DIR": cache}

        def timed(*command: str) -> tuple[float, str]:
            began = time.monotonic()
            ran = subprocess.run(command, cwd=root, env=variables, check=True, capture_output=True, text=True)
            return time.monotonic() - began, ran.stdout

        suite, _ = timed(str(venv / "bin/python"), "-B", "-m", "pytest", "-p", "no:cacheprovider")
        print(f"| The suite | {suite:.1f} s | 1 |", flush=True)

        def row(title: str, *arguments: str) -> str:
            seconds, output = timed(args.binary, *arguments)
            print(f"| {title} | {seconds:.1f} s | {seconds / suite:.1f} |", flush=True)
            return output

        for command in ("doctor", "coverage", "rank"):
            row(f"`{command}`", command)
        row("`mutants`, one file", "mutants", args.module)
        row("`hunt`, one file", "hunt", args.module)
        options = ["--aim", args.aim, "--max-iterations", "3", "--json"]
        session = json.loads(row("A session of 3 iterations, one file", args.module, *options))
        commits = [it["commit"] for it in session["iterations"] if it["commit"]]
        if not commits:
            raise SystemExit(
                f"the session committed nothing: name a module with something left to test, not {args.module}"
            )
        row("`report`", "report")
        row(f"`verify`, its commits ({len(commits)})", "verify", f"HEAD..{session['branch']}")
        row("`drop`, its first commit", "drop", commits[0])


if __name__ == "__main__":
    main()
