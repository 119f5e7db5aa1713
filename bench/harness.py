"""What the benchmarks share: throwaway repositories, and runs of tw-loop."""

from __future__ import annotations

import contextlib
import csv
import json
import os
import re
import resource
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

Json = dict[str, Any]

CONFIGURATION = ["pyproject.toml", "setup.cfg", "tox.ini", "pytest.ini", ".pytest.ini"]
IDENTITY = ["-c", "user.name=bench", "-c", "user.email=bench@localhost"]


def own_and_passed_flags() -> tuple[list[str], list[str]]:
    """The command line, split at `--` into the benchmark's flags and those for tw-loop."""
    words = sys.argv[1:]
    split = words.index("--") if "--" in words else len(words)
    return words[:split], words[split + 1 :]


def git(root: Path, *args: str) -> str:
    """Runs git in `root`, and returns its trimmed output."""
    command = ["git", *IDENTITY, *args]
    return subprocess.run(command, cwd=root, check=True, capture_output=True, text=True).stdout.strip()


def write(root: Path, files: Mapping[str, str]) -> None:
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)


def commit(root: Path, files: Mapping[str, str]) -> str:
    """Commits `files` and all else in `root`, which becomes a repository if it is none."""
    root.mkdir(parents=True, exist_ok=True)
    write(root, files)
    git(root, "init", "--quiet")
    git(root, "add", "--all")
    git(root, "commit", "--quiet", "--allow-empty", "--message", "Benchmark")
    return git(root, "rev-parse", "HEAD")


def rows(table: Path, only: Sequence[str] | None = None) -> list[dict[str, str]]:
    """The rows of a corpus table, or those with the given names."""
    found = csv.DictReader(table.read_text().splitlines(), delimiter="\t", quoting=csv.QUOTE_NONE)
    return [row for row in found if not only or row["name"] in only]


def copy_without_tests(project: Path, row: Mapping[str, str], root: Path) -> None:
    """Copies a Python project without its tests, and without the options that would run its doctests."""
    shutil.rmtree(root, ignore_errors=True)
    shutil.copytree(project, root, ignore=shutil.ignore_patterns(".git", ".venv", "__pycache__", row["test_dir"]))
    for path in (root / name for name in CONFIGURATION if (root / name).exists()):
        path.write_text(
            re.sub(r'--(doctest-report \w+|(doctest|cov|no-cov|benchmark)[^\s"]*)', "-ra", path.read_text())
        )


def kept(file: Path, make: Callable[[], Any]) -> Any:
    """What `file` holds. It is made first if it is missing."""
    if not file.exists():
        file.write_text(json.dumps(make(), indent=1))
    return json.loads(file.read_text())


def cpu_seconds() -> float:
    """Those of all the child processes that have ended."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def committed_test_files(run: Json) -> list[str]:
    return sorted({test.split("::")[0] for it in run["iterations"] if it["commit"] for test in it["tests"]})


def tw_loop(
    binary: str, root: Path, *args: str, variables: Mapping[str, str] | None = None, log: Path | None = None
) -> Json:
    """The JSON of one run, with its `exit` code. A run that prints none gives its `error`. Progress goes to `log`."""
    command, environment = [binary, *args, "--json"], {**os.environ, **(variables or {})}
    with log.open("w+") if log else tempfile.TemporaryFile("w+") as progress:
        done = subprocess.run(command, cwd=root, env=environment, stdout=subprocess.PIPE, stderr=progress, check=False)
        progress.seek(0)
        document: Json = json.loads(done.stdout) if done.stdout.strip() else {"error": progress.read()[-2000:]}
    return {**document, "exit": done.returncode}


def passes(command: Sequence[str], root: Path, seconds: float = 60, memory_kb: int | None = None) -> bool:
    """Whether a command succeeds in time. Its whole process group is ended, however it ends."""
    if memory_kb:
        command = ["sh", "-c", f'ulimit -v {memory_kb}; exec "$@"', "sh", *command]
    quiet = subprocess.DEVNULL
    environment = {**os.environ, "PYTHONDONTWRITEBYTECODE": "1"}
    with subprocess.Popen(
        command, cwd=root, env=environment, stdout=quiet, stderr=quiet, start_new_session=True
    ) as child:
        try:
            return child.wait(seconds) == 0
        except subprocess.TimeoutExpired:
            return False
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(child.pid, signal.SIGKILL)
