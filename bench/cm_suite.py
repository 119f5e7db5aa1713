"""Runs the built-in writer, from no tests, on a seeded draw of the modules of CoverUp's CM suite.

    PYTHON cm_suite.py TEST_APPS --out DIR --projects NAME...

TEST_APPS is `replication/test-apps` of plasma-umass/codamosa. PYTHON is an environment with pytest, coverage
and what those projects import. Coverage is coverage.py's, of lines and branches; a module with no test has none.
A result that is in DIR already is not measured again, and each session's branch stays checked out there.
"""

from __future__ import annotations

import argparse
import csv
import json
import os
import random
import shutil
import statistics
import sys
from functools import partial
from pathlib import Path

from harness import (
    Json,
    commit,
    committed_test_files,
    copy_without_tests,
    cpu_seconds,
    git,
    kept,
    own_and_passed_flags,
    tw_loop,
)
from mutation import Suite

COLUMNS = ["coverage", "tests", "red", "findings", "cpu_seconds"]


def draw(options: argparse.Namespace) -> list[tuple[Path, str]]:
    """Each module, after the folder that it is imported from."""
    listed = csv.reader((options.apps / "cm_modules.csv").read_text().splitlines())
    modules = [(Path(folder).relative_to("test-apps"), module) for folder, module in sorted(listed)]
    modules = [it for it in modules if it[0].parts[0] in options.projects]
    random.Random(options.seed).shuffle(modules)
    return modules[options.skip :][: options.count]


def measure(options: argparse.Namespace, folder: Path, module: str, flags: list[str]) -> Json:
    root, project = options.out.resolve() / module, folder.parts[0]
    row = {"test_dir": "tests", "source_dir": str(folder.relative_to(project) / module.partition(".")[0])}
    copy_without_tests(options.apps / project, row, root)
    for tests in list(root.rglob("test")):
        shutil.rmtree(tests, ignore_errors=True)
    # Their own settings name plug-ins that only their tests needed, and leave some of these modules out.
    (root / "conftest.py").unlink(missing_ok=True)
    commit(root, {"pytest.ini": "[pytest]\n", ".coveragerc": "[run]\n"})
    suite = Suite.of(root, row, module)
    before = cpu_seconds()
    limits = ["--writer", "builtin", "--min-gain", "0", "--max-iterations", "0", "--jobs", "1"]
    run = tw_loop(options.binary, root, suite.target, *limits, *flags, log=Path(f"{root}.log"))
    result = dict.fromkeys(COLUMNS, 0.0) | {"cpu_seconds": cpu_seconds() - before}
    Path(f"{root}.session").write_text(json.dumps(run, indent=1))
    if run["exit"] != 0:
        raise RuntimeError(f"tw-loop failed in {root}: {run.get('error') or run['stop']}")
    result["findings"] = len(run["findings"])
    suite.files = committed_test_files(run)
    if suite.files:
        git(root, "checkout", "--quiet", run["branch"])
        tests = sum((root / file).read_text().count("def test_") for file in suite.files)
        result |= {"coverage": suite.coverage(), "tests": tests, "red": len(suite.red(hash_seed=1))}
    return result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("apps", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--projects", nargs="+", required=True, help="the folders of TEST_APPS to draw from")
    parser.add_argument("--binary", default="tw-loop")
    parser.add_argument("--seed", type=int, default=18)
    parser.add_argument("--count", type=int, default=10)
    parser.add_argument("--skip", type=int, default=0, help="pass over the first of the draw, to work on others")
    own, flags = own_and_passed_flags()
    options = parser.parse_args(own)
    os.environ["VIRTUAL_ENV"] = sys.prefix
    options.out.mkdir(parents=True, exist_ok=True)

    results = []
    print("module", *COLUMNS, sep="\t")
    for folder, module in draw(options):
        results.append(kept(options.out / f"{module}.json", partial(measure, options, folder, module, flags)))
        print(module, *(round(results[-1][it], 1) for it in COLUMNS), sep="\t", flush=True)
    print("mean", *(round(statistics.mean(it[column] for it in results), 1) for column in COLUMNS), sep="\t")


if __name__ == "__main__":
    main()
