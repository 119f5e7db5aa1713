"""Released packages with known bugs, and single tests run against a release or against one bug's fix alone."""

from __future__ import annotations

import difflib
import json
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from confinement import Confinement
from harness import write

Bug = dict[str, str]

SECONDS_PER_TEST = 120
#: Go builds the whole package's tests first, and limits the run by itself.
SECONDS_WITH_BUILD = 1800
NOT_COPIED = shutil.ignore_patterns(".git", ".venv", "node_modules", "__pycache__")


@dataclass
class Probe:
    """A test file, or the one test in it that has this `name`."""

    path: str
    code: str
    name: str | None = None


@dataclass
class Release:
    """The folder NAME-VERSION: a git repository, with its `.venv` or `node_modules`."""

    root: Path
    #: Folders that confined commands may not see, and those that they need.
    hidden: list[Path] = field(default_factory=list)
    libraries: list[Path] = field(default_factory=list)

    @property
    def package(self) -> str:
        return self.root.name.rpartition("-")[0]

    def of_version(self, version: str) -> Release:
        return Release(self.root.with_name(f"{self.package}-{version}"), self.hidden, self.libraries)

    def later(self) -> list[Release]:
        """A version with no number, such as `unreleased`, is the latest."""

        def order(folder: Path) -> list[float]:
            return [float(it) for it in re.findall(r"\d+", folder.name.rpartition("-")[2])] or [float("inf")]

        folders = sorted(self.root.parent.glob(f"{self.package}-*"), key=order)
        return [self.of_version(it.name.rpartition("-")[2]) for it in folders if order(it) > order(self.root)]

    def locate(self, file: str) -> str:
        return file if (self.root / file).exists() else f"src/{file}"

    def new_test(self, stem: str) -> str:
        """A path at which the runner takes a new test file."""
        if (self.root / "go.mod").exists():
            return f"{stem}_test.go"
        if (self.root / ".venv").exists():
            return f"tests/test_{stem}.py"
        return f"tests/{stem}.test.ts" if (self.root / "node_modules/vitest").exists() else f"test/{stem}.test.js"

    @contextmanager
    def copy(self) -> Iterator[Confinement]:
        """Without its history, which may hold a tool's commits."""
        with tempfile.TemporaryDirectory(dir=self.root.parent, prefix=".copy") as scratch:
            root, home = Path(scratch, self.package), Path(scratch, "home")
            shutil.copytree(self.root, root, ignore=NOT_COPIED, symlinks=True)
            home.mkdir()
            place = Confinement(root, home, hidden=[self.root.parent, *self.hidden], readable=[*self.libraries])
            if (venv := self.root / ".venv").exists():
                place.readable += [venv, (venv / "bin/python").resolve().parents[1]]
                place.variables["PATH"] = f"{venv}/bin:{place.environment()['PATH']}"
                place.variables["PYTHONPATH"] = ":".join(map(str, [root / "src", root, *self.libraries]))
            elif (modules := self.root / "node_modules").exists():
                (root / "node_modules").mkdir()
                # A cache that cannot be written would fail every run.
                for module in [*modules.glob("[!.]*"), modules / ".bin"]:
                    (root / "node_modules" / module.name).symlink_to(module)
                place.readable.append(modules)
            else:
                cache, downloads = self.root.parent / ".go-cache", Path(go_setting("GOMODCACHE"))
                cache.mkdir(exist_ok=True)
                place.variables |= {"GOCACHE": str(cache), "GOMODCACHE": str(downloads)}
                place.readable.append(downloads)
                place.writable.append(cache)
            yield place


def go_setting(name: str) -> str:
    return subprocess.run(["go", "env", name], check=True, capture_output=True, text=True).stdout.strip()


def command_for(probe: Probe) -> list[str]:
    path, name = probe.path, probe.name
    if path.endswith(".py"):
        return ["python", "-B", "-m", "pytest", "-xq", "-o", "addopts=", f"{path}::{name}" if name else path]
    if path.endswith(".go"):
        names = name or "|".join(re.findall(r"^func (Test\w+)", probe.code, re.MULTILINE))
        return [
            "go",
            "test",
            "-vet=off",
            f"-timeout={SECONDS_PER_TEST}s",
            "-run",
            f"^({names})$",
            f"./{Path(path).parent}",
        ]
    title = re.escape(name.split("::")[-1]).replace("\\ ", " ") if name else ""
    if path.endswith(".ts"):
        return ["node_modules/.bin/vitest", "run", "--typecheck.enabled=false", path, *(["-t", title] if name else [])]
    return ["node", "--test", *([f"--test-name-pattern={title}"] if name else []), path]


