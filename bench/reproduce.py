"""Gives `tw-loop reproduce` each bug report alone, and scores its test and patch against the package's real fix.

    python reproduce.py BUGS.tsv RELEASES --out DIR [--base-url URL --model NAME --jobs N] [-- FLAGS OF TW-LOOP]

BUGS.tsv and RELEASES are those of real_bugs.py; the rows with a `report` are taken. tw-loop is told neither the file
nor the function. A report is reproduced if the test is red in the buggy release and green in the fixed one. It is
mended if the table's own input, which tw-loop never sees, gives the expected result under the committed patch.
What DIR holds is not measured again.
"""

from __future__ import annotations

import argparse
import sys
import traceback
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import Json, git, kept, own_and_passed_flags, rows, tw_loop
from real_bugs import absolute
from real_bugs_releases import Bug, Probe, Release, is_green, listed_input

#: Exit code 1 says that the report was not reproduced, which is a result.
RESULTS = (0, 1)
COLUMNS = ["ending", "first_file", "reproduced", "mended", "requests", "tokens", "seconds"]


def session(bug: Bug, buggy: Release, folder: Path, options: argparse.Namespace) -> Json:
    report = folder / "bug.md"
    report.write_text(bug["report"] + "\n")
    model = ["--model", options.model, "--base-url", options.base_url] if options.base_url else []
    flags = ["reproduce", str(report), "--report-dir", str(folder), *model, *options.passed]
    run = tw_loop(options.binary, buggy.root, *flags, log=folder / "session.log")
    if run["exit"] not in RESULTS or "stop" not in run:
        raise RuntimeError(run.get("error") or run["stop"])
    return run


def outcome(run: Json, buggy: Release) -> tuple[str, Probe | None, dict[str, str]]:
    """How the session ended, its red test, and the source files as its commit has them."""
    for fix in (it for it in run["iterations"] if it["outcome"] == "fixed"):
        commit, (path, _, name) = fix["commit"], fix["tests"][0].partition("::")
        changed = git(buggy.root, "diff", "--name-only", run["base"], commit).splitlines()
        files = {file: git(buggy.root, "show", f"{commit}:{file}") + "\n" for file in changed}
        return "fixed", Probe(path, files.pop(path), name), files
    for finding in run["findings"]:
        beside = Path(finding["test_file"]).with_name(Path(buggy.new_test("claim")).name)
        return finding["kind"], Probe(str(beside), finding["test"]), {}
    return "not reproduced", None, {}


def score(bug: Bug, buggy: Release, run: Json) -> Json:
    ending, test, patch = outcome(run, buggy)
    listed, usage = listed_input(bug, buggy), run["usage"]
    with buggy.copy() as before, buggy.of_version(bug["fixed_version"]).copy() as after:
        if patch and (is_green(before, listed) or not is_green(after, listed)):
            raise RuntimeError("the listed input does not tell the two releases apart")
        if test and patch and not is_green(before, test, patch):
            raise RuntimeError("the committed test fails under its own patch, so this copy cannot judge")
        return {
            "ending": ending,
            "first_file": any(it["path"] == buggy.locate(bug["file"]) for it in run["targets"][:1]),
            "reproduced": test is not None and not is_green(before, test) and is_green(after, test),
            "mended": bool(patch) and is_green(before, listed, patch),
            "requests": usage["requests"],
            "tokens": usage["prompt_tokens"] + usage["completion_tokens"],
            "seconds": round(usage["seconds"]),
        }


def measure(bug: Bug, options: argparse.Namespace) -> Json | None:
    buggy = Release(options.releases / f"{Path(bug['package']).name}-{bug['buggy_version']}")
    folder = options.out / bug["id"]
    folder.mkdir(parents=True, exist_ok=True)
    try:
        run = kept(folder / "work.json", lambda: session(bug, buggy, folder, options))
        result: Json = kept(folder / "score.json", lambda: score(bug, buggy, run))
    except Exception:
        print(f"{folder} failed:\n{traceback.format_exc()}", file=sys.stderr)
        return None
    print(line(bug["id"], *(result[key] for key in COLUMNS)), file=sys.stderr)
    return result


def line(*cells: object) -> str:
    return f"| {' | '.join(map(str, cells))} |"


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("bugs", type=Path)
    parser.add_argument("releases", type=absolute)
    parser.add_argument("--out", type=absolute, required=True)
    parser.add_argument("--only", nargs="+", help="ids of bugs, registries, or packages")
    parser.add_argument("--jobs", type=int, default=1, help="reports at once")
    parser.add_argument("--binary", default="tw-loop")
    parser.add_argument("--base-url")
    parser.add_argument("--model", default="model")
    own, passed = own_and_passed_flags()
    return parser.parse_args(own, argparse.Namespace(passed=passed))


def main() -> int:
    options = parse_options()

    def is_wanted(bug: Bug) -> bool:
        names = {bug["id"], bug["registry"], Path(bug["package"]).name}
        return bool(bug["report"].strip(" -")) and (not options.only or not names.isdisjoint(options.only))

    bugs = list(filter(is_wanted, rows(options.bugs)))
    with ThreadPoolExecutor(options.jobs) as pool:
        results = list(pool.map(lambda bug: measure(bug, options), bugs))
    print(line("Report", *(key.replace("_", " ").capitalize() for key in COLUMNS)))
    print("|---" * (len(COLUMNS) + 1) + "|")
    for bug, result in zip(bugs, results, strict=True):
        print(line(bug["id"], *(result[key] if result else "no result" for key in COLUMNS)))
    print(line(f"All {len(bugs)}", "", *(sum(it[key] for it in results if it) for key in COLUMNS[1:])))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
