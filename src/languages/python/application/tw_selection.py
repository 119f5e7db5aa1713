"""Turns trials into tests: the few that fill gaps, each with no set-up or condition that its checks do not show."""

from __future__ import annotations

import contextlib
import time
from dataclasses import replace
from typing import Any

from tw_extras import StandIn
from tw_plans import Plan, Trial
from tw_search import SECONDS, Obstacle, Search
from tw_terms import Check, Unbuildable, snake

MOST_SIMPLER = 12


def tests(search: Search) -> list[dict[str, Any]]:
    """Ordinary uses first, and the plainest of the rest, for as long as each fills a gap."""
    found: dict[str, dict[str, Any]] = {}
    filled: set[tuple[int, ...]] = set()
    tested = set()
    # One for each handler will do.
    guards = list({it.plan.code: it for it in reversed(search.guards) if it in search.trials}.values())[::-1]
    for trial in [*sorted(search.trials, key=lambda it: rank(search, it)), *guards]:
        is_guard = trial in guards and trial.plan.code in tested
        done = finished(search, trial) if trial.fills - filled or is_guard else None
        if done and (done.fills - filled or is_guard):
            behaviour = done.plan.behaviour(replace(trial.seen, checks=done.seen.checks))
            name = f"test_{snake(behaviour)}"
            if name not in found and f"def {name}(" not in search.world.host.existing:
                lines = sorted(it[0] for it in done.fills - filled)
                found[name] = test(search, done.plan, behaviour, done.seen.checks, lines)
                filled |= done.fills
                tested.add(trial.plan.code)
    return list(found.values())


def crashes(search: Search) -> list[dict[str, Any]]:
    """A red test for each line of the target at which the code is at fault."""
    found: dict[int, dict[str, Any]] = {}
    for trial in search.failed:
        error, crash = trial.seen.error, trial.plan.crash(trial.seen)
        if error and crash and error.place and error.place[0] == search.world.project.target:
            red = test(search, trial.plan, crash.behaviour, [crash.check], [error.place[1]])
            facts = {"error": error.headline, "cause": error.headline, "valid_because": crash.valid_because}
            found.setdefault(error.place[1], {**red, "function": "", "crash": facts})
    return list(found.values())


def obstacles(search: Search) -> list[dict[str, Any]]:
    """Those that no other run got past, the farthest first."""

    def lines(it: Obstacle) -> set[int]:
        return it.trial.lines if it.trial else set()

    def was_passed(it: Obstacle) -> bool:
        others = (one for one in search.trials if one.plan.code == it.code and one.is_telling)
        return bool(it.trial and it.trial.seen.obstacle) and any(lines(it) < one.lines for one in others)

    left = sorted((it for it in search.obstacles if not was_passed(it)), key=lambda it: (-len(lines(it)), not it.trial))
    return [{"function": it.code.function, "lines": sorted(lines(it)), "reason": it.reason} for it in left]


def test(search: Search, plan: Plan, behaviour: str, checks: list[Check], lines: list[int]) -> dict[str, Any]:
    code = plan.script(search.world).test(f"test_{snake(behaviour)}", checks)
    return {"behaviour": behaviour, "function": plan.code.function, "lines": lines, "code": code}


def rank(search: Search, trial: Trial) -> tuple[Any, ...]:
    plan, seen = trial.plan, trial.seen
    size = len(plan.script(search.world).arrange)
    # A query shows most where it finds one row and leaves out another.
    lack = (not seen.shown) + (not seen.leaves_out) if plan.is_query else 0
    if not plan.is_ordinary(seen):
        return True, not plan.code.function, lack, size
    # A result with something in it shows more than an empty one.
    full = sum(it.expected not in ("[]", "0", "False", "None") for it in seen.checks if not it.instead_of)
    return False, not plan.code.function, not seen.change, lack, -len(set(seen.shown)), -full, size


def finished(search: Search, first: Trial) -> Trial | None:
    """The trial as its test will be, if it makes one."""
    trial = with_silence(search, fullest(search, first))
    reason = "no steady check would show what it does"
    if trial.seen.sent_by_thread:
        reason = "it sends mail from another thread, which a test would not wait for"
    elif trial.is_telling and not shows_its_cause(search, trial):
        reason = "what reaches its untested lines makes no difference to any check"
    elif trial.is_telling:
        trial = confirmed(search, trial)
        if trial.is_telling and shows_its_cause(search, trial):
            return simplest(search, trial)
    # That a result is empty says less than why a fuller one could not be had.
    has_failed = not trial.is_telling and any(
        it.plan.code == first.plan.code and not it.plan.case for it in search.failed
    )
    search.obstacles.append(Obstacle(first.plan.code, reason, None if has_failed else first))
    return None


