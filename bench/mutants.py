"""`tw-loop mutants` beside mutmut 3 or StrykerJS: speed, verdicts against plain runs, and a second run.

Each project is FOLDER:SOURCE, where SOURCE is the files or folders to mutate, with commas between.
A Python project has pytest and mutmut in its .venv. A JavaScript one runs by mocha or node:test.
"""

from __future__ import annotations

import argparse
import contextlib
import json
import os
import random
import shutil
import signal
import statistics
import subprocess
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from harness import Json, commit, git, passes

PLAIN_RUN_SECONDS = 20
MEMORY_KB = 2_000_000
INSTALLED = [".venv", "node_modules"]


@dataclass
class Timed:
    output: str
    clock: float
    processor: float


def processor_seconds(pid: int) -> float:
    """Of a process, of those below it, and of the children that they have waited for."""
    with contextlib.suppress(OSError):
        ticks = sum(map(int, Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:15]))
        children = " ".join(it.read_text() for it in Path(f"/proc/{pid}/task").glob("*/children"))
        return ticks / os.sysconf("SC_CLK_TCK") + sum(processor_seconds(int(it)) for it in children.split())
    return 0


def timed(command: Sequence[str], root: Path) -> Timed:
    """Processor time is sampled, since a process that ends with its sandbox is on nobody's account."""
    started, last, total = time.monotonic(), 0.0, 0.0
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        child = subprocess.Popen(command, cwd=root, stdout=output, stderr=errors)
        while child.poll() is None:
            time.sleep(0.05)
            # A walk during which a child is reaped misses it or counts it twice.
            now = statistics.median(processor_seconds(child.pid) for _ in range(3))
            last, total = now, total + max(now - last, 0)
        output.seek(0)
        errors.seek(0)
        if child.returncode != 0:
            raise RuntimeError(f"{command[0]} failed in {root}:\n{output.read()[-2000:]}\n{errors.read()[-2000:]}")
        return Timed(output.read(), time.monotonic() - started, total)


@dataclass
class Project:
    root: Path
    sources: list[str]

    @classmethod
    def copy(cls, named: str, scratch: Path) -> Project:
        folder, sources = named.split(":")
        original = Path(folder).resolve()
        root = scratch / original.name
        shutil.copytree(original, root, ignore=shutil.ignore_patterns(".git", "__pycache__", *INSTALLED))
        commit(root, {".gitignore": "\n".join([*INSTALLED, "__pycache__"])})
        for name in INSTALLED:
            if (original / name).exists():
                (root / name).symlink_to(original / name)
        return cls(root, sources.split(","))

    @property
    def is_python(self) -> bool:
        return (self.root / ".venv").exists()

    @property
    def uses_mocha(self) -> bool:
        return (self.root / "node_modules/mocha").exists()

    def suite_passes(self) -> bool:
        if self.is_python:
            pytest = ["env", "PYTHONPATH=src:.", ".venv/bin/python", "-m", "pytest", "-x", "-p", "no:cacheprovider"]
            return passes(pytest, self.root, PLAIN_RUN_SECONDS, MEMORY_KB)
        return passes(["npm", "test"] if self.uses_mocha else ["node", "--test"], self.root, PLAIN_RUN_SECONDS)

    def reset(self) -> None:
        git(self.root, "checkout", ".")
        git(self.root, "clean", "-fdq")


def mutmut(project: Project, jobs: int) -> tuple[int, Timed]:
    with (project.root / "setup.cfg").open("a") as settings:
        settings.write("\n[mutmut]\nsource_paths=" + "\n  ".join(project.sources) + "\n")
    run = timed([".venv/bin/python", "-m", "mutmut", "run", f"--max-children={jobs}"], project.root)
    results = [json.loads(it.read_text())["exit_code_by_key"] for it in project.root.glob("mutants/**/*.meta")]
    return sum(code is not None for it in results for code in it.values()), run


