"""Four tasks for `tw-loop green`. Each is judged by further tests that the writer never sees.

green.py --out DIR -- --model NAME ...
"""

from __future__ import annotations

import argparse
import json
import shutil
import sys
from pathlib import Path

from harness import commit, git, own_and_passed_flags, passes, tw_loop

TASKS = Path(__file__).parent / "green_tasks"


def main() -> None:
    own, flags = own_and_passed_flags()
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--binary", default="tw-loop")
    options = parser.parse_args(own)

    solved = []
    for given in sorted(TASKS.glob("test_*.py")):
        task = given.stem.removeprefix("test_")
        root = options.out.resolve() / task
        shutil.rmtree(root, ignore_errors=True)
        commit(root, {given.name: given.read_text()})
        run = tw_loop(options.binary, root, "green", given.name, *flags)
        if run["exit"] == 0:
            git(root, "checkout", "--quiet", run["branch"])
        hidden = shutil.copy(TASKS / f"hidden_{task}.py", root)
        solved.append(passes([sys.executable, "-m", "unittest", Path(hidden).stem], root))
        result = {"exit": run["exit"], "refusals": len(run.get("refusals", [])), "hidden_tests_pass": solved[-1]}
        print(task, json.dumps(result), flush=True)
    sys.exit(0 if all(solved) else 1)


if __name__ == "__main__":
    main()
