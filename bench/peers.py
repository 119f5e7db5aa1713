"""Runs tw-loop and a peer on one module of each project, from no tests, and scores them alike.

    PYTHON peers.py CORPUS.tsv PROJECTS --out DIR --tools builtin pynguin control
    PYTHON peers.py CORPUS.tsv PROJECTS --out DIR --tools model coverup --base-url URL

PYTHON is an environment with the peer, cosmic-ray, coverage and pytest, in which both tools run.
A peer is confined by bubblewrap, so `bwrap` must be on PATH.
PROJECTS holds a checkout for each row. The control is a test that only imports the module. A result
that is in DIR already is not measured again. A model's answers are recorded in DIR/answers, so a
second measurement replays them; `passed_on` counts those that it did not.
Flags after `--` go to tw-loop.
"""

from __future__ import annotations

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from endpoints import Recorder, serving
from harness import (
    Json,
    commit,
    committed_test_files,
    copy_without_tests,
    cpu_seconds,
    git,
    own_and_passed_flags,
    rows,
    tw_loop,
    write,
)
from mutation import Suite

COLUMNS = ["seconds", "cpu_seconds", "tests", "coverage", "mutation", "red_in_reruns", "tokens", "passed_on"]


@dataclass
class Task:
    """One module in a fresh copy of its project. Each tool returns the test files that it wrote."""

    options: argparse.Namespace
    suite: Suite
    module: str
    base_url: str

    def session(self, *writer: str) -> list[str]:
        root = self.suite.root
        run = tw_loop(
            self.options.binary,
            root,
            self.suite.target,
            "--min-gain",
            "0",
            "--max-iterations",
            "0",
            *writer,
            *self.options.flags,
        )
        if run["exit"] != 0:
            raise RuntimeError(f"tw-loop failed in {root}: {run.get('error') or run['stop']}")
        root.with_suffix(".session").write_text(json.dumps(run, indent=1))
        git(root, "checkout", "--quiet", run["branch"])
        return committed_test_files(run)

    def builtin(self) -> list[str]:
        return self.session("--writer", "builtin")

    def model(self) -> list[str]:
        # A fix would change the module under the mutants.
        return self.session("--model", self.options.model, "--base-url", self.base_url, "--fix", "never")

    def peer(self, settings: list[str], arguments: list[str], network: bool) -> list[str]:
        """A peer runs whatever it writes, so it may write only to its own copy."""
        root = str(self.suite.root)
        (self.suite.root / "generated").mkdir()
        sandbox = ["bwrap", "--ro-bind", "/", "/", "--dev", "/dev", "--tmpfs", "/tmp", "--bind", root, root]
        sandbox += ["--die-with-parent", *([] if network else ["--unshare-net"])]
        environment = ["env", "PYTHONHASHSEED=0", f"PYTHONPATH={self.suite.import_root}", *settings]
        command = [*sandbox, *environment, sys.executable, "-m", *arguments]
        with self.suite.root.with_suffix(".log").open("w") as log:
            subprocess.run(command, cwd=root, check=True, stdout=log, stderr=log)
        return [str(path.relative_to(root)) for path in Path(root, "generated").glob("test_*.py")]

    def pynguin(self, assertions: str) -> list[str]:
        places = ["--project-path", self.suite.import_root, "--module-name", self.module, "--output-path", "generated"]
        search = ["--maximum-search-time", "30", "--maximum-mutation-time", "20", "--seed", "1"]
        arguments = ["pynguin", *places, *search, "--assertion-generation", assertions, "--no-rich"]
        return self.peer(["PYNGUIN_DANGER_AWARE=1"], arguments, network=False)

    def coverup(self) -> list[str]:
        settings = [f"OPENAI_API_BASE={self.base_url}", "OPENAI_API_KEY=unused", "LITELLM_LOCAL_MODEL_COST_MAP=True"]
        places = ["--package-dir", str(Path(self.suite.target).parent), "--tests-dir", "generated"]
        arguments = ["coverup", self.suite.target, *places, "--model", self.options.model]
        # Its default of 50 runs at once passes its own time limit on a small machine.
        arguments += ["--max-concurrency", str(os.cpu_count() or 1)]
        # Its own tools give warnings, which some projects make errors.
        arguments += ["--pytest-args=-W ignore"]
        return self.peer(settings, arguments, network=True)

    def control(self) -> list[str]:
        write(self.suite.root, {"test_control.py": f"def test_import():\n    import {self.module}\n"})
        return ["test_control.py"]


