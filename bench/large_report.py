"""Measures the time and peak memory that tw-loop takes to read a large report of each format.

    python bench/large_report.py target/release/tw-loop [--megabytes 200]

Every file in the report is in the repository, so all of it has to be kept. A file has 400 lines,
and two branches on every fourth.
"""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

LINES = range(1, 401)
DECISIONS = LINES[::4]
MEMORY_LIMIT_MB = 500


class Format(NamedTuple):
    opening: str
    # One file's part, with PATH and NAME for the file.
    section: Callable[[], str]
    separator: str
    closing: str


def lcov() -> str:
    lines = "".join(f"DA:{n},{n % 3}\n" for n in LINES)
    branches = "".join(f"BRDA:{n},0,{way},{way}\n" for n in DECISIONS for way in (0, 1))
    return f"SF:/ci/build/PATH\n{lines}{branches}end_of_record\n"


def cobertura() -> str:
    condition = ' branch="true" condition-coverage="50% (1/2)"'
    lines = "".join(f'<line number="{n}" hits="{n % 3}"{condition if n in DECISIONS else ""}/>\n' for n in LINES)
    return f'<class filename="PATH"><lines>{lines}</lines></class>'


def jacoco() -> str:
    lines = "".join(
        f'<line nr="{n}" mi="1" ci="{n % 3}" mb="{ways}" cb="{ways}"/>' for n in LINES for ways in [int(n in DECISIONS)]
    )
    return f'<sourcefile name="NAME">{lines}</sourcefile>'


def clover() -> str:
    kinds = {True: 'type="cond" truecount="1" falsecount="1"', False: 'type="stmt"'}
    lines = "".join(f'<line num="{n}" count="{n % 3}" {kinds[n in DECISIONS]}/>\n' for n in LINES)
    return f'<file path="/ci/build/PATH">{lines}</file>'


def istanbul() -> str:
    def span(line: int) -> dict[str, object]:
        return {"start": {"line": line, "column": 2}, "end": {"line": line, "column": 40}}

    file = {
        "statementMap": {n: span(n) for n in LINES},
        "branchMap": {n: {"loc": span(n), "locations": [span(n)] * 2} for n in DECISIONS},
        "s": {n: n % 3 for n in LINES},
        "b": {n: [0, 1] for n in DECISIONS},
    }
    return f'"/ci/build/PATH": {json.dumps(file)}'


def coverage_py() -> str:
    def region(lines: range) -> dict[str, object]:
        return {
            "executed_lines": [n for n in lines if n % 3],
            "missing_lines": [n for n in lines if not n % 3],
            "executed_branches": [[n, n + 1] for n in lines if n in DECISIONS],
            "missing_branches": [[n, n + 2] for n in lines if n in DECISIONS],
        }

    # coverage.py repeats a file's numbers by function, and again by class.
    functions = {f"f{n}": region(range(n, n + 20)) for n in LINES[::20]}
    file = {**region(LINES), "functions": functions, "classes": {"": region(LINES)}}
    return f'"PATH": {json.dumps(file)}'


def go() -> str:
    return "".join(f"example.com/shop/PATH:{n}.2,{n}.40 1 {n % 3}\n" for n in LINES)


FORMATS = {
    "LCOV": Format("", lcov, "", ""),
    "Cobertura": Format("<coverage><packages>", cobertura, "", "</packages></coverage>"),
    "JaCoCo": Format('<report><package name="src">', jacoco, "", "</package></report>"),
    "Clover": Format('<coverage><project name="All files">', clover, "", "</project></coverage>"),
    "Istanbul JSON": Format("{", istanbul, ",", "}"),
    "coverage.py JSON": Format('{"files": {', coverage_py, ",", "}}"),
    "Go profile": Format("mode: count\n", go, "", ""),
}


def write_project(root: Path, form: Format, megabytes: int) -> int:
    """Commits the source files, writes the report beside them, and returns how many there are."""
    section = form.section()
    count = megabytes * 10**6 // len(section)
    (root / "src").mkdir()
    for number in range(count):
        (root / f"src/f{number}.c").touch()
    git = ["git", "-C", str(root), "-c", "user.name=Bench", "-c", "user.email=bench@example.com"]
    for step in (["init", "-q"], ["add", "-A"], ["-c", "gc.auto=0", "commit", "-qm", "Start"]):
        subprocess.run([*git, *step], check=True)
    with (root / "report").open("w") as report:
        report.write(form.opening)
        for number in range(count):
            named = section.replace("PATH", "src/NAME").replace("NAME", f"f{number}.c")
            report.write((form.separator if number else "") + named)
        report.write(form.closing)
    return count


def measure(binary: Path, root: Path, files: int) -> tuple[float, float]:
    """Returns the seconds of CPU time and the peak memory in megabytes."""
    command = [str(binary), "coverage", "--json", "--coverage-report", "report"]
    with tempfile.TemporaryFile() as output:
        child = subprocess.Popen(command, cwd=root, stdout=output)
        _, status, usage = os.wait4(child.pid, 0)
        output.seek(0)
        if status != 0 or json.load(output)["total"]["lines"][1] != files * len(LINES):
            sys.exit("tw-loop did not read the whole report")
    unit = 1 if sys.platform == "darwin" else 1024
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss * unit / 10**6


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("--megabytes", type=int, default=200)
    parser.add_argument("--format", choices=FORMATS, action="append")
    args = parser.parse_args()
    print("| Format | Files | CPU seconds | Peak memory (MB) |\n|---|--:|--:|--:|")
    worst = 0.0
    for name in args.format or FORMATS:
        with tempfile.TemporaryDirectory() as folder:
            files = write_project(Path(folder), FORMATS[name], args.megabytes)
            seconds, memory = measure(args.binary.resolve(), Path(folder), files)
        print(f"| {name} | {files} | {seconds:.1f} | {memory:.0f} |", flush=True)
        worst = max(worst, memory)
    return int(worst > MEMORY_LIMIT_MB)


if __name__ == "__main__":
    sys.exit(main())
