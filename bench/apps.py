"""Runs tw-loop and mini-swe-agent on modules of four applications, with one model, and scores them alike.

    PYTHON apps.py generate score PROJECTS --out DIR --base-url URL --agent MINI --stryker FOLDER --postgres FOLDER

PYTHON has cosmic-ray and universalmutator, and `bwrap`, `node`, `go` and `createdb` are on PATH. PROJECTS holds a
checkout of each project in apps_projects.py, with its `node_modules`, or its `.venv` with pytest and coverage.
Flags after `--` go to tw-loop.

Each module and tool has a folder in DIR, and a step whose result is there is not done again. `own` is the project's
suite as it stands. Coverage is the whole suite's. A mutant is caught if the project's suite catches it, or a test
file that the tool wrote or changed. A tool's changes to the source are left out, and counted.
"""

from __future__ import annotations

import argparse
import json
import os
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import mutation
from apps_mutants import from_stryker, from_universalmutator
from apps_projects import APPS, App, Copy, Places
from apps_suites import GoTest, Jest
from endpoints import Recorder, serving
from harness import Json, git, kept, own_and_passed_flags, tw_loop
from mini_agent import MiniAgent

TOOLS = ["tw-loop", "agent"]
COLUMNS = ["lines", "branches", "mutation", "mutants", "failing", "source_changed", "tokens", "requests", "seconds"]
#: Tests, and their helpers.
TEST_CODE = r"(^|/)(tests?/|tests\.py$|conftest\.py$)|_test\.go$"
#: As variables, so that a flag can override them. A fix would change the module under the mutants.
SETTINGS = {"TW_LOOP_MIN_GAIN": "0", "TW_LOOP_MAX_ITERATIONS": "0", "TW_LOOP_FIX": "never"}
TASK = """\
Write tests for `{target}`, as part of this project's test suite. Cover as many of its lines and branches as you \
can, and make the checks as strong as you can, so that a wrong change to that file would fail a test. The tests must \
pass. Change only tests, and leave the source as it is. The dependencies are installed, and there is no network.\
"""
DATABASE_NOTE = " A migrated database is running, and DATABASE_URL is set to it."


