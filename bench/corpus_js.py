"""Runs the built-in writer on one module of each JavaScript project, from no tests.

    corpus_js.py CORPUS-JS.tsv PROJECTS --out DIR

PROJECTS holds a checkout for each row, with its `node_modules`. The branch is checked with the
command in the row's notes. Coverage is of the module's lines and branches, by tw-loop's own count.
"""

from __future__ import annotations

import argparse
import json
import re
import shutil
import sys
from pathlib import Path

from corpus import percent
from harness import Json, commit, git, passes, rows, tw_loop

RERUNS = 3


def measure(options: argparse.Namespace, row: dict[str, str]) -> Json:
    name = row["name"].split("/")[-1]
    project, root = options.projects.resolve() / name, options.out.resolve() / name
    shutil.rmtree(root, ignore_errors=True)
    tests = ["*.spec.ts"] if row["test_dir"] == row["source_dir"] else [row["test_dir"]]
    shutil.copytree(project, root, ignore=shutil.ignore_patterns(".git", "node_modules", *tests))
    (root / "node_modules").symlink_to(project / "node_modules")
    commit(root, {".gitignore": "node_modules\n"})
    run = tw_loop(options.binary, root, row["module_a"], "--min-gain", "0", "--max-iterations", "0")
    if run["exit"] != 0:
        return {"ok": False, "error": run.get("error") or run["stop"]}
    git(root, "checkout", "--quiet", run["branch"] or "HEAD")
    command = ["npx", "--no", "--", *re.findall(r"run: ([^;]+)", row["notes"])[0].split()]
    return {
        "ok": not run["branch"] or all(passes(command, root) for _ in range(RERUNS)),
        "tests": sum(iteration["commit"] is not None for iteration in run["iterations"]),
        "coverage": percent(run["targets"][0]["after"]),
        "findings": len(run["findings"]),
        "deferred": [f"{it['function']}: {it['reason']}" for it in run["deferred"]],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("table", type=Path)
    parser.add_argument("projects", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--binary", default="tw-loop")
    options = parser.parse_args()

    results = []
    for row in rows(options.table):
        results.append(measure(options, row))
        print(row["name"], row["module_a"], json.dumps(results[-1]), flush=True)
    sys.exit(0 if all(result["ok"] for result in results) else 1)


if __name__ == "__main__":
    main()