def rerun(search: Search, trial: Trial, plan: Plan) -> Trial | None:
    """Another plan for the same test, if it runs."""
    with contextlib.suppress(Unbuildable):
        other = search.attempt(plan)
        return None if other.seen.obstacle else replace(other, plan=plan, change=trial.change)
    return None


def fullest(search: Search, trial: Trial) -> Trial:
    """With whatever lets it check more, such as a record of its mail."""
    web = search.world.web
    recorder = web and web.mail_recorder(trial.seen)
    plan = trial.plan.refined(search.world, trial.seen) or trial.plan
    fuller = rerun(search, trial, plan.plus(recorder) if recorder else plan)
    return fuller if fuller and len(fuller.seen.checks) > len(trial.seen.checks) else trial


def control(search: Search, trial: Trial) -> Trial | None:
    """The run without what its name gives as the cause."""
    plan = trial.plan.undoing(*trial.change) if trial.change else trial.plan.control(trial.seen)
    with contextlib.suppress(Unbuildable):
        return search.past_obstacles(plan) if plan else None
    return None


def shows_its_cause(search: Search, trial: Trial) -> bool:
    other = control(search, trial)
    if other is None or other.seen.obstacle:
        return other is None or not trial.plan.needs_control(trial.seen)
    checks = [it for it in trial.seen.checks if not trial.plan.echoes(it)]
    return not facts(checks) <= facts(other.seen.checks)


def with_silence(search: Search, trial: Trial) -> Trial:
    """All that sets it apart may be that nothing is sent."""
    other = control(search, trial) if trial.is_telling and not shows_its_cause(search, trial) else None
    if other is None:
        return trial
    watchers = [it for it in other.plan.extras if isinstance(it, StandIn)]
    watcher = next(iter(watchers), search.world.web and search.world.web.mail_recorder(other.seen))
    is_new = watcher not in trial.plan.extras
    return (rerun(search, trial, trial.plan.plus(watcher)) if watcher and is_new else None) or trial


def confirmed(search: Search, trial: Trial) -> Trial:
    """With the checks that a second run bears out."""
    second = search.attempt(trial.plan, again=True)
    steady = [it for it in trial.seen.checks if it in second.seen.checks and not second.seen.obstacle]
    checks = [it for it in steady if it.instead_of not in steady]
    while checks and checks[-1].relation == "do" and "assert" not in checks[-1].actual:
        checks.pop()
    return replace(trial, seen=replace(trial.seen, checks=checks))


def simplest(search: Search, trial: Trial) -> Trial:
    """Without the set-up that neither its checks nor its cause depend on."""
    tried: list[Plan] = []

    def size(plan: Plan) -> float:
        with contextlib.suppress(Unbuildable):
            return len(plan.script(search.world).test("test", trial.seen.checks))
        return float("inf")

    while len(tried) < MOST_SIMPLER and time.monotonic() < search.ends + SECONDS:
        plans = (it for it in trial.plan.simpler(search.world, trial.seen) if it not in tried)
        plan = next((it for it in plans if size(it) < size(trial.plan)), None)
        if plan is None:
            break
        tried.append(plan)
        other = rerun(search, trial, plan)
        if other and facts(trial.seen.checks) <= facts(other.seen.checks) and is_alike(search, trial, other):
            other = replace(other, seen=replace(other.seen, checks=trial.seen.checks))
            trial = other if shows_its_cause(search, other) else trial
    return trial


def is_alike(search: Search, trial: Trial, other: Trial) -> bool:
    """It still leaves a row out. Where no control would tell its cause, a refusal still takes the same way."""
    if trial.seen.leaves_out and not other.seen.leaves_out:
        return False
    run = control(search, other)
    is_controlled = run is not None and not run.seen.obstacle
    return is_controlled or trial.plan.is_ordinary(trial.seen) or trial.seen.way == other.seen.way


def facts(checks: list[Check]) -> set[tuple[str, str, str]]:
    return {(it.relation, it.actual, it.expected) for it in checks}