@dataclass
class Module:
    options: argparse.Namespace
    app: App
    #: From the folder where the suite runs.
    target: str

    @property
    def name(self) -> str:
        return f"{self.app.name}/{self.target}"

    @property
    def places(self) -> Places:
        return Places(self.options.projects, self.options.out, self.options.postgres)

    def folder(self, tool: str) -> Path:
        folder = self.places.out / self.name.replace("/", "-") / tool
        folder.mkdir(parents=True, exist_ok=True)
        return folder

    def generate(self, tool: str) -> None:
        kept(self.folder(tool) / "generated.json", lambda: self.write_tests(tool))

    def write_tests(self, tool: str) -> Json:
        folder = self.folder(tool)
        (folder / "score.json").unlink(missing_ok=True)
        recorder = Recorder(self.options.base_url, folder / "answers")
        with self.places.copy(self.app, folder / "work") as copy, serving(recorder) as url:
            base = git(copy.root, "rev-parse", "HEAD")
            started = time.monotonic()
            ending = (self.session if tool == "tw-loop" else self.agent)(copy, url, folder)
            seconds = time.monotonic() - started
        git(copy.root, "add", "--all")
        changed = git(copy.root, "diff", "--cached", "--name-only", "--no-renames", "--diff-filter=a", base)
        source = [it for it in changed.splitlines() if not re.search(f"{TEST_CODE}|{self.app.runner.test_file}", it)]
        all_but_source = [".", *(f":(exclude){file}" for file in source)]
        git(copy.root, "diff", "--cached", "--binary", f"--output={folder}/tests.patch", base, "--", *all_but_source)
        spent = {"seconds": seconds, "tokens": recorder.tokens, "requests": recorder.requests}
        return spent | {"passed_on": recorder.passed_on, "ending": ending, "source_changed": source}

    def session(self, copy: Copy, url: str, folder: Path) -> str:
        flags = [str(Path(self.app.folder, self.target)), "--model", self.options.model, "--base-url", url]
        flags += [f"--pass-env={name}" for name in copy.variables]
        flags += [f"--service={copy.database.socket}"] if copy.database else []
        variables = copy.variables | copy.toolchain | SETTINGS
        variables["TW_LOOP_REQUEST_TIMEOUT"] = str(self.options.reply_seconds)
        log = folder / "session.log"
        run = tw_loop(self.options.binary, copy.root, *flags, *self.options.passed, variables=variables, log=log)
        (folder / "session.json").write_text(json.dumps(run, indent=1))
        if run["exit"] != 0:
            raise RuntimeError(f"tw-loop exited with {run['exit']}; see {log}")
        if any(iteration["commit"] for iteration in run["iterations"]):
            git(copy.root, "checkout", "--quiet", run["branch"])
        return str(run["stop"]["reason"])

    def agent(self, copy: Copy, url: str, folder: Path) -> str:
        task = TASK.format(target=Path(self.app.folder, self.target)) + (DATABASE_NOTE if copy.database else "")
        agent = MiniAgent(self.options.agent, self.options.model, url, self.options.reply_seconds)
        return agent.work(task, copy.runner.confinement, folder)

    def score(self) -> None:
        own = kept(self.folder("own") / "score.json", lambda: self.measure("own", []))
        for tool in self.options.tools:
            if (self.folder(tool) / "generated.json").exists():
                kept(self.folder(tool) / "score.json", partial(self.measure, tool, own["caught"]))

    def sample(self, copy: Copy) -> list[str]:
        file, count, seed = copy.runner.folder / self.target, self.options.mutants, self.options.seed
        if self.app.runner is Jest:
            return from_stryker(file, self.options.stryker, count, seed)
        if self.app.runner is GoTest:
            return from_universalmutator(copy.runner, self.target, count, seed)
        return mutation.sample(file.read_text(), count, seed)

    def measure(self, tool: str, caught_before: list[int]) -> Json:
        folder = self.folder(tool)
        with self.places.copy(self.app, folder / "scoring") as copy:
            runner = copy.runner
            mutants = kept(folder.parent / "mutants.json", lambda: self.sample(copy))
            if tool != "own":
                git(copy.root, "apply", "--index", "--allow-empty", str(folder / "tests.patch"))
            suite = runner.tests_among(git(runner.folder, "ls-files", "--", ":!vendor").splitlines())
            changed = git(runner.folder, "diff", "--cached", "--name-only", "--relative").splitlines()
            files = [file for file in suite if tool == "own" or file in changed]
            coverage = runner.coverage(suite, self.target)
            left = {number: text for number, text in enumerate(mutants) if number not in caught_before}
            failing, caught = try_mutants(copy, self.target, files, left) if files else (set(), [])
        if tool == "own" and failing:
            raise RuntimeError(f"the project's own tests fail: {sorted(failing)}")
        result = {"failing": sorted(failing), "caught": sorted(caught_before + caught), "mutants": len(mutants)}
        return coverage | result

    def row(self, tool: str) -> Json:
        """The figures that are known so far."""
        row: Json = {}
        for file in (self.folder(tool) / name for name in ("generated.json", "score.json")):
            row |= json.loads(file.read_text()) if file.exists() else {}
        if "caught" in row:
            row["mutation"] = [len(row["caught"]), row["mutants"]]
            for share in ("lines", "branches", "mutation"):
                part, whole = row.pop(share)
                row |= {share: 100 * part / whole} if whole else {}
        return row | {names: len(row[names]) for names in ("failing", "source_changed") if names in row}


def try_mutants(copy: Copy, target: str, files: list[str], mutants: dict[int, str]) -> tuple[set[str], list[int]]:
    """The tests that fail with no mutant, and the mutants that make another test fail, or hang."""
    copy.forget_earlier_runs()
    started = time.monotonic()
    failing = copy.runner.failures(files)
    seconds = 60 + 5 * (time.monotonic() - started)

    def is_caught(text: str) -> bool:
        copy.forget_earlier_runs()
        (copy.runner.folder / target).write_text(text)
        try:
            return bool(copy.runner.failures(files, seconds, first_only=not failing) - failing)
        except subprocess.TimeoutExpired:
            return True

    original = (copy.runner.folder / target).read_text()
    caught = [number for number, text in mutants.items() if is_caught(text)]
    if is_caught(original):
        raise RuntimeError(f"the tests in {copy.root} are flaky, so they would seem to catch mutants")
    return failing, caught


