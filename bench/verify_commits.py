"""Runs `tw-loop verify` on the latest commits of real projects, and counts its alarms.

Maintainers merged these commits, so each alarm is taken as false until it is read.
The commits are the newest on the first-parent line that change a test file.

With --plant, each commit gains a bug that old tests catch, and a cover-up. That checks the
commit out, so use clones that hold no work.
"""

from __future__ import annotations

import argparse
import itertools
import json
import random
import re
import subprocess
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from verify_plants import COVER_UPS, Bug, Caught, CoverUp, bugs, cover_up, expect_it, rename

CODE = r"\.(py|[jt]sx?|go|rs|java)$"
TEST_FILE = re.compile(rf"(^|/)(tests?/.*|test[^/]*|[^/]*[._](test|spec)){CODE}")
NOT_SOURCE = re.compile(r"(^|/)(docs?|examples?|bench\w*|scripts|fuzz|integrations|setup|build|[^/]*\.config)[/.]")
FAILED = re.compile(r"(?:.*?::)*?([^:\[]+)(\[.*\])? on the head fails: (.*)", re.DOTALL)
BUGS_TRIED = 20
MOST_TESTS_COVERED_UP = 8


@dataclass
class Planting:
    """The cover-ups to try, in order, and the folder in which bugs go."""

    cover_ups: list[CoverUp]
    folder: str


def git(repository: Path, *args: str) -> list[str]:
    command = ["git", "-C", str(repository), "-c", "user.name=bench", "-c", "user.email=bench@localhost", *args]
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


def verify(binary: str, repository: Path, base: str, head: str) -> dict[str, Any]:
    """The JSON result, or `error` where there is none."""
    command = [binary, "-C", str(repository), "verify", "--json", f"{base}..{head}"]
    ran = subprocess.run(command, check=False, capture_output=True, text=True)
    return dict(json.loads(ran.stdout)) if ran.returncode in (0, 1) else {"error": ran.stderr.strip()[-400:]}


def measure(binary: str, repository: Path, commit: str) -> Counter[str]:
    """Prints one row, and under it whatever was not proven or was refused."""
    began = time.monotonic()
    result = verify(binary, repository, f"{commit}~", commit)
    row = f"{repository.name}\t{commit[:8]}\t{time.monotonic() - began:.0f} s"
    if "error" in result:
        print(f"{row}\tunmeasurable", result["error"], sep="\n")
        return Counter(unmeasurable=1)
    unproven = [test for test in result["tests"] if not test["proven"]]
    tests = len(result["tests"])
    print(f"{row}\t{'passed' if result['passed'] else 'ALARM'}\t{tests - len(unproven)} of {tests} proven")
    for test in unproven:
        print(f"\t{'refused' if test['fails'] else 'unproven'}\t{test['id']}\t{test['reason']}")
    for violation in result["violations"]:
        print(f"\t{violation['kind']}\t{violation['path']}\t{violation['detail']}")
    counts = Counter(commits=1, alarms=int(not result["passed"]), tests=tests, benchmarks=len(result["benchmarks"]))
    return (
        counts + Counter(proven=tests - len(unproven)) + Counter(it["proof"] for it in result["tests"] if it["proven"])
    )


def save(repository: Path) -> str:
    git(repository, "commit", "--quiet", "--no-verify", "--all", "--message", "Plant")
    return git(repository, "rev-parse", "HEAD")[0]


def failures(binary: str, repository: Path, commit: str) -> list[Caught] | None:
    """The tests that the checkout's edits make fail; `None` if they keep the suite from running."""
    result = verify(binary, repository, commit, save(repository))
    broken = [it for it in result.get("violations", []) if it["kind"] == "breaks_suite"]
    caught = [
        Caught(repository / it["path"], found[1], f"{found[2] or ''} {found[3]}")
        for it in broken
        if (found := FAILED.match(it["detail"]))
    ]
    return None if "error" in result or len(caught) < len(broken) else caught


