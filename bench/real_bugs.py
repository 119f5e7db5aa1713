"""Gives a tool each file that has a real bug, and scores what it reports against the package's later releases.

    python real_bugs.py BUGS.tsv RELEASES --out DIR --tools hunt session [-- FLAGS OF TW-LOOP]
    python real_bugs.py BUGS.tsv RELEASES --out DIR --tools ghostwriter crosshair --peers SITE_PACKAGES
    python real_bugs.py BUGS.tsv RELEASES --out DIR --tools hunt agent --base-url URL --agent PATH_OF_MINI

BUGS.tsv has the columns id, registry, package, buggy_version, fixed_version, file, function, failing_input and
expected. RELEASES holds each version as NAME-VERSION. `bwrap` must be on PATH. What DIR holds is not measured again.

A report is confirmed if its test is red in the buggy release and green in a later one. It finds a listed bug if it
is green in that bug's fixed release, and either that bug's fix alone turns it green or it names the function.
A kept test pins a listed bug if it is green in the buggy release, and that bug's fix alone turns it red.
Questions are counted apart from bugs.
"""

from __future__ import annotations

import argparse
import json
import re
import sys
import threading
import time
import traceback
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import asdict, dataclass
from pathlib import Path

from endpoints import Recorder, serving
from harness import Json, commit, git, kept, own_and_passed_flags, rows, tw_loop
from mini_agent import MiniAgent
from real_bugs_releases import Bug, Probe, Release, fix_alone, is_green, listed_input

PYTHON_ONLY = ["ghostwriter", "crosshair"]
#: Of the clock. A peer's own limit is of the processor.
SECONDS_PER_PEER = 3600
AGENT_TASK = """Find the bugs in {file}: results that its maintainers would agree are wrong.
For each bug, write one test that fails today and would pass once the bug is fixed. Put each test in a new file of its
own that needs no other: {first}, {second} and so on. Begin each file with a comment `function: NAME`, which names the
function at fault. Do not change any other file."""
FIX_LOCKS: dict[str, threading.Lock] = defaultdict(threading.Lock)


def claim(kind: str, function: str, probe: Probe) -> Json:
    return {"kind": kind, "function": function, "probes": [asdict(probe)]}


