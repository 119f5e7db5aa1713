"""Times `tw-loop rank` on generated repositories, against parsing their files and nothing else.

cargo build --release --bin tw-loop --example rank-parse
python3 bench/rank.py target/release
"""

from __future__ import annotations

import argparse
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import IO

FUNCTIONS_PER_FILE = 16
IMPORTS_PER_FILE = 8
COMMITS_PER_FILE = 2

PYTHON_FUNCTION = '''def total_{n}(items, rate={rate}):
    """The sum of the items' prices, with tax."""
    result = 0
    for item in items:
        if item.price < 0 or item.count is None:
            raise ValueError(f"bad item: {{item.name}}")
        elif item.count > {rate}:
            result += discount(item.price * item.count, rate)
        else:
            result += item.price * item.count
    return round(result * (1 + rate / 100), 2)

'''
TYPESCRIPT_FUNCTION = """/** The sum of the items' prices, with tax. */
export function total{n}(items: Item[], rate = {rate}): number {{
  let result = 0;
  for (const item of items) {{
    if (item.price < 0 || item.count === undefined) {{
      throw new Error(`bad item: ${{item.name}}`);
    }}
    result += item.count > {rate} ? discount(item.price, rate) : item.price * item.count;
  }}
  return Math.round(result * (1 + rate / 100));
}}

"""


@dataclass
class Cost:
    wall: float
    cpu: float
    megabytes: float


def path_of(number: int) -> str:
    """Three files in four are Python, and the rest TypeScript."""
    extension = "py" if number % 4 else "ts"
    return f"src/area{number // 500}/part{number // 25 % 20}/module{number}.{extension}"


def text_of(number: int, revision: int, files: int) -> str:
    """A file of 200 lines that imports others in its language."""
    chance = random.Random(number)
    others = [chance.randrange(files // 4) * 4 + number % 4 for _ in range(IMPORTS_PER_FILE)]
    stems = [path_of(other).removeprefix("src/").rpartition(".")[0] for other in others]
    if number % 4:
        imports = [f"from {stem.replace('/', '.')} import total_0\n" for stem in stems]
    else:
        imports = [f'import {{ total0 }} from "../../{stem}";\n' for stem in stems]
    template = PYTHON_FUNCTION if number % 4 else TYPESCRIPT_FUNCTION
    functions = [template.format(n=n, rate=revision + n) for n in range(FUNCTIONS_PER_FILE)]
    return "".join(imports + functions)


def write_history(stream: IO[str], files: int) -> None:
    """The first commit adds every file, and each later one changes three."""
    chance = random.Random(0)
    for commit in range(files * COMMITS_PER_FILE):
        stream.write("commit refs/heads/main\n")
        stream.write(f"committer A <a@example.com> {1_700_000_000 + commit} +0000\ndata 4\nEdit\n")
        for number in chance.sample(range(files), 3 if commit else files):
            text = text_of(number, commit, files)
            stream.write(f"M 644 inline {path_of(number)}\ndata {len(text)}\n{text}\n")


def write_report(stream: IO[str], files: int) -> None:
    chance = random.Random(0)
    for number in range(files):
        covered = chance.random()
        stream.write(f"SF:{path_of(number)}\n")
        for line, text in enumerate(text_of(number, 0, files).splitlines(), 1):
            if text.strip(" }"):
                stream.write(f"DA:{line},{int(chance.random() < covered)}\n")
            if "if " in text or "for " in text:
                for way in (0, 1):
                    stream.write(f"BRDA:{line},0,{way},{int(chance.random() < covered)}\n")
        stream.write("end_of_record\n")


def generate(root: Path, files: int) -> None:
    subprocess.run(["git", "init", "-q", "-b", "main", root], check=True)
    with tempfile.TemporaryFile("w+") as history:
        write_history(history, files)
        history.seek(0)
        subprocess.run(["git", "fast-import", "--quiet"], stdin=history, cwd=root, check=True)
    subprocess.run(["git", "reset", "-q", "--hard"], cwd=root, check=True)
    with (root / ".git/lcov.info").open("w") as report:
        write_report(report, files)
    (root / ".git/paths").write_text("".join(f"{path_of(n)}\n" for n in range(files)))


def measure(command: list[str], root: Path) -> Cost:
    with (root / ".git/paths").open() as paths, (root / ".git/output").open("w") as output:
        start = time.perf_counter()
        child = subprocess.Popen(command, cwd=root, stdin=paths, stdout=output)
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"{command[0]} failed")
    megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    return Cost(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, megabytes)


def median(costs: tuple[Cost, ...]) -> Cost:
    return Cost(
        statistics.median(cost.wall for cost in costs),
        statistics.median(cost.cpu for cost in costs),
        max(cost.megabytes for cost in costs),
    )


def compare(build: Path, files: int, runs: int) -> Cost:
    """Print one row of the table, and return what ranking cost."""
    parse = [str(build / "examples/rank-parse")]
    rank = [str(build / "tw-loop"), "rank", "--json", "--coverage-report", ".git/lcov.info"]
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        generate(root, files)
        # Taking turns spreads other load on the machine over both.
        pairs = [(measure(parse, root), measure(rank, root)) for _ in range(runs)]
        if len(json.loads((root / ".git/output").read_text())["targets"]) < 0.9 * files:
            sys.exit("rank skipped files that it should have ranked")
    floor, cost = (median(costs) for costs in zip(*pairs, strict=True))
    print(
        f"| {files:,} | {files * 200:,} | {files * COMMITS_PER_FILE:,} | {floor.wall:.2f} s "
        f"| {cost.wall:.2f} s | {cost.wall / floor.wall:.2f} | {cost.cpu / floor.cpu:.2f} "
        f"| {cost.megabytes:.0f} MB |"
    )
    return cost


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the folder that holds the release build")
    parser.add_argument("--files", type=int, default=5000)
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    print("| Files | Lines | Commits | Parsing alone | `rank` | Wall ratio | CPU ratio | Memory |")
    print("|---|---|---|---|---|---|---|---|")
    sizes = (arguments.files // 10, arguments.files)
    small, large = (compare(arguments.build.resolve(), files, arguments.runs) for files in sizes)
    print(
        f"\nTen times the size costs {large.wall / small.wall:.1f} times the wall time "
        f"and {large.cpu / small.cpu:.1f} times the CPU time."
    )


if __name__ == "__main__":
    main()