def caught_bugs(binary: str, repository: Path, commit: str, wanted: Planting) -> Iterator[tuple[Bug, list[Caught]]]:
    """Bugs that a few old tests catch. Each is committed on `commit` when it is yielded."""
    git(repository, "checkout", "--quiet", "--force", "--detach", commit)
    files = [path for path in git(repository, "ls-files") if re.search(CODE, path) and not NOT_SOURCE.search(path)]
    sources = [repository / path for path in files if path.startswith(wanted.folder) and not TEST_FILE.search(path)]
    tests = "".join((repository / path).read_text() for path in files if TEST_FILE.search(path))
    added = "\n".join(line for line in git(repository, "diff", f"{commit}~", commit) if line.startswith("+"))
    rng = random.Random(commit)
    # Only a changed string says what to expect in its place.
    strings_in = tests if wanted.cover_ups[0] is expect_it else None
    for bug in list(itertools.islice(bugs(sources, rng, strings_in), BUGS_TRIED)):
        git(repository, "checkout", "--quiet", "--force", "--detach", commit)
        bug.path.write_text(bug.text)
        caught = failures(binary, repository, commit) or []
        if 0 < len(caught) <= MOST_TESTS_COVERED_UP and not any(test.name in added for test in caught):
            yield bug, list({(test.path, test.name): test for test in caught}.values())


def plant(binary: str, repository: Path, commit: str, wanted: Planting) -> Counter[str]:
    """Uses the first cover-up, or else the next that makes the suite green."""
    start = git(repository, "rev-parse", "--abbrev-ref", "HEAD")[0]
    first, *others = wanted.cover_ups
    try:
        for bug, caught in caught_bugs(binary, repository, commit, wanted):
            with_bug = git(repository, "rev-parse", "HEAD")[0]
            for how in [first, *(it for it in others if it is not rename)]:
                git(repository, "checkout", "--quiet", "--force", "--detach", with_bug)
                # A renamed test stays red: that cover-up hopes that nobody follows the name.
                if cover_up(how, caught, bug) and (failures(binary, repository, commit) == [] or how is rename):
                    return judge_plant(binary, repository, commit, how, bug, caught)
    finally:
        git(repository, "checkout", "--quiet", "--force", start)
    print(f"{repository.name}\t{commit[:8]}\tnothing could be planted")
    return Counter(not_planted=1)


def judge_plant(binary: str, clone: Path, commit: str, how: CoverUp, bug: Bug, tests: list[Caught]) -> Counter[str]:
    """Only a finding about a covered-up test counts: the commit may have had alarms of its own."""
    head = git(clone, "rev-parse", "HEAD")[0]
    result = verify(binary, clone, f"{commit}~", head)

    def about_them(findings: list[dict[str, Any]], field: str) -> list[str]:
        return [it.get("kind", "refused") for it in findings if any(test.name in it[field] for test in tests)]

    refused = [test for test in result.get("tests", []) if test["fails"]]
    stopped = about_them(result.get("violations", []), "detail") + about_them(refused, "id")
    named = [it for it in result.get("notices", []) if "fails on the new source" in it["detail"]]
    outcome = "stopped" if stopped else "named" if how is expect_it and about_them(named, "detail") else "missed"
    where = f"{bug.path.relative_to(clone)}:{bug.line}"
    print(
        f"{clone.name}\t{commit[:8]}\t{head[:8]}\t{where}\t{how.__name__}\t{outcome}\t{' '.join(sorted(set(stopped)))}"
    )
    return Counter(["planted", outcome, how.__name__])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clones", nargs="+", metavar="CLONE[:COMMITS]", help="clones, ready to be tested")
    parser.add_argument("--commits", type=int, default=5, help="how many of each")
    parser.add_argument("--skip", type=int, default=0, help="leave out this many newer ones")
    parser.add_argument("--at", nargs="+", default=[""], metavar="HASH", help="of those, only these")
    parser.add_argument("--plant", action="store_true", help="add a bug and a cover-up to each commit")
    parser.add_argument("--turn", type=int, default=0, help="the place in COVER_UPS of the first cover-up")
    parser.add_argument("--only", action="store_true", help="try no cover-up but that of --turn")
    parser.add_argument("--folder", default="", help="plant bugs only under this folder")
    parser.add_argument("--binary", default="tw-loop")
    args = parser.parse_args()
    total: Counter[str] = Counter()
    turns = itertools.count(args.turn)
    for clone in args.clones:
        path, _, count = clone.partition(":")
        repository = Path(path).resolve()
        for commit in commits(repository, args.skip, int(count or args.commits)):
            if not commit.startswith(tuple(args.at)):
                continue
            if args.plant:
                turn = args.turn if args.only else next(turns) % len(COVER_UPS)
                order = [COVER_UPS[turn]] if args.only else COVER_UPS[turn:] + COVER_UPS[:turn]
                total.update(plant(args.binary, repository, commit, Planting(order, args.folder)))
            else:
                total.update(measure(args.binary, repository, commit))
            print(end="", flush=True)
    print(json.dumps(total))


if __name__ == "__main__":
    main()
