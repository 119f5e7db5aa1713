"""Seeded samples of one file's mutants, each as the file's whole text, from tools that tw-loop has no part in."""

from __future__ import annotations

import itertools
import json
import random
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from apps_suites import Runner


def from_stryker(file: Path, stryker: Path, count: int, seed: int) -> list[str]:
    """StrykerJS puts all mutants into one text, and a variable switches one on."""
    script = Path(__file__).with_name("stryker_mutants.mjs")
    found = json.loads(subprocess.check_output(["node", script, stryker, file]))
    random.Random(seed).shuffle(found["ids"])
    return [f'process.env.__STRYKER_ACTIVE_MUTANT__ = "{it}";\n{found["text"]}' for it in found["ids"][:count]]


def from_universalmutator(runner: Runner, target: str, count: int, seed: int) -> list[str]:
    """It rewrites lines of Go by patterns, so only mutants that compile and differ in their code are taken."""
    file = runner.folder / target
    original = file.read_text()
    with tempfile.TemporaryDirectory() as folder:
        command = [str(Path(sys.executable).with_name("mutate")), str(file), "go", "--noCheck", "--mutantDir", folder]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
        texts = sorted({path.read_text() for path in Path(folder).glob(f"{file.stem}.mutant.*")})
    random.Random(seed).shuffle(texts)

    def code(text: str) -> list[str]:
        return re.sub(r"/\*.*?\*/|//.*", " ", text).split()

    def counts(text: str) -> bool:
        file.write_text(text)
        return code(text) != code(original) and runner.run("go", "build", "./...").returncode == 0

    try:
        return list(itertools.islice(filter(counts, texts), count))
    finally:
        file.write_text(original)
