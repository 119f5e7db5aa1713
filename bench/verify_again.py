"""Times a second `tw-loop verify` of one uncommitted test file, beside the project's own runner.

In a copy of the clone, the file is taken out of the last commit and left in the working tree.
The aim is one run of the suite, plus five cold runs of the file.
"""

from __future__ import annotations

import argparse
import json
import shlex
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from verify_commits import git

ROUNDS = 3


def seconds(command: list[str], root: Path) -> float:
    began = time.monotonic()
    subprocess.run(command, cwd=root, check=True, capture_output=True)
    return time.monotonic() - began


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clone", type=Path)
    parser.add_argument("file", help="a test file of the clone")
    parser.add_argument("--runner", default="python -m pytest -p no:cacheprovider", help="runs the suite, or a file")
    parser.add_argument("--binary", default="tw-loop")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        git(root, "clone", "--quiet", str(args.clone.resolve()), ".")
        git(root, "remote", "remove", "origin")
        git(root, "rm", "--quiet", "--cached", args.file)
        git(root, "commit", "--quiet", "--message", "Take the tests out")
        runner = shlex.split(args.runner)
        commands = {"suite": runner, "file": [*runner, args.file], "again": [args.binary, "verify"]}
        first = seconds(commands["again"], root)
        rounds = [{name: seconds(command, root) for name, command in commands.items()} for _ in range(ROUNDS)]
    times = {name: statistics.median(it[name] for it in rounds) for name in commands}
    times |= {"first": first, "ratio": times["again"] / (times["suite"] + 5 * times["file"])}
    print(json.dumps({name: round(value, 2) for name, value in times.items()}))


if __name__ == "__main__":
    main()
