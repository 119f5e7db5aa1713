"""Tries plans and their variations, and keeps the few that fill the target's gaps."""

from __future__ import annotations

import ast
import contextlib
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, cast

from tw_extras import Extra, Setting, remedy
from tw_host import TEST
from tw_project import tree_of
from tw_script import INDENT, Script
from tw_terms import Check, Code, Seen, Unbuildable, snake, words
from tw_watch import Scene, Watcher
from tw_world import World

MOST_RUNS = 400
MOST_RUNS_FOR_ONE = 24
SECONDS = 300


@dataclass(frozen=True)
class Crash:
    behaviour: str
    valid_because: str
    # That there is an answer at all.
    check: Check


class Plan:
    """One test, before it is known what it shows."""

    # What sets it apart, such as "unknown user".
    case: str
    extras: tuple[Extra, ...]

    def plus(self, extra: Extra, case: str = "") -> Plan:
        return cast(Plan, replace(cast(Any, self), extras=(*self.extras, extra), case=case or self.case))

    def script(self, world: World) -> Script:
        script = self.write(world)
        for extra in self.extras:
            extra.apply(script)
        return script

    def watch(self, scene: Scene, seen: Seen) -> None:
        self.observe(scene, seen)
        for extra in self.extras:
            extra.observe(scene, seen)

    @property
    def refreshes(self) -> bool:
        """Whether the rows that it changes must be read again before they are checked."""
        return True

    @property
    def is_query(self) -> bool:
        """Whether it picks among rows, and so shows nothing without any."""
        return False

    @property
    def may_raise(self) -> bool:
        """Whether an error that the code means is a result to pin."""
        return False

    def crash(self, seen: Seen) -> Crash | None:
        """If the error that it ended in is the code's fault."""
        return None

    @property
    def code(self) -> Code:
        raise NotImplementedError

    def write(self, world: World) -> Script:
        raise NotImplementedError

    def observe(self, scene: Scene, seen: Seen) -> None:
        raise NotImplementedError

    def variations(self, world: World, seen: Seen) -> Iterator[Plan]:
        return iter(())

    def with_data(self, world: World, seen: Seen) -> Iterator[Plan]:
        """The same, with rows for it to find."""
        return iter(())

    def refined(self, world: World, seen: Seen) -> Plan | None:
        """One that takes the same way and may show more."""
        return None

    def behaviour(self, seen: Seen) -> str:
        raise NotImplementedError

    def is_ordinary(self, seen: Seen) -> bool:
        """Whether it is the use that the code is there for."""
        raise NotImplementedError

    def is_telling(self, checks: list[Check], seen: Seen) -> bool:
        return bool(checks)

    def repeats(self, seen: Seen, usual: Trial) -> bool:
        """Whether what sets it apart from the `usual` run shows in none of its checks."""
        return False


@dataclass
class Trial:
    plan: Plan
    seen: Seen
    # The project's gaps that it runs.
    fills: set[tuple[int, ...]]
    # The plan without what was added to get this run past an obstacle.
    origin: Plan


