"""Compares the cost of proving one test with one edit-build-test cycle, in Go, Rust and Java.

Usage: python3 bench/proving.py PATH/TO/tw-loop [--rounds N]

The projects are the conformance fixtures. Proving is the test's run alone, its mutants and its
reruns, as the session's own timings give them. A cycle changes the source and runs one test with
the usual command. The two take turns, and a first round that warms the caches is left out.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from endpoints import scripted

FIXTURES = Path(__file__).resolve().parent.parent / "tests/fixtures/conformance"
PROVING = ("trials", "mutants", "reruns")


@dataclass(frozen=True)
class Project:
    name: str
    layers: tuple[str, ...]
    source: str
    one_test: str
    new_test: str


PROJECTS = (
    Project(
        "Go",
        ("go",),
        "calc.go",
        "go test -run ^TestSignOfOne$ .",
        'package calc\nimport "testing"\n'
        'func TestSignNegative(t *testing.T) {\nif Sign(-5) != -1 {\nt.Error("wrong")\n}\n}',
    ),
    Project(
        "Rust",
        ("cargo",),
        "src/lib.rs",
        "cargo test --lib sign_of_one",
        "#[test]\nfn sign_negative() {\n    assert_eq!(sign(-5), -1);\n}",
    ),
    Project(
        "Java",
        ("java", "junit5", "maven-junit5"),
        "src/main/java/shop/Calc.java",
        "mvn --offline test -Dtest=CalcTest#signOfOne",
        "package shop;\nimport static org.junit.jupiter.api.Assertions.assertEquals;\n"
        "import org.junit.jupiter.api.Test;\n"
        "class CalcTest {\n@Test\nvoid signNegative() {\nassertEquals(-1, Calc.sign(-5));\n}\n}",
    ),
)


def run(folder: Path, *command: str) -> str:
    return subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stdout


def edit(project: Project, folder: Path) -> None:
    """Makes a change that no build cache has seen."""
    original = (FIXTURES / project.layers[0] / project.source).read_text()
    unseen = time.time_ns() % 1_000_000 + 10
    (folder / project.source).write_text(original.replace("n * 2", f"n * {unseen}"))


def cycle(project: Project, folder: Path) -> float:
    started = time.perf_counter()
    run(folder, *project.one_test.split())
    return time.perf_counter() - started


def proof(binary: Path, folder: Path, model: list[str]) -> float:
    limits = ("--max-iterations", "1", "--jobs", "1")
    session = json.loads(run(folder, str(binary), "--json", *model, *limits))
    if [iteration["outcome"] for iteration in session["iterations"]] != ["kept"]:
        raise SystemExit(f"the test was not proven: {session}")
    return float(sum(session["usage"]["timings"][activity] for activity in PROVING))


def measure(binary: Path, project: Project, folder: Path, rounds: int) -> tuple[float, float]:
    for layer in project.layers:
        shutil.copytree(FIXTURES / layer, folder, dirs_exist_ok=True)
    run(folder, "git", "init")
    run(folder, "git", "config", "user.name", "Bench")
    run(folder, "git", "config", "user.email", "bench@example.com")
    run(folder, "git", "add", ".")
    cycles, proofs = [], []
    with scripted(lambda _: f"```\n{project.new_test}\n```") as model:
        for _ in range(rounds + 1):
            edit(project, folder)
            run(folder, "git", "commit", "--all", "--message", "Edit")
            proofs.append(proof(binary, folder, model))
            cycles.append(cycle(project, folder))
    return statistics.median(cycles[1:]), statistics.median(proofs[1:])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--only", choices=[project.name for project in PROJECTS])
    arguments = parser.parse_args()
    print("| Language | One cycle | Proving one test | Ratio |\n|---|---|---|---|")
    for project in PROJECTS:
        if arguments.only in (None, project.name):
            with tempfile.TemporaryDirectory() as folder:
                binary = arguments.binary.resolve()
                one, proving = measure(binary, project, Path(folder), arguments.rounds)
            row = f"| {project.name} | {one:.2f} s | {proving:.2f} s | {proving / one:.1f} |"
            print(row, flush=True)
    print(f"\nLoad average at the end: {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores")


if __name__ == "__main__":
    main()
