"""Runs tw-loop on HumanEvalPack's buggy or correct functions, and scores it by the hidden tests.

    humanevalpack.py DATA --out DIR [--language L] [--mode M] [-- FLAGS FOR TW-LOOP]

Modes: `buggy` and `correct` run sessions. `one-prompt` is the peer: one request with the body and
its docs, and no gate. `controls` checks the scoring with two scripted writers (Python only).
A problem whose result is in DIR already is not run again.
"""

from __future__ import annotations

import argparse
import json
import re
import shutil
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from endpoints import scripted
from harness import Json, commit, committed_test_files, git, own_and_passed_flags, tw_loop
from humanevalpack_projects import LANGUAGES

BOXES = ["misguided", "effective", "both_pass", "both_fail"]
CONTROL_PROBLEMS = 5


class Bench:
    def __init__(self, options: argparse.Namespace, flags: list[str]) -> None:
        self.options, self.flags = options, flags
        self.starting = threading.Lock()
        self.language = LANGUAGES[options.language]
        self.out = options.out.resolve() / f"{options.language}-{options.mode}"

    def run(self, problem: Json) -> Json:
        root = self.out / problem["task_id"].split("/")[1]
        stored = root.with_suffix(".json")
        if not stored.exists():
            with self.starting:
                time.sleep(self.options.stagger)
            shutil.rmtree(root, ignore_errors=True)
            modes = {"one-prompt": self.one_prompt, "controls": self.controls}
            result = modes.get(self.options.mode, self.session)(problem, root)
            print(problem["task_id"], {key: value for key, value in result.items() if key != "run"}, file=sys.stderr)
            if "error" in result:
                return result
            stored.write_text(json.dumps(result, indent=1))
        return dict(json.loads(stored.read_text()))

    def version(self, problem: Json, root: Path, solution: str) -> str:
        source = self.language.text(problem, solution)
        return commit(root, {**self.language.manifests, self.language.source_path: source})

    def session(self, problem: Json, root: Path) -> Json:
        is_buggy = self.options.mode == "buggy"
        base = self.version(problem, root, "buggy" if is_buggy else "canonical")
        run = tw_loop(self.options.binary, root, self.language.source_path, *self.flags)
        if run["exit"] != 0:
            return {"error": run.get("error") or run["stop"]}
        outcomes = [iteration["outcome"] for iteration in run["iterations"]]
        kinds = [finding["kind"] for finding in run["findings"]]
        patched = "fixed" in outcomes
        source = git(root, "show", f"{run['branch'] or base}:{self.language.source_path}") + "\n"
        holds = patched and self.language.passes_hidden(problem, source)
        result = {
            "reported": patched or "bug" in kinds,
            "question": "question" in kinds,
            "patched": patched,
            "patched_and_hidden_tests_pass": holds,
            "patched_and_hidden_tests_fail": patched and not holds,
            "with_a_test": bool(run["branch"]),
            "tests": outcomes.count("kept") + outcomes.count("fixed"),
            "tokens": run["usage"]["prompt_tokens"] + run["usage"]["completion_tokens"],
            "run": run,
        }
        if is_buggy and run["branch"]:
            result |= self.audit_branch(problem, root, base, run)
        return result

    def audit_branch(self, problem: Json, root: Path, buggy: str, run: Json) -> Json:
        """Counts the committed tests that pass on the bug and fail on the data set's own fix."""
        fixed = self.version(problem, root, "canonical")
        git(root, "checkout", "--quiet", run["branch"])
        misguided: set[str] = set()
        for path in committed_test_files(run):
            boxes = tw_loop(self.options.binary, root, "audit", "--buggy", buggy, "--fixed", fixed, "--tests", path)
            if "error" in boxes:
                return boxes
            misguided |= {test.split("[")[0] for test in boxes["misguided"]}
        return {"misguided": len(misguided)}

    def one_prompt(self, problem: Json, root: Path, flags: list[str] | None = None) -> Json:
        buggy, fixed = (self.version(problem, root, solution) for solution in ["buggy", "canonical"])
        arguments = ["audit", "--buggy", buggy, "--fixed", fixed, "--show", "both", *(flags or self.flags)]
        run = tw_loop(self.options.binary, root, *arguments)
        if "error" in run:
            return run
        counts = {box: len({test.split("[")[0] for test in run[box]}) for box in BOXES}
        tests = len({test.split("[")[0] for box in BOXES for test in run[box]})
        return {**counts, "tests": tests, "caught": bool(run["effective"]), "run": run}

    def controls(self, problem: Json, root: Path) -> Json:
        """A writer that asserts nothing must keep nothing, and one that copies the bug's output must be misguided."""
        name, buggy = problem["entry_point"], self.language.text(problem, "buggy")
        calls = [f"{name}({found})" for found in re.findall(rf"assert {name}\((.*)\) ==", problem["test"])]
        script = buggy + "".join(f"print(repr({call}))\n" for call in calls)
        ran = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=60, check=False)

        def reply(bodies: list[str]) -> str:
            tests = "".join(f"def test_{name}_{number}():\n    {body}\n" for number, body in enumerate(bodies))
            return f"```\nfrom solution import {name}\n{tests}```"

        copied = [f"assert {call} == {value}" for call, value in zip(calls, ran.stdout.splitlines(), strict=False)]
        with scripted(lambda _: reply(copied or calls or ["pass"])) as flags:
            audited = self.one_prompt(problem, root / "copies", flags)
        # With no docs, the built-in examples add no tests of their own.
        commit(root / "nothing", {"solution.py": problem["declaration"] + problem["canonical_solution"]})
        with scripted(lambda _: reply(calls)) as flags:
            run = tw_loop(self.options.binary, root / "nothing", *flags)
        kept = sum(iteration["commit"] is not None for iteration in run["iterations"])
        return {"kept_without_assertions": kept, "misguided_copies": audited["misguided"]}


def main() -> None:
    ours, flags = own_and_passed_flags()
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder with python.jsonl and the others")
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--binary", default="tw-loop")
    parser.add_argument("--language", choices=LANGUAGES, default="python")
    parser.add_argument("--mode", choices=["buggy", "correct", "one-prompt", "controls"], default="buggy")
    parser.add_argument("--every", type=int, default=1, help="take every Nth problem")
    parser.add_argument("--limit", type=int)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument(
        "--stagger", type=float, default=0, help="seconds between starts, for many jobs on a slow model"
    )
    options = parser.parse_args(ours)

    lines = (options.data / f"{options.language}.jsonl").read_text().splitlines()
    limit = options.limit or (CONTROL_PROBLEMS if options.mode == "controls" else None)
    problems = [json.loads(line) for line in lines][:: options.every][:limit]
    with ThreadPoolExecutor(options.jobs) as pool:
        results = list(pool.map(Bench(options, flags).run, problems))
    totals = {"problems": len(results), "errors": sum("error" in result for result in results)}
    for result in results:
        for key, value in result.items():
            if isinstance(value, int):
                totals[key] = totals.get(key, 0) + value
    print(json.dumps(totals, indent=1))
    controls_fail = options.mode == "controls" and (totals["kept_without_assertions"] or not totals["misguided_copies"])
    sys.exit(1 if totals["errors"] or controls_fail else 0)


if __name__ == "__main__":
    main()