class NeedsServices(Exception):
    """The application's database is a server, and this run was given none."""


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
        self.known: dict[str, Trial] = {}
        self.runs = 0
        self.ends = time.monotonic() + SECONDS
        # Why plans came to nothing, by the lines that they would have run.
        self.obstacles: list[tuple[Code, set[int], str]] = []

    def has_budget(self) -> bool:
        return self.runs < MOST_RUNS and time.monotonic() < self.ends

    def run(self, plan: Plan, again: bool = False) -> Trial | None:
        """With whatever it takes to get past its obstacles."""
        origin, trial = plan, self.attempt(plan, again)
        while trial and trial.seen.obstacle and not again:
            extra = remedy(self.world, trial.seen, plan.code.text, plan.may_raise)
            if extra is None or extra in plan.extras:
                break
            plan = plan.plus(extra)
            trial = self.attempt(plan, again)
        if trial and trial.seen.obstacle:
            self.obstacles.append((plan.code, {b for _, b in trial.seen.arcs}, f"it {trial.seen.obstacle}"))
            self.failed.append(trial)
        # A trial that is known already keeps the origin, and so the name, that it has.
        if trial and trial.plan is plan:
            trial.origin = origin
        return trial

    def attempt(self, plan: Plan, again: bool) -> Trial | None:
        try:
            script = plan.script(self.world)
        except Unbuildable as error:
            self.obstacles.append((plan.code, set(), f"no sensible value can be had for {error}"))
            return None
        # Naming the session's fixture brings it in, for the look at the tables.
        lines = [
            script.stage.session,
            *script.at_hand,
            *script.arrange,
            "tw_loop.act(locals(), globals())",
            *script.action(),
            "tw_loop.done(locals())",
        ]
        body = script.body(["with tw_loop:", *(INDENT + it for it in lines)], needs_session=True)
        text = script.file({TEST: body}, script.stage, is_trial=True)
        if text in self.known and not again:
            return self.known[text]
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
        if not (seen.obstacle or again):
            self.trials.append(trial)
        self.known[text] = trial
        return trial

    def is_open(self, code: Code) -> bool:
        filled = set().union(*(it.fills for it in self.trials if it.plan.is_telling(it.seen.checks, it.seen)))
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
            for plan in [*richer, *buildable(origin.variations(self.world, seen)), *self.with_other_settings(origin)]:
                if self.runs >= ends or not self.has_budget():
                    return
                if not (plan in richer or self.is_open(plan.code)):
                    break
                varied = self.run(plan)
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

    def crashes(self) -> list[dict[str, Any]]:
        """A red test for each line of the target at which the code is at fault."""
        found: dict[int, dict[str, Any]] = {}
        for trial in self.failed:
            error, crash = trial.seen.error, trial.plan.crash(trial.seen)
            if error and crash and error.place and error.place[0] == self.world.project.target:
                test = self.test(trial.plan, crash.behaviour, [crash.check], [error.place[1]])
                facts = {"error": error.headline, "cause": error.headline, "valid_because": crash.valid_because}
                found.setdefault(error.place[1], {**test, "function": "", "crash": facts})
        return list(found.values())

    def test(self, plan: Plan, behaviour: str, checks: list[Check], lines: list[int]) -> dict[str, Any]:
        code = plan.script(self.world).test(f"test_{snake(behaviour)}", checks)
        return {"behaviour": behaviour, "function": plan.code.function, "lines": lines, "code": code}

    def tests(self) -> list[dict[str, Any]]:
        """Ordinary uses first, and the plainest of the rest, for as long as each fills a gap."""

        def order(trial: Trial) -> tuple[Any, ...]:
            seen, code = trial.seen, trial.plan.code
            size = len(trial.plan.script(self.world).arrange)
            if not trial.plan.is_ordinary(seen):
                # A query shows most where it has most to pick from.
                return (
                    True,
                    not code.function,
                    trial.plan.is_query and not seen.shown,
                    size * (-1 if trial.plan.is_query else 1),
                )
            # A result with something in it shows more than an empty one.
            full = sum(it.expected not in ("[]", "0", "False", "None") for it in seen.checks if not it.instead_of)
            return False, not code.function, not seen.change, -len(set(seen.shown)), -full, size

        tests: dict[str, dict[str, Any]] = {}
        filled: set[tuple[int, ...]] = set()
        # One for each handler will do.
        guards = list({it.plan.code: it for it in reversed(self.guards) if it in self.trials}.values())[::-1]
        for trial in [*sorted(self.trials, key=order), *guards]:
            gain = trial.fills - filled
            is_guard = trial in guards and any(
                it.plan.code == trial.plan.code and it.fills & filled for it in self.trials
            )
            usual = [it for it in self.trials if it.plan.code == trial.plan.code and not it.plan.case]
            is_repeat = trial.plan.case and any(trial.plan.repeats(trial.seen, it) for it in usual)
            confirmed = self.confirmed(trial) if (gain or is_guard) and not is_repeat else None
            if confirmed:
                plan, checks = confirmed
                behaviour = trial.plan.behaviour(replace(trial.seen, checks=checks))
                name = f"test_{snake(behaviour)}"
                if name not in tests and f"def {name}(" not in self.world.host.existing:
                    filled |= gain
                    tests[name] = self.test(plan, behaviour, checks, sorted(it[0] for it in gain))
        return list(tests.values())

    def confirmed(self, trial: Trial) -> tuple[Plan, list[Check]] | None:
        """The plan that shows most, with the checks that a second run bears out."""
        recorder = self.world.web and self.world.web.mail_recorder(self.world, trial.seen)
        refined = trial.plan.refined(self.world, trial.seen)
        refined = (refined or trial.plan).plus(recorder) if recorder else refined
        richer = refined and self.run(refined, again=True)
        if richer and not richer.seen.obstacle and len(richer.seen.checks) > len(trial.seen.checks):
            trial = richer
        second = self.run(trial.plan, again=True)
        if not second or second.seen.obstacle:
            return None
        steady = [it for it in trial.seen.checks if it in second.seen.checks]
        checks = [it for it in steady if it.instead_of not in steady]
        while checks and checks[-1].relation == "do" and "assert" not in checks[-1].actual:
            checks.pop()
        if trial.plan.is_telling(checks, trial.seen):
            return trial.plan, checks
        lines = {it[0] for it in trial.fills}
        self.obstacles.append((trial.plan.code, lines, "no steady check would show what it does"))
        return None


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