TOOLS: dict[str, Callable[[Task], list[str]]] = {
    "builtin": Task.builtin,
    "pynguin": partial(Task.pynguin, assertions="SIMPLE"),
    "pynguin-mutation": partial(Task.pynguin, assertions="MUTATION_ANALYSIS"),
    "model": Task.model,
    "coverup": Task.coverup,
    "control": Task.control,
}


def measure(options: argparse.Namespace, row: dict[str, str], tool: str) -> Json:
    root = options.out.resolve() / f"{row['name']}-{tool}"
    stored = root.with_suffix(".json")
    if not stored.exists():
        copy_without_tests(options.projects / row["name"], row, root)
        commit(root, {})
        module = row[options.module]
        suite = Suite.of(root, row, module)
        recorder = Recorder(options.base_url, root.parent / "answers")
        with serving(recorder) as url:
            started, spent = time.monotonic(), cpu_seconds()
            suite.files = TOOLS[tool](Task(options, suite, module, url))
            result: Json = {"seconds": time.monotonic() - started, "cpu_seconds": cpu_seconds() - spent}
        result |= {"load": os.getloadavg()[0], "tokens": recorder.tokens, "passed_on": recorder.passed_on}
        result["tests"] = count_tests(suite)
        reruns = options.reruns if tool in ("builtin", "model") else 1
        stored.write_text(json.dumps(result | suite.score(options.mutants, reruns, options.seed), indent=1))
    measured: Json = json.loads(stored.read_text())
    return measured


def measure_in_time(options: argparse.Namespace, row: dict[str, str], seconds: float) -> Json:
    """Scores the built-in writer's branch as it stood after `seconds`."""
    whole = options.out.resolve() / f"{row['name']}-builtin"
    root = whole.with_name(f"{whole.name}-in-time")
    shutil.rmtree(root, ignore_errors=True)
    shutil.copytree(whole, root)
    run = json.loads(whole.with_suffix(".session").read_text())
    # The base was committed just before the session began.
    deadline = int(git(root, "log", "-1", "--format=%ct", run["base"])) + int(seconds)
    git(root, "checkout", "--quiet", git(root, "rev-list", "-1", f"--before={deadline}", run["branch"]))
    suite = Suite.of(root, row, row[options.module])
    suite.files = [file for file in committed_test_files(run) if (root / file).exists()]
    result = dict.fromkeys(COLUMNS, 0.0) | {"seconds": seconds, "tests": count_tests(suite)}
    return result | suite.score(options.mutants, 1, options.seed) if suite.files else result


def count_tests(suite: Suite) -> int:
    return sum((suite.root / file).read_text().count("def test_") for file in suite.files)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpus", type=Path, help="a table with name, source_dir, test_dir and module_a")
    parser.add_argument("projects", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--binary", default="tw-loop")
    parser.add_argument("--tools", nargs="+", choices=TOOLS, required=True)
    parser.add_argument("--only", nargs="+", help="the names of the projects to take")
    parser.add_argument("--module", default="module_a", help="the table's column that names the module")
    parser.add_argument("--base-url", default="")
    parser.add_argument("--model", default="gpt-4.1", help="CoverUp takes only a name that it knows")
    parser.add_argument("--mutants", type=int, default=40)
    parser.add_argument("--reruns", type=int, default=20)
    parser.add_argument("--seed", type=int, default=0)
    own, flags = own_and_passed_flags()
    options = parser.parse_args(own, argparse.Namespace(flags=flags))
    os.environ["VIRTUAL_ENV"] = sys.prefix

    results: dict[str, list[Json]] = {}
    print("module", "tool", *COLUMNS, sep="\t")
    for row in rows(options.corpus, options.only):
        by_tool = {tool: measure(options, row, tool) for tool in options.tools}
        if {"builtin", "pynguin"} <= by_tool.keys():
            by_tool["builtin-in-time"] = measure_in_time(options, row, by_tool["pynguin"]["seconds"])
        for tool, result in by_tool.items():
            results.setdefault(tool, []).append(result)
            print(row[options.module], tool, *(round(result[it], 1) for it in COLUMNS), sep="\t", flush=True)
    for tool, measured in results.items():
        print("mean", tool, *(round(statistics.mean(it[column] for it in measured), 1) for column in COLUMNS), sep="\t")
    if any(result["mutation"] > 10 for result in results.get("control", [])):
        sys.exit("the control caught mutants that should need an assertion, so the scoring is wrong")


if __name__ == "__main__":
    main()