@dataclass
class Job:
    """One tool on one file. Each tool returns its `claims`, and may add the tests that it `kept`."""

    options: argparse.Namespace
    tool: str
    buggy: Release
    bugs: list[Bug]

    @property
    def file(self) -> str:
        return self.buggy.locate(self.bugs[0]["file"])

    @property
    def folder(self) -> Path:
        return Path(self.options.out, self.tool, f"{self.buggy.package}-{self.file.replace('/', '-')}")

    def session(self, *command: str) -> Json:
        options, root = self.options, self.buggy.root
        model = ["--model", options.model, "--base-url", options.base_url] if options.base_url else []
        flags = [*command, self.file, "--report-dir", str(self.folder), *model, *options.passed]
        run = tw_loop(options.binary, root, *flags, log=self.folder / "session.log")
        if run["exit"] != 0:
            raise RuntimeError(run.get("error") or run["stop"])

        def committed(iteration: Json) -> Probe:
            path, _, name = iteration["tests"][0].partition("::")
            return Probe(path, git(root, "show", f"{iteration['commit']}:{path}") + "\n", name)

        claims = [claim("fix", it["function"], committed(it)) for it in run["iterations"] if it["outcome"] == "fixed"]
        for it in run["findings"]:
            if it["test"]:
                path = str(Path(it["test_file"]).with_name(Path(self.buggy.new_test("claim")).name))
                tests = [it["test"], *(other["test"] for other in it["also"])]
                probes = [asdict(Probe(path, test)) for test in tests]
                claims.append({"kind": it["kind"], "function": it["function"], "probes": probes})
        return {
            "claims": claims,
            "kept": [asdict(committed(it)) for it in run["iterations"] if it["outcome"] == "kept"],
            "tokens": run["usage"]["prompt_tokens"] + run["usage"]["completion_tokens"],
        }

    def peer(self) -> Json:
        module = self.file.removeprefix("src/").removesuffix(".py").removesuffix("/__init__").replace("/", ".")
        driver = Path(__file__).with_name("real_bugs_peers.py").read_text()
        with self.buggy.copy() as place:
            done = place.run(["python", "-B", "-c", driver, self.tool, module], place.root, SECONDS_PER_PEER)
        (self.folder / "peer.log").write_text(done.stderr)
        found, path = map(json.loads, done.stdout.splitlines()), self.buggy.new_test("claim")
        claims = [claim("bug", it["function"], Probe(path, it["code"], "test_claim")) for it in found]
        return {"claims": claims, "crashed": done.returncode != 0}

    def agent(self) -> Json:
        recorder = Recorder(self.options.base_url, self.folder / "answers")
        task = AGENT_TASK.format(
            file=self.file, first=self.buggy.new_test("bug_1"), second=self.buggy.new_test("bug_2")
        )
        with self.buggy.copy() as place, serving(recorder) as url:
            commit(place.root, {})
            ending = MiniAgent(self.options.agent, self.options.model, url).work(task, place, self.folder)
            claims = []
            for path in sorted(place.root.glob(self.buggy.new_test("bug_*"))):
                named = re.search(r"function: *(\S+)", code := path.read_text())
                claims.append(claim("bug", named[1] if named else "", Probe(str(path.relative_to(place.root)), code)))
        return {"claims": claims, "tokens": recorder.tokens, "crashed": ending != "Submitted"}

    def generate(self) -> Json:
        started = time.monotonic()
        return {**TOOLS[self.tool](self), "seconds": time.monotonic() - started}

    def fix_of(self, bug: Bug) -> Json:
        with FIX_LOCKS[bug["id"]]:
            fix: Json = kept(self.options.fixes / f"{bug['id']}.json", lambda: fix_alone(bug, self.buggy))
        return fix

    def score(self, work: Json) -> Json:
        with ExitStack() as stack:
            today = stack.enter_context(self.buggy.copy())
            later = {it.root.name.rpartition("-")[2]: stack.enter_context(it.copy()) for it in self.buggy.later()}

            def judge(it: Json) -> Json:
                probes = [Probe(**probe) for probe in it["probes"]]
                runs = [(probe, [name for name, place in later.items() if is_green(place, probe)]) for probe in probes]
                runs = [(probe, versions) for probe, versions in runs if versions and not is_green(today, probe)]
                mended = [(bug, probe) for bug in self.bugs for probe, green in runs if bug["fixed_version"] in green]
                caused = {bug["id"] for bug, probe in mended if is_green(today, probe, self.fix_of(bug))}
                named = [bug["id"] for bug, _ in mended if names_function(it["function"], bug)]
                verdict = {"confirmed": bool(runs), "by_cause": sorted(caused), "by_name": [] if caused else named[:1]}
                return {"kind": it["kind"], "function": it["function"], **verdict}

            def pinned_by(probe: Probe) -> list[str]:
                if not is_green(today, probe):
                    return []
                broken = [bug for bug in self.bugs if not is_green(later[bug["fixed_version"]], probe)]
                return [bug["id"] for bug in broken if not (fix := self.fix_of(bug)) or not is_green(today, probe, fix)]

            pins = [{"test": it["name"], "bugs": pinned_by(Probe(**it))} for it in work.get("kept", [])]
            return {**work, "claims": [judge(it) for it in work["claims"]], "kept": pins}

    def control(self) -> Json:
        """Reports the table's own inputs, which shows that the releases run and that the scoring can find each bug."""
        return {
            "claims": [claim("bug", bug["function"].split()[0], listed_input(bug, self.buggy)) for bug in self.bugs]
        }

    def result(self) -> Json | None:
        self.folder.mkdir(parents=True, exist_ok=True)
        try:
            work = kept(self.folder / "work.json", self.generate)
            score: Json = kept(self.folder / "score.json", lambda: self.score(work))
        except Exception:
            print(f"{self.folder} failed:\n{traceback.format_exc()}", file=sys.stderr)
            return None
        print(row(f"{self.tool} {self.folder.name}", len(self.bugs), [score]), file=sys.stderr)
        return score


TOOLS: dict[str, Callable[[Job], Json]] = {
    "hunt": lambda job: job.session("hunt"),
    "session": Job.session,
    "agent": Job.agent,
    "control": Job.control,
    **dict.fromkeys(PYTHON_ONLY, Job.peer),
}


def names_function(name: str, bug: Bug) -> bool:
    """The table gives a function, and in brackets perhaps its public caller. A module's name may come before either."""
    return any(f".{name}".endswith(f".{listed}") for listed in re.findall(r"[\w.]+", bug["function"]))


