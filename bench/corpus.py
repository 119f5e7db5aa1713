"""Runs a session with no flags on real Python projects, with their tests and without, and checks it from outside.

    corpus.py CORPUS.tsv PROJECTS --out DIR [--only NAME] [-- FLAGS FOR TW-LOOP]

PROJECTS holds a folder for each row of the table: a git repository with the project installed in
its `.venv`, beside pytest, on the Python that runs this script.
"""

from __future__ import annotations

import argparse
import csv
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

from harness import Json, commit, git, own_and_passed_flags, passes, tw_loop

NO_TESTS = 5


def copy_of(project: Path, root: Path, without: str | None = None) -> Path:
    """A copy that shares the project's environment, less the tests at `without`."""
    shutil.rmtree(root, ignore_errors=True)
    shutil.copytree(project, root, symlinks=True, ignore=shutil.ignore_patterns(".venv", "__pycache__"))
    (root / ".venv").symlink_to(project / ".venv")
    with (root / ".git/info/exclude").open("a") as ignored:
        ignored.write(".venv\n")
    if without:
        git(root, "rm", "-r", "--quiet", without)
        commit(root, {})
    return root


def measure(root: Path, source: str) -> tuple[int, Json]:
    """The exit code of the project's own pytest, and coverage.py's report of that run."""
    python, report = str(root / ".venv/bin/python"), root.parent / f"{root.name}-coverage.json"
    # Installed apart, so that the project's environment stays one that lacks it.
    tools = root.parent / "tools"
    if not tools.exists():
        subprocess.run([sys.executable, "-m", "pip", "install", "--quiet", "--target", tools, "coverage"], check=True)
    search_path = f"{(root / source).parent}{os.pathsep}{tools}"
    environment = {**os.environ, "PYTHONPATH": search_path, "COVERAGE_FILE": str(report.with_suffix(".data"))}

    def run(*arguments: str) -> subprocess.CompletedProcess[bytes]:
        return subprocess.run([python, "-m", *arguments], cwd=root, env=environment, capture_output=True, check=False)

    plugins = run("pytest", "--help").stdout
    quiet = [flag for flag in ["--no-cov", "--benchmark-disable"] if flag.encode() in plugins]
    suite = run("coverage", "run", "--branch", f"--source={source}", "-m", "pytest", *quiet)
    run("coverage", "json", "--fail-under=0", "-o", str(report))
    return suite.returncode, json.loads(report.read_text())


def check(row: dict[str, str], root: Path, binary: str, flags: list[str]) -> Json:
    def checkout() -> list[str]:
        return [git(root, "rev-parse", "HEAD"), git(root, "status", "--porcelain", "--ignored")]

    before = checkout()
    session = tw_loop(binary, root, *flags)
    (root.parent / f"{root.name}.json").write_text(json.dumps(session, indent=1))
    if session["exit"] != 0:
        return {"ok": False, "exit": session["exit"], "error": session.get("error")}
    unchanged = checkout() == before
    git(root, "checkout", "--quiet", session["branch"] or "HEAD")
    code, report = measure(root, row["source_dir"])
    totals, after = report["totals"], session["coverage"]["after"]
    theirs = {
        "lines": [totals["covered_lines"], totals["num_statements"]],
        "branches": [totals["covered_branches"], totals["num_branches"]],
    }
    green = code == 0 or (code == NO_TESTS and not session["branch"])
    if session["baseline"]["failing"]:
        # Doctests in the manual may have relied on the tests that were removed.
        environment = ["env", f"PYTHONPATH={(root / row['source_dir']).parent}"]
        green = passes([*environment, ".venv/bin/python", "-m", "pytest", row["test_dir"]], root, seconds=600)
    outcomes = [iteration["outcome"] for iteration in session["iterations"]]
    return {
        "ok": unchanged and green and theirs == after,
        "unchanged": unchanged,
        "green": green,
        "same_coverage": theirs == after or {"ours": after, "coverage.py": theirs},
        "before": percent(session["coverage"]["before"]),
        "after": percent(after),
        "kept": outcomes.count("kept"),
        "fixed": outcomes.count("fixed"),
        "findings": len(session["findings"]),
        "stop": session["stop"]["reason"],
        "seconds": round(session["usage"]["seconds"]),
    }


def percent(coverage: Json) -> float:
    hit, total = (lines + branches for lines, branches in zip(coverage["lines"], coverage["branches"], strict=True))
    return float(round(100 * hit / total, 1))


def main() -> None:
    own, flags = own_and_passed_flags()
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("table", type=Path)
    parser.add_argument("projects", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--binary", default="tw-loop")
    parser.add_argument("--only", action="append")
    options = parser.parse_args(own)

    results = []
    for row in csv.DictReader(options.table.read_text().splitlines(), delimiter="\t"):
        for label, without in [("with-tests", None), ("without-tests", row["test_dir"])]:
            name = f"{row['name']}-{label}"
            if not options.only or {row["name"], name} & set(options.only):
                root = copy_of(options.projects.resolve() / row["name"], options.out.resolve() / name, without)
                results.append(check(row, root, options.binary, flags))
                print(name, json.dumps(results[-1]), flush=True)
    sys.exit(0 if all(result["ok"] for result in results) else 1)


if __name__ == "__main__":
    main()