def stryker(project: Project, jobs: int, installed: Path) -> tuple[int, Timed]:
    packages, runner = installed / "node_modules/@stryker-mutator", "mocha" if project.uses_mocha else "tap"
    settings: Json = {
        "mutate": [it if it.endswith(".js") else f"{it}/**/*.js" for it in project.sources],
        "testRunner": runner,
        "plugins": [str(packages / f"{runner}-runner/dist/src/index.js")],
        "coverageAnalysis": "perTest",
        "concurrency": jobs,
        "reporters": ["json"],
    }
    if project.uses_mocha:
        settings["mochaOptions"] = {"spec": ["{spec,test}/*.js"]}
    (project.root / "stryker.conf.json").write_text(json.dumps(settings))
    run = timed(["node", str(packages / "core/bin/stryker.js"), "run"], project.root)
    files = json.loads((project.root / "reports/mutation/mutation.json").read_text())["files"]
    return sum(len(it["mutants"]) for it in files.values()), run


def wrong_verdicts(project: Project, patches: Path, count: int) -> tuple[int, list[str]]:
    """How many were drawn, as many missed as caught if there are enough, and which a plain run contradicts."""
    if not project.suite_passes():
        raise RuntimeError(f"the suite of {project.root.name} fails with no mutant")
    missed, caught = (sorted(patches.glob(f"{verdict}/*")) for verdict in ("missed", "caught"))
    draw = random.Random(0).sample
    sample = draw(missed, min(len(missed), count // 2))
    sample += draw(caught, min(len(caught), count - len(sample)))
    wrong = []
    for patch in sample:
        git(project.root, "apply", str(patch))
        if project.suite_passes() != (patch in missed):
            wrong.append(str(patch.relative_to(patches)))
        project.reset()
    return len(sample), wrong


def second_runs(project: Project, patches: Path, command: Sequence[str]) -> list[Timed]:
    """Three, each after a change to one more function: those at the quartiles of the mutants."""
    in_order = sorted(patches.glob("*/*"), key=lambda it: int(it.stem.rpartition("-")[2]))
    runs = []
    for quarter in (1, 2, 3):
        patch = in_order[len(in_order) * quarter // 4]
        file = project.root / git(project.root, "apply", "--numstat", str(patch)).split("\t")[2]
        lines = file.read_text().split("\n")
        lines[int(patch.stem.split("-")[-2]) - 1] += "  # changed" if project.is_python else " // changed"
        file.write_text("\n".join(lines))
        runs.append(timed(command, project.root))
    project.reset()
    return runs


def rates(count: int, run: Timed) -> str:
    return f"{count} in {run.clock:.1f} s ({run.processor:.1f} s)"


def row(project: Project, options: argparse.Namespace, patches: Path) -> list[str]:
    command = [options.binary, "mutants", *project.sources, "--json", f"--jobs={options.jobs}"]
    ours = timed([*command, f"--patches={patches}"], project.root)
    drawn, wrong = wrong_verdicts(project, patches, options.sample)
    equal = " ".join([f"{drawn - len(wrong)} of {drawn}", *wrong])
    if options.verdicts_only:
        return [project.root.name, "", "", "", equal, ""]
    found = json.loads(ours.output)
    count = found["caught"] + len(found["missed"])
    again = second_runs(project, patches, command)
    clock, processor = (statistics.median(getattr(it, kind) for it in again) for kind in ("clock", "processor"))
    its_count, peer = (
        mutmut(project, options.jobs) if project.is_python else stryker(project, options.jobs, options.stryker)
    )
    lead = count / its_count
    return [
        project.root.name,
        rates(count, ours),
        rates(its_count, peer),
        f"{lead * peer.clock / ours.clock:.1f} ({lead * peer.processor / ours.processor:.1f})",
        equal,
        f"{clock / ours.clock:.2f} ({processor / ours.processor:.2f})",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("projects", nargs="+", metavar="FOLDER:SOURCE")
    parser.add_argument("--binary", default="tw-loop")
    parser.add_argument("--stryker", type=Path, help="a folder with StrykerJS and its mocha and tap runners installed")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--sample", type=int, default=40, help="verdicts of each project to check by plain runs")
    parser.add_argument("--verdicts-only", action="store_true", help="time nothing, so that the machine may be busy")
    options = parser.parse_args()
    # So that a plain run of a mutant that hangs is ended too.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    print("Each figure is by the clock, and in brackets by processor time.\n")
    print("| Project | tw-loop | Peer | Mutants a second, against the peer's | Verdicts equal | Second run |")
    print("|---|---|---|---|---|---|")
    for named in options.projects:
        with tempfile.TemporaryDirectory() as scratch:
            cells = row(Project.copy(named, Path(scratch)), options, Path(scratch) / "patches")
            print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
