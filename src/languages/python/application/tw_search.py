"""Tries plans and their variations, while the target has gaps."""

from __future__ import annotations

import ast
import contextlib
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from tw_extras import Setting, remedy
from tw_host import TEST
from tw_plans import Plan, Trial
from tw_project import tree_of
from tw_script import INDENT
from tw_terms import Code, Seen, Unbuildable, words
from tw_watch import Watcher
from tw_world import World

MOST_RUNS = 400
MOST_RUNS_FOR_ONE = 24
SECONDS = 300


class NeedsServices(Exception):
    """The application's database is a server, and this run was given none."""


@dataclass
class Obstacle:
    """Why a plan came to nothing."""

    code: Code
    reason: str
    # The run that met it, if it came to one.
    trial: Trial | None = None


class Search:
    def __init__(self, world: World) -> None:
        self.world = world
        self.gaps = world.project.gaps
        self.statements = statement_lines(tree_of(world.project.target))
        self.trials: list[Trial] = []
        # Trials that show a guard at work, and may add no line.
        self.guards: list[Trial] = []
        # The functions that only a framework calls.
        self.entries: set[str] = set()
        self.failed: list[Trial] = []
        self.known: dict[tuple[str, ...], Trial] = {}
        self.runs = 0
        self.ends = time.monotonic() + SECONDS
        self.obstacles: list[Obstacle] = []

    def has_budget(self) -> bool:
        return self.runs < MOST_RUNS and time.monotonic() < self.ends

    def begin(self, code: Code, make: Callable[[], Plan]) -> Trial | None:
        """Runs the first plan for the `code`, if there are values for one."""
        try:
            return self.run(make())
        except Unbuildable as error:
            self.defer(code, str(error))
            return None

    def defer(self, code: Code, reason: str) -> None:
        self.obstacles.append(Obstacle(code, reason))

    def run(self, plan: Plan) -> Trial | None:
        """Notes what comes of it. A trial that is known already keeps the plan, and so the name, that it has."""
        try:
            trial = self.past_obstacles(plan)
        except Unbuildable as error:
            self.defer(plan.code, str(error))
            return None
        if all(it is not trial for it in (*self.trials, *self.failed)):
            trial.origin = plan
            (self.failed if trial.seen.obstacle else self.trials).append(trial)
            self.obstacles += [Obstacle(plan.code, f"it {trial.seen.obstacle}", trial)] * bool(trial.seen.obstacle)
        return trial

    def past_obstacles(self, plan: Plan) -> Trial:
        """With whatever it takes, as far as anything helps."""
        trial = self.attempt(plan)
        extra = remedy(self.world, trial.seen, plan.code.text, plan.may_raise) if trial.seen.obstacle else None
        return trial if extra is None or extra in plan.extras else self.past_obstacles(plan.plus(extra))

    def attempt(self, plan: Plan, again: bool = False) -> Trial:
        script = plan.script(self.world)
        # Naming the session's fixture brings it in, for the look at the tables.
        lines = [
            script.stage.session,
            *script.at_hand,
            *script.implied_fixtures(),
            *script.arrange,
            "tw_loop.act(locals(), globals())",
            *script.action(),
            "tw_loop.done(locals())",
        ]
        body = script.body(["with tw_loop:", *(INDENT + it for it in lines)], needs_session=True)
        text = script.file({TEST: body}, script.stage, is_trial=True)
        key = (text, *plan.afterwards)
        if key in self.known and not again:
            return self.known[key]
        self.runs += 1
        watcher = Watcher(self.world, script, plan.watch, plan.refreshes)
        report, failure = self.world.host.run(text, watcher)
        seen, is_done, wants_services = report or (Seen(), False, False)
        if wants_services:
            raise NeedsServices
        if failure or not is_done:
            seen.obstacle = seen.obstacle or f"ends in {failure or 'a skip'}"
        seen.arcs = {(self.statements.get(a, a), self.statements.get(b, b)) for a, b in seen.arcs}
        trial = Trial(plan, seen, self.gaps & ({(b,) for _, b in seen.arcs} | seen.arcs), plan)
        self.known.setdefault(key, trial)
        return trial

    def is_open(self, code: Code) -> bool:
        filled = set().union(*(it.fills for it in self.trials if it.is_telling))
        return any(gap[0] in code.lines for gap in self.gaps - filled)

    def grow(self, first: Trial) -> None:
        """Varies a trial, and each variation that takes a new way, while its code has gaps."""
        way, waiting, ends = set(first.seen.way), [first], self.runs + MOST_RUNS_FOR_ONE
        enriched: list[Plan] = []
        while waiting:
            trial = waiting.pop(0)
            origin, seen = trial.origin, trial.seen
            lacks_data = trial is first or (origin.is_query and origin not in enriched)
            richer = buildable(origin.with_data(self.world, seen)) if lacks_data else []
            enriched += richer
            # Each parameter of a query needs rows of its own.
            ends += len(richer) * origin.is_query
            for plan in [*richer, *buildable(origin.variations(self.world, seen)), *self.with_other_settings(origin)]:
                if self.runs >= ends or not self.has_budget():
                    return
                if not (plan in richer or self.is_open(plan.code)):
                    break
                varied = self.run(plan)
                if varied and varied.origin is plan and plan.case:
                    varied.change = trial.change if plan.case == origin.case else (origin, plan)
                if not varied or varied.seen.way <= way:
                    continue
                way |= varied.seen.way
                if not plan.case and (plan not in richer or seen.obstacle or not trial.plan.is_ordinary(seen)):
                    # It is what the first should have been, such as a request that is let in.
                    first, waiting = varied, [varied, *waiting]
                    break
                waiting.append(varied)

    def with_other_settings(self, plan: Plan) -> Iterator[Plan]:
        switches = self.world.web.switches(plan.code.text) if self.world.web and not plan.case else {}
        for name, is_on in switches.items():
            yield plan.plus(Setting(name, not is_on), f"{words(name)} {'off' if is_on else 'on'}")


def buildable(plans: Iterator[Plan]) -> list[Plan]:
    """Up to the first for which there is no value."""
    found: list[Plan] = []
    with contextlib.suppress(Unbuildable):
        found.extend(plans)
    return found


def statement_lines(tree: ast.Module) -> dict[int, int]:
    """The first line of each line's statement, which is the one that coverage.py counts."""
    first = {}
    for node in ast.walk(tree):
        if isinstance(node, (ast.stmt, ast.ExceptHandler)):
            body = getattr(node, "body", None)
            end = body[0].lineno - 1 if body else node.end_lineno or node.lineno
            first.update(dict.fromkeys(range(node.lineno, end + 1), node.lineno))
    return first
