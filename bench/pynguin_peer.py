"""Runs the built-in writer and Pynguin on one module of each project, from no tests, and scores both.

    PYTHON pynguin_peer.py CORPUS.tsv PROJECTS --out DIR

PYTHON is a Python 3.10 environment with pynguin, cosmic-ray, coverage and pytest, in which both
tools run. PROJECTS holds a git checkout for each row. The control is a test that only imports the
module. A result that is in DIR already is not measured again.
"""

from __future__ import annotations

import argparse
import csv
import json
import os
import re
import resource
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path

from harness import Json, commit, git, tw_loop, write
from mutation import Suite

CONFIGURATION = ["pyproject.toml", "setup.cfg", "tox.ini", "pytest.ini", ".pytest.ini"]
COLUMNS = ["seconds", "cpu_seconds", "tests", "coverage", "mutation", "red_in_reruns"]


def strip(project: Path, row: dict[str, str], root: Path) -> None:
    """Copies a project without its tests, and without the options that would run its doctests."""
    shutil.rmtree(root, ignore_errors=True)
    shutil.copytree(project, root, ignore=shutil.ignore_patterns(".git", ".venv", "__pycache__", row["test_dir"]))
    for path in (root / name for name in CONFIGURATION if (root / name).exists()):
        path.write_text(re.sub(r'"?--(doctest|cov|no-cov|benchmark)[^\s"]*"?,?', "", path.read_text()))
    commit(root, {})


def builtin(options: argparse.Namespace, root: Path, suite: Suite, _module: str) -> list[str]:
    target = str(suite.module.relative_to(root))
    run = tw_loop(options.binary, root, target, "--writer", "builtin", "--min-gain", "0", "--max-iterations", "0")
    if run["exit"] != 0:
        raise RuntimeError(f"tw-loop failed in {root}: {run.get('error')}")
    root.with_suffix(".session").write_text(json.dumps(run, indent=1))
    git(root, "checkout", "--quiet", run["branch"])
    return sorted(
        {test.split("::")[0] for iteration in run["iterations"] if iteration["commit"] for test in iteration["tests"]}
    )


def pynguin(options: argparse.Namespace, root: Path, suite: Suite, module: str) -> list[str]:
    """Pynguin runs whatever it finds, so it may write only to its own copy, and has no network."""
    sandbox = ["bwrap", "--ro-bind", "/", "/", "--dev", "/dev", "--tmpfs", "/tmp", "--bind", str(root), str(root)]
    settings = ["env", "PYNGUIN_DANGER_AWARE=1", "PYTHONHASHSEED=0", "PYTHONDONTWRITEBYTECODE=1"]
    flags = ["--project-path", suite.import_root, "--module-name", module, "--output-path", "generated", "--no-rich"]
    search = ["--maximum-search-time", "30", "--seed", "1", "--assertion-generation", options.assertions]
    command = [
        *sandbox,
        "--unshare-net",
        "--die-with-parent",
        *settings,
        sys.executable,
        "-m",
        "pynguin",
        *flags,
        *search,
    ]
    subprocess.run(command, cwd=root, check=True, capture_output=True, timeout=900)
    return [str(path.relative_to(root)) for path in (root / "generated").glob("test_*.py")]


def control(_options: argparse.Namespace, root: Path, _suite: Suite, module: str) -> list[str]:
    write(root, {"test_control.py": f"def test_import():\n    import {module}\n"})
    return ["test_control.py"]


TOOLS = {"builtin": builtin, "pynguin": pynguin, "control": control}


def cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(options: argparse.Namespace, row: dict[str, str], tool: str) -> Json:
    root = options.out.resolve() / f"{row['name']}-{tool}"
    stored = root.with_suffix(".json")
    if not stored.exists():
        strip(options.projects / row["name"], row, root)
        module, import_root = row["module_a"], str(Path(row["source_dir"]).parent)
        stem = root / import_root / module.replace(".", "/")
        suite = Suite(root, import_root, stem / "__init__.py" if stem.is_dir() else stem.with_suffix(".py"), [])
        started, cpu_before = time.monotonic(), cpu_seconds()
        suite.files = TOOLS[tool](options, root, suite, module)
        result: Json = {"seconds": time.monotonic() - started, "cpu_seconds": cpu_seconds() - cpu_before}
        result["load"] = os.getloadavg()[0]
        result["tests"] = sum((root / file).read_text().count("def test_") for file in suite.files)
        reruns = options.reruns if tool == "builtin" else 1
        stored.write_text(json.dumps(result | suite.score(options.mutants, reruns, options.seed), indent=1))
    measured: Json = json.loads(stored.read_text())
    return measured


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpus", type=Path, help="a table with name, source_dir, test_dir and module_a")
    parser.add_argument("projects", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--binary", default="tw-loop")
    parser.add_argument("--tools", nargs="+", choices=TOOLS, default=list(TOOLS))
    parser.add_argument("--only", nargs="+", help="the names of the projects to take")
    parser.add_argument("--assertions", choices=["SIMPLE", "MUTATION_ANALYSIS"], default="SIMPLE")
    parser.add_argument("--mutants", type=int, default=30)
    parser.add_argument("--reruns", type=int, default=20)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    os.environ["VIRTUAL_ENV"] = sys.prefix

    results: dict[str, list[Json]] = {tool: [] for tool in options.tools}
    print("module", "tool", *COLUMNS, sep="\t")
    for row in csv.DictReader(options.corpus.read_text().splitlines(), delimiter="\t"):
        for tool in options.tools if row["name"] in (options.only or [row["name"]]) else []:
            results[tool].append(measure(options, row, tool))
            print(row["module_a"], tool, *(round(results[tool][-1][it], 1) for it in COLUMNS), sep="\t", flush=True)
    for tool, rows in results.items():
        print("mean", tool, *(round(statistics.mean(row[it] for row in rows), 1) for it in COLUMNS), sep="\t")


if __name__ == "__main__":
    main()
