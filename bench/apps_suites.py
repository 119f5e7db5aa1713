"""Runs an application's tests with its own runner, and reads their failures and their coverage of one file."""

from __future__ import annotations

import json
import re
import subprocess
from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from confinement import Confinement
from harness import Json

SECONDS_PER_SUITE = 1800


@dataclass
class Runner(ABC):
    """Paths are from `folder`."""

    confinement: Confinement
    folder: Path
    test_file: ClassVar[str]

    @classmethod
    def tests_among(cls, files: list[str]) -> list[str]:
        return [file for file in files if re.search(cls.test_file, file)]

    def run(self, *command: str, seconds: float = SECONDS_PER_SUITE) -> subprocess.CompletedProcess[str]:
        return self.confinement.run(command, self.folder, seconds)

    def failures(self, files: list[str], seconds: float = SECONDS_PER_SUITE, first_only: bool = False) -> set[str]:
        """The names of the tests that fail. A run that fails with no name counts as one."""
        done = self.run(*self.command(files, first_only), seconds=seconds)
        return (self.failed_in(done.stdout) or {f"exit {done.returncode}"}) if done.returncode else set()

    def report(self, name: str) -> Path:
        return self.confinement.home / name

    @abstractmethod
    def command(self, files: list[str], first_only: bool) -> list[str]: ...

    @abstractmethod
    def failed_in(self, output: str) -> set[str]: ...

    @abstractmethod
    def coverage(self, files: list[str], target: str) -> Json:
        """`lines` and `branches`, each as the number covered and the total."""


class Pytest(Runner):
    test_file = r"(^|/)(test_[^/]*|[^/]*_test|tests)\.py$"
    pytest = ("-m", "pytest", "-q", "-rfE", "--tb=no", "-p", "no:cacheprovider", "--continue-on-collection-errors")

    def command(self, files: list[str], first_only: bool) -> list[str]:
        # Compiled files go by size and second, which two mutants can share.
        return ["python", "-B", *self.pytest, *(["-x"] if first_only else []), *files]

    def failed_in(self, output: str) -> set[str]:
        return set(re.findall(r"^(?:FAILED|ERROR) (\S+)", output, re.MULTILINE))

    def coverage(self, files: list[str], target: str) -> Json:
        tool, neutral = ["python", "-B", "-m", "coverage"], ["--rcfile=/dev/null", "--data-file=/tmp/coverage"]
        self.run(*tool, "run", *neutral, "--branch", f"--source={Path(target).parent}", *self.pytest, *files)
        counts = json.loads(self.run(*tool, "json", *neutral, "-q", "-o", "-").stdout)["files"][target]["summary"]
        return {
            "lines": [counts["covered_lines"], counts["num_statements"]],
            "branches": [counts["covered_branches"], counts["num_branches"]],
        }


class Jest(Runner):
    test_file = r"(\.(test|spec)|__tests__/.*)\.[jt]sx?$"
    jest = ("node_modules/.bin/jest", "--runInBand", "--ci", "--silent")

    def command(self, files: list[str], first_only: bool) -> list[str]:
        # The type checker would catch mutants that no test does.
        unchecked = json.dumps({r"\.tsx?$": ["ts-jest", {"isolatedModules": True, "diagnostics": False}]})
        stop = ["--bail"] if first_only else []
        return [*self.jest, "--json", *stop, f"--transform={unchecked}", "--runTestsByPath", *files]

    def failed_in(self, output: str) -> set[str]:
        failed = set()
        for file in json.loads(output)["testResults"] if output.startswith("{") else []:
            if file["status"] == "failed":
                tests = {test["fullName"] for test in file["assertionResults"] if test["status"] == "failed"}
                failed |= tests or {file["name"]}
        return failed

    def coverage(self, files: list[str], target: str) -> Json:
        report = ["--coverage", "--coverageReporters=json-summary", "--coverageDirectory=/tmp"]
        self.run(*self.jest, *report, f"--collectCoverageFrom={target}", "--runTestsByPath", *files)
        counts = json.loads(self.report("coverage-summary.json").read_text())["total"]
        return {kind: [counts[kind]["covered"], counts[kind]["total"]] for kind in ("lines", "branches")}


class GoTest(Runner):
    test_file = r"_test\.go$"

    def command(self, files: list[str], first_only: bool) -> list[str]:
        packages = sorted({f"./{Path(file).parent}" for file in files})
        return ["go", "test", *packages, "-json", "-count=1", "-vet=off", *(["-failfast"] if first_only else [])]

    def failed_in(self, output: str) -> set[str]:
        events = (json.loads(line) for line in output.splitlines() if line.startswith("{"))
        return {f"{it['Package']} {it['Test']}" for it in events if it["Action"] == "fail" and "Test" in it}

    def coverage(self, files: list[str], target: str) -> Json:
        """Go counts statements, which stand for lines here, and no branches."""
        self.run(*self.command(files, False), f"-coverpkg=./{Path(target).parent}", "-coverprofile=/tmp/profile")
        blocks = re.findall(rf"/{re.escape(target)}:(\S+) (\d+) (\d+)", self.report("profile").read_text())
        sizes = {place: int(size) for place, size, _ in blocks}
        covered = {place for place, _, runs in blocks if int(runs)}
        return {"lines": [sum(sizes[place] for place in covered), sum(sizes.values())], "branches": [0, 0]}