def is_green(place: Confinement, probe: Probe, source: Mapping[str, str] | None = None) -> bool:
    """Runs `probe` with `source` laid over the copy, and leaves the copy as it was."""
    files = {probe.path: probe.code, **(source or {})}
    before = {name: (place.root / name).read_text() for name in files if (place.root / name).exists()}
    write(place.root, files)
    seconds = SECONDS_WITH_BUILD if probe.path.endswith(".go") else SECONDS_PER_TEST
    try:
        return place.run(command_for(probe), place.root, seconds).returncode == 0
    except subprocess.TimeoutExpired:
        return False
    finally:
        for name in files:
            (place.root / name).unlink()
        write(place.root, before)


def listed_input(bug: Bug, release: Release) -> Probe:
    """A test that the table's input gives what the table expects."""
    path, given, expected = release.new_test("listed_input"), bug["failing_input"], json.dumps(bug["expected"])
    if path.endswith(".py"):
        run = f"    try:\n        {given}\n        got = repr(r)\n    except Exception as error:\n"
        return Probe(path, f"def test_it():\n{run}        got = type(error).__name__\n    assert got == {expected}\n")
    if path.endswith(".go"):
        package = go_package(release)
        *steps, result = given.replace(f"{package}.", "").split("; ")
        imports = ["fmt", "testing", *(it for it in ("math", "math/big") if f"{Path(it).name}." in given)]
        check = f'if got := fmt.Sprintf("%#v", {result}); got != {expected} {{ t.Fatal(got) }}'
        test = f"func TestListedInput(t *testing.T) {{ {'; '.join([*steps, check])} }}"
        return Probe(path, f"package {package}\nimport ({'; '.join(map(json.dumps, imports))})\n{test}\n")
    check = f"if (JSON.stringify((require => {{ {given} }})(() => subject)) !== {expected}) throw new Error()"
    if path.endswith(".ts"):
        return Probe(path, f"import * as subject from '{release.package}'\ntest('it', () => {{ {check} }})\n")
    return Probe(path, f"const subject = require('..')\n{check}\n")


def go_package(release: Release) -> str:
    clauses = (re.search(r"^package (\w+)", it.read_text(), re.MULTILINE) for it in sorted(release.root.glob("*.go")))
    return min(it[1] for it in clauses if it)


def fix_alone(bug: Bug, buggy: Release) -> dict[str, str]:
    """Source files with only those changes of the fixed release that the bug's listed input needs.

    A change is a run of lines in the bug's own file, or the whole of any other file. The result is empty where the fix
    needs more than source, such as a newer language version.
    """
    fixed, probe = buggy.of_version(bug["fixed_version"]), listed_input(bug, buggy)
    file = buggy.locate(bug["file"])
    old, new = ((it.root / file).read_text().splitlines(keepends=True) for it in (buggy, fixed))
    spans = difflib.SequenceMatcher(None, old, new, autojunk=False).get_opcodes()
    tree = file.partition("/")[0] + "/**/" if "/" in file else "**/"
    others = [str(it.relative_to(fixed.root)) for it in sorted(fixed.root.glob(f"{tree}*{Path(file).suffix}"))]

    def with_changes(taken: list[int | str]) -> dict[str, str]:
        parts = (new[c:d] if index in taken else old[a:b] for index, (_, a, b, c, d) in enumerate(spans))
        whole = {other: (fixed.root / other).read_text() for other in others if other in taken}
        return {**whole, file: "".join(line for part in parts for line in part)}

    needed: list[int | str] = [index for index, span in enumerate(spans) if span[0] != "equal"]
    with buggy.copy() as place:
        if is_green(place, probe):
            raise RuntimeError(f"the input of bug {bug['id']} does not fail in {buggy.root}")
        if not is_green(place, probe, with_changes(needed)):
            needed += others
            if not is_green(place, probe, with_changes(needed)):
                return {}
        size = len(needed)
        while size > 1:
            size = (size + 1) // 2
            for chunk in [needed[start : start + size] for start in range(0, len(needed), size)]:
                rest = [change for change in needed if change not in chunk]
                if rest and is_green(place, probe, with_changes(rest)):
                    needed = rest
    return with_changes(needed)