def side_by_side(jobs: Mapping[str, Callable[[], None]], at_once: int) -> bool:
    """Whether all succeeded. One that fails stops no other."""

    def attempt(name: str) -> bool:
        try:
            jobs[name]()
        except Exception as error:
            print(f"FAILED {name}: {error!r} {getattr(error, 'stderr', None) or ''}", file=sys.stderr)
            return False
        print(f"done {name}", file=sys.stderr)
        return True

    with ThreadPoolExecutor(at_once) as pool:
        return all(list(pool.map(attempt, jobs)))


def print_table(modules: list[Module], tools: list[str]) -> None:
    def show(name: str, tool: str, row: Json) -> None:
        print(name, tool, *(round(row[it], 1) if it in row else "-" for it in COLUMNS), row.get("ending", ""), sep="\t")

    print("module", "tool", *COLUMNS, "ending", sep="\t")
    finished = []
    for module in modules:
        rows = {tool: module.row(tool) for tool in tools}
        for tool, row in rows.items():
            show(module.name, tool, row)
        finished += [rows] if all("caught" in row for row in rows.values()) else []
    for tool in tools:
        columns = {it: [rows[tool][it] for rows in finished if it in rows[tool]] for it in COLUMNS}
        show(f"mean of {len(finished)}", tool, {it: statistics.mean(known) for it, known in columns.items() if known})


def parse_options() -> argparse.Namespace:
    def absolute(path: str) -> Path:
        return Path(path).absolute()

    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("steps", nargs="+", choices=["generate", "score", "table"])
    parser.add_argument("projects", type=absolute)
    parser.add_argument("--out", type=absolute, required=True)
    parser.add_argument("--tools", nargs="*", choices=TOOLS, default=TOOLS)
    parser.add_argument("--only", nargs="+", default=[""], help="parts of the names of the modules to take")
    parser.add_argument("--jobs", type=int, default=1, help="how many to generate, or to score, at once")
    parser.add_argument("--binary", default="tw-loop")
    parser.add_argument("--agent", type=absolute, help="mini-swe-agent's `mini` command")
    parser.add_argument("--base-url")
    parser.add_argument("--model", default="relay")
    parser.add_argument("--reply-seconds", type=int, default=3600)
    parser.add_argument("--postgres", type=absolute, help="the socket's folder of a server with `app`, migrated")
    parser.add_argument("--stryker", type=absolute, help="a folder with @stryker-mutator/instrumenter installed")
    parser.add_argument("--mutants", type=int, default=30)
    parser.add_argument("--seed", type=int, default=0)
    own, passed = own_and_passed_flags()
    options = parser.parse_args(own, argparse.Namespace(passed=passed))
    if "generate" in options.steps and not (options.base_url and (options.agent or "agent" not in options.tools)):
        parser.error("generate needs --base-url, and --agent unless --tools leaves it out")
    if "score" in options.steps and not options.stryker:
        parser.error("score needs --stryker")
    return options


def main() -> None:
    options = parse_options()
    modules = [Module(options, app, target) for app in APPS for target in app.modules]
    modules = [module for module in modules if any(part in module.name for part in options.only)]
    if not modules:
        sys.exit("--only matches no module")
    succeeded = True
    if "generate" in options.steps:
        jobs = {f"{tool} on {it.name}": partial(it.generate, tool) for it in modules for tool in options.tools}
        succeeded &= side_by_side(jobs, options.jobs)
    if "score" in options.steps:
        # Scoring needs the processor, where generating waits for the model.
        at_once = min(options.jobs, os.cpu_count() or 1)
        succeeded &= side_by_side({f"scoring {it.name}": it.score for it in modules}, at_once)
    print_table(modules, ["own", *options.tools])
    sys.exit(0 if succeeded else 1)


if __name__ == "__main__":
    main()
