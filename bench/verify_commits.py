"""Runs `tw-loop verify` on the latest commits of real projects, and counts its alarms.

Maintainers merged these commits, so each alarm is taken as false until it is read.
The commits are the newest on the first-parent line that change a test file.
"""

from __future__ import annotations

import argparse
import json
import re
import subprocess
import time
from collections import Counter
from pathlib import Path

TEST_FILE = re.compile(r"(^|/)(tests?/.*|test[^/]*|[^/]*[._]test)\.(py|[jt]s|go|rs|java)$")


def git(repository: Path, *args: str) -> list[str]:
    command = ["git", "-C", str(repository), *args]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout.splitlines()


def commits(repository: Path, skip: int, count: int) -> list[str]:
    found: list[str] = []
    for commit in git(repository, "rev-list", "--first-parent", "--min-parents=1", "HEAD"):
        changed = git(repository, "diff", "--name-only", f"{commit}~", commit)
        if any(TEST_FILE.search(path) for path in changed):
            found.append(commit)
        if len(found) == skip + count:
            break
    return found[skip:]


def verify(binary: str, repository: Path, commit: str) -> Counter[str]:
    """Prints one row, and under it whatever was not proven or was refused."""
    command = [binary, "-C", str(repository), "verify", "--json", f"{commit}~..{commit}"]
    began = time.monotonic()
    ran = subprocess.run(command, check=False, capture_output=True, text=True)
    row = f"{repository.name}\t{commit[:8]}\texit {ran.returncode}\t{time.monotonic() - began:.0f} s"
    if ran.returncode not in (0, 1):
        print(row, ran.stderr.strip()[-400:], sep="\n", flush=True)
        return Counter(unmeasurable=1)
    result = json.loads(ran.stdout)
    unproven = [test for test in result["tests"] if not test["proven"]]
    tests = len(result["tests"])
    print(f"{row}\t{tests - len(unproven)} of {tests} proven\t{len(result['notices'])} notices")
    for test in unproven:
        print(f"\t{'refused' if test['fails'] else 'unproven'}\t{test['id']}\t{test['reason']}")
    for violation in result["violations"]:
        print(f"\t{violation['kind']}\t{violation['path']}\t{violation['detail']}")
    print(end="", flush=True)
    return Counter(commits=1, alarms=ran.returncode, tests=tests, proven=tests - len(unproven))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repositories", nargs="+", type=Path, help="clones, ready to be tested")
    parser.add_argument("--commits", type=int, default=5, help="how many of each")
    parser.add_argument("--skip", type=int, default=0, help="leave out this many newer ones")
    parser.add_argument("--binary", default="tw-loop")
    args = parser.parse_args()
    total: Counter[str] = Counter()
    for repository in args.repositories:
        for commit in commits(repository, args.skip, args.commits):
            total.update(verify(args.binary, repository, commit))
    print(json.dumps(total))


if __name__ == "__main__":
    main()
