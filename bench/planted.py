"""Plants bugs in documented functions of real projects, and counts what one session makes of them.

    PYTHON planted.py CORPUS.tsv PROJECTS --out DIR [--only NAME] [-- FLAGS FOR TW-LOOP]

PYTHON has cosmic-ray, coverage and pytest. PROJECTS holds a checkout for each row, with a `.venv`
that runs its tests. A bug is a seeded mutant by cosmic-ray that the project's own tests catch. The
session gets the module with several such bugs, each in another function, and no tests.
"""

from __future__ import annotations

import argparse
import ast
import json
import os
import shutil
import sys
from collections import Counter
from pathlib import Path

from harness import (
    Json,
    commit,
    committed_test_files,
    copy_without_tests,
    git,
    own_and_passed_flags,
    passes,
    rows,
    tw_loop,
)
from mutation import MEMORY_KB, Suite, sample

CANDIDATES = 150


def documented(source: str) -> dict[str, slice]:
    """The lines of each public function or method that has a docstring."""
    tree = ast.parse(source)
    scopes = [("", tree.body), *((f"{it.name}.", it.body) for it in tree.body if isinstance(it, ast.ClassDef))]
    return {
        owner + node.name: slice(node.lineno - 1, node.end_lineno)
        for owner, body in scopes
        for node in body
        if isinstance(node, ast.FunctionDef) and ast.get_docstring(node) and not node.name.startswith("_")
    }


def transplant(source: str, donor: str, function: str) -> str:
    lines = source.splitlines(keepends=True)
    lines[documented(source)[function]] = donor.splitlines(keepends=True)[documented(donor)[function]]
    return "".join(lines)


class Judge:
    """The project's own tests, which the session never sees."""

    def __init__(self, project: Path, row: dict[str, str], root: Path) -> None:
        shutil.rmtree(root, ignore_errors=True)
        shutil.copytree(project, root, symlinks=True, ignore=shutil.ignore_patterns(".git", ".venv", "__pycache__"))
        self.suite = Suite.of(root, row, row["module_a"])
        own = root / row["test_dir"] / f"test_{self.suite.module.stem}.py"
        pytest = [str(project / ".venv/bin/python"), "-m", "pytest", "-x", "-c", "/dev/null", "--rootdir=."]
        tests = str(own) if own.exists() else row["test_dir"]
        self.command = ["env", f"PYTHONPATH={self.suite.import_root}", *pytest, tests]

    def accepts(self, source: str) -> bool:
        self.suite.module.write_text(source)
        return passes(self.command, self.suite.root, memory_kb=MEMORY_KB)


def plant(judge: Judge, original: str, count: int, seed: int) -> tuple[str, list[str]]:
    """The module with its bugs, and the functions that hold them."""
    buggy, functions = original, list[str]()
    for mutant in sample(original, CANDIDATES, seed):
        changed = [name for name in documented(original) if transplant(original, mutant, name) == mutant]
        if len(changed) == 1 and changed[0] not in functions and not judge.accepts(mutant):
            functions += changed
            buggy = transplant(buggy, mutant, changed[0])
        if len(functions) == count:
            break
    return buggy, functions


def measure(options: argparse.Namespace, flags: list[str], row: dict[str, str]) -> Json:
    project, root = options.projects.resolve() / row["name"], options.out.resolve() / row["name"]
    judge = Judge(project, row, root.with_suffix(".judge"))
    original = judge.suite.module.read_text()
    if not judge.accepts(original):
        raise RuntimeError(f"the tests of {row['name']} fail without any bug")
    buggy, planted = plant(judge, original, options.bugs, options.seed)
    copy_without_tests(project, row, root)
    suite = Suite.of(root, row, row["module_a"])
    commit(root, {suite.target: buggy})
    run = tw_loop(options.binary, root, suite.target, "--min-gain", "0", "--max-iterations", "0", *flags)
    if run["exit"] != 0:
        raise RuntimeError(f"tw-loop failed in {root}: {run.get('error') or run['stop']}")
    root.with_suffix(".session").write_text(json.dumps(run, indent=1))
    git(root, "checkout", "--quiet", run["branch"])
    final, suite.files = suite.module.read_text(), committed_test_files(run)
    patched = {name for name in documented(buggy) if transplant(buggy, final, name) != buggy}
    found = {kind: {it["function"] for it in run["findings"] if it["kind"] == kind} for kind in ("bug", "question")}
    reported = patched | found["bug"]
    suite.module.write_text(original)
    misguided = {test.split("[")[0] for test in suite.red(0)}
    suite.module.write_text(final)
    return {
        "planted": planted,
        "reported": [name for name in planted if name in reported],
        "fixed": [name for name in planted if name in patched and judge.accepts(transplant(original, final, name))],
        "only_questioned": [name for name in planted if name in found["question"] - reported],
        "reported_elsewhere": sorted(reported - set(planted)),
        "tests": [test for it in run["iterations"] if it["commit"] for test in it["tests"]],
        "misguided": sorted(misguided),
    }


def main() -> None:
    own, flags = own_and_passed_flags()
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("projects", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--binary", default="tw-loop")
    parser.add_argument("--only", nargs="+", help="the names of the projects to take")
    parser.add_argument("--bugs", type=int, default=5, help="in each module")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args(own)
    os.environ["VIRTUAL_ENV"] = sys.prefix

    totals: Counter[str] = Counter()
    for row in rows(options.corpus, options.only):
        result = measure(options, flags, row)
        totals.update({key: len(names) for key, names in result.items()})
        print(row["module_a"], json.dumps({**result, "tests": len(result["tests"])}), flush=True)
    print(json.dumps(totals, indent=1))


if __name__ == "__main__":
    main()