HEADER = """\
| Tool | Found | Which (* by name only) | Only asked | Reports | Confirmed | Questions | Fixes, unconfirmed | Kept \
| Pinned | Crashed | Seconds | Tokens |
|---|---|---|---|---|---|---|---|---|---|---|---|---|"""


def row(title: str, listed: int, scores: list[Json]) -> str:
    claims = [it for score in scores for it in score["claims"]]
    reports, fixes = [it for it in claims if it["kind"] != "question"], [it for it in claims if it["kind"] == "fix"]
    tests = [it for score in scores for it in score["kept"]]

    def ids(among: list[Json], *keys: str) -> set[str]:
        return {bug for it in among for key in keys for bug in it[key]}

    def shown(bugs: set[str], starred: Callable[[str], bool] = lambda _: False) -> str:
        return " ".join(bug + "*" * starred(bug) for bug in sorted(bugs, key=int)) or "none"

    found = ids(reports, "by_cause", "by_name")
    cells = [
        title,
        f"{len(found)} of {listed}",
        shown(found, lambda bug: bug not in ids(reports, "by_cause")),
        shown(ids(claims, "by_cause", "by_name") - found),
        len(reports),
        sum(it["confirmed"] for it in reports),
        len(claims) - len(reports),
        f"{len(fixes)}, {sum(not it['confirmed'] for it in fixes)}",
        len(tests),
        shown(ids(tests, "bugs")),
        *(round(sum(score.get(key, 0) for score in scores)) for key in ("crashed", "seconds", "tokens")),
    ]
    return f"| {' | '.join(map(str, cells))} |"


def absolute(path: str) -> Path:
    return Path(path).absolute()


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("bugs", type=Path)
    parser.add_argument("releases", type=absolute)
    parser.add_argument("--out", type=absolute, required=True)
    parser.add_argument("--tools", nargs="+", choices=list(TOOLS), default=["hunt"])
    parser.add_argument("--only", nargs="+", help="ids of bugs, registries, or packages")
    parser.add_argument("--jobs", type=int, default=1, help="files at once")
    parser.add_argument("--binary", default="tw-loop")
    parser.add_argument("--base-url")
    parser.add_argument("--model", default="model")
    parser.add_argument("--agent", type=absolute, help="the `mini` command of mini-swe-agent")
    parser.add_argument("--peers", type=absolute, help="a folder of packages with hypothesis and crosshair")
    own, passed = own_and_passed_flags()
    options = parser.parse_args(own)
    if "agent" in options.tools and not (options.agent and options.base_url):
        parser.error("the agent needs --agent and --base-url")
    if set(PYTHON_ONLY) & set(options.tools) and not options.peers:
        parser.error("the peers need --peers")
    options.passed, options.fixes = passed, options.releases / ".fixes"
    return options


def jobs_of(tool: str, options: argparse.Namespace) -> list[Job]:
    """A file that is chosen is scored on all its bugs."""
    by_file: dict[tuple[str, str], list[Bug]] = {}
    for bug in rows(options.bugs):
        by_file.setdefault((f"{Path(bug['package']).name}-{bug['buggy_version']}", bug["file"]), []).append(bug)

    def is_chosen(bug: Bug) -> bool:
        words = options.only or [bug["id"]]
        is_named = any(word in (bug["id"], bug["registry"], Path(bug["package"]).name) for word in words)
        return is_named and (tool not in PYTHON_ONLY or bug["registry"] == "pypi")

    libraries = [options.peers] if tool in PYTHON_ONLY else []
    return [
        Job(options, tool, Release(options.releases / folder, [options.out], libraries), bugs)
        for (folder, _), bugs in by_file.items()
        if any(map(is_chosen, bugs))
    ]


def main() -> int:
    options = parse_options()
    options.fixes.mkdir(exist_ok=True)
    jobs = [job for tool in options.tools for job in jobs_of(tool, options)]
    with ThreadPoolExecutor(options.jobs) as pool:
        results = list(zip(jobs, pool.map(Job.result, jobs), strict=True))
    print(HEADER)
    for tool in options.tools:
        own = [(job, score) for job, score in results if job.tool == tool]
        print(row(tool, sum(len(job.bugs) for job, _ in own), [score for _, score in own if score]))
    failed = [str(job.folder) for job, score in results if not score]
    if failed:
        print("These gave no result, and count as nothing found:", *failed, sep="\n  ")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
