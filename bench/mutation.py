"""Scores a folder of tests against one Python module with tools that tw-loop has no part in.

Coverage is coverage.py's, and the mutants are a seeded sample of cosmic-ray's.
"""

from __future__ import annotations

import ast
import importlib
import itertools
import json
import random
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness import Json, passes

MEMORY_KB = 2_000_000
SECONDS_PER_MUTANT = 20


def in_annotation(node: Any) -> bool:
    """A change to a type hint changes no behaviour."""
    while node.parent is not None:
        before = node.get_previous_sibling()
        if before == "->" or (before == ":" and node.parent.type in ("tfpdef", "annassign")):
            return True
        node = node.parent
    return False


def parses(source: str) -> bool:
    """cosmic-ray takes the `*` of a signature for an operator, and any test would catch the result."""
    try:
        ast.parse(source)
    except SyntaxError:
        return False
    return True


def sample(source: str, count: int, seed: int) -> list[str]:
    """The texts of `count` mutants, drawn evenly from all that cosmic-ray's operators give."""
    plugins, mutating, trees = (importlib.import_module(f"cosmic_ray.{it}") for it in ("plugins", "mutating", "ast"))
    nodes = list(trees.ast_nodes(importlib.import_module("parso").parse(source)))
    sites = []
    for name in sorted(plugins.operator_names()):
        kind = plugins.get_operator(name)
        if not kind.arguments():
            places = [node for node in nodes for _ in kind().mutation_positions(node)]
            sites += [(kind, at) for at, node in enumerate(places) if not in_annotation(node)]
    random.Random(seed).shuffle(sites)
    texts = (mutating.mutate_code(source, kind(), occurrence) for kind, occurrence in sites)
    return list(itertools.islice(filter(parses, texts), count))


@dataclass
class Suite:
    """Test files in a project, run without the project's own pytest settings."""

    root: Path
    import_root: str
    module: Path
    files: list[str]

    @classmethod
    def of(cls, root: Path, row: dict[str, str], module: str) -> Suite:
        """For a module of a corpus project, with no test files yet."""
        import_root = str(Path(row["source_dir"]).parent)
        stem = root / import_root / module.replace(".", "/")
        return cls(root, import_root, stem / "__init__.py" if stem.is_dir() else stem.with_suffix(".py"), [])

    @property
    def target(self) -> str:
        return str(self.module.relative_to(self.root))

    def command(self, *runner: str, hash_seed: int = 0) -> list[str]:
        settings = [f"PYTHONPATH={self.import_root}", f"PYTHONHASHSEED={hash_seed}", "PYTEST_DISABLE_PLUGIN_AUTOLOAD=1"]
        options = ["-q", "-c", "/dev/null", "--rootdir=.", "--noconftest", "-p", "no:cacheprovider", "--tb=no"]
        return ["env", *settings, sys.executable, "-B", *runner, "-m", "pytest", *options, *self.files]

    def output(self, command: list[str]) -> str:
        return subprocess.run(command, cwd=self.root, capture_output=True, text=True, check=False, timeout=600).stdout

    def red(self, hash_seed: int) -> set[str]:
        lines = self.output([*self.command(hash_seed=hash_seed), "-rfE"]).splitlines()
        return {line.split()[1] for line in lines if line.startswith(("FAILED ", "ERROR "))}

    def coverage(self) -> float:
        """Lines and branches together, by all tests, whether they pass or not."""
        tool, neutral = ["-m", "coverage"], "--rcfile=/dev/null"
        self.output(self.command(*tool, "run", neutral, "--branch", f"--include={self.module}"))
        report = self.output([sys.executable, *tool, "json", neutral, "-q", "-o", "-"])
        return float(json.loads(report)["totals"]["percent_covered"])

    def score(self, mutants: int, reruns: int, seed: int) -> Json:
        red = set().union(*(self.red(hash_seed) for hash_seed in range(reruns)))
        # A test that fails anyway would seem to catch every mutant.
        command = [*self.command(), "-x", *(f"--deselect={test}" for test in sorted(red))]
        if not passes(command, self.root, memory_kb=MEMORY_KB):
            raise RuntimeError(f"the tests in {self.root} fail without any mutant")
        result = {"coverage": self.coverage(), "red_in_reruns": len(red)}
        original = self.module.read_text()
        texts = sample(original, mutants, seed)
        caught = 0
        try:
            for text in texts:
                self.module.write_text(text)
                caught += not passes(command, self.root, SECONDS_PER_MUTANT, MEMORY_KB)
        finally:
            self.module.write_text(original)
        return {**result, "mutation": 100 * caught / len(texts)}
