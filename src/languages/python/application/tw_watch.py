"""Watches one run from inside its fork: the lines that it takes, and what becomes of the database."""

from __future__ import annotations

import importlib
import re
import sys
import threading
import traceback
from collections.abc import Callable
from types import FrameType, ModuleType
from typing import Any

import tw_errors
import tw_stand_ins
from tw_effects import Effects
from tw_fence import NETWORK, Stopped, inside
from tw_scene import Scene
from tw_script import Script
from tw_terms import Check, Seen, mentions
from tw_world import World

SHARED = "changes a database that outlasts the test"
WRITES = re.compile(r"\s*(INSERT|UPDATE|DELETE|REPLACE|MERGE|TRUNCATE|CREATE|DROP|ALTER)\b", re.IGNORECASE)
READS = re.compile(r'\bFROM\s+["`]?(\w+)')
UPDATES = re.compile(r'^UPDATE\s+["`]?(\w+)')
DATED = re.compile(r"\bdate(time)?\(\d{4}[^)]*|\d{4}-\d\d-\d\d[T:\d]*")
THREAD_SECONDS = 2
CLIENTS = {"requests", "httpx", "aiohttp", "urlopen", "smtplib", "boto3", "stripe", "openai"}


def load_target(world: World) -> ModuleType | None:
    """Called inside a test. A script may do its work as it is imported, and then is not for a test to import."""
    world.fence.is_up = world.mapper.protects = True
    known = len(world.mapper.statements)
    try:
        module = importlib.import_module(world.project.module_name(world.project.target))
    except (Exception, SystemExit, Stopped):
        return None
    finally:
        world.fence.is_up = world.mapper.protects = False
    return None if world.fence.obstacle or any(map(WRITES.match, world.mapper.statements[known:])) else module


class Watcher:
    """A trial's text runs its body within this, and calls `act` and `done` around the action."""

    def __init__(self, world: World, script: Script, observe: Callable[[Scene, Seen], None], refreshes: bool) -> None:
        self.world = world
        self.script = script
        self.observe = observe
        self.refreshes = refreshes
        self.seen = Seen()
        self.records = False
        self.is_done = False
        self.reads_clock = False

    def start(self) -> None:
        threading.settrace(self.trace)
        self.world.mapper.listen(self.world)

    def __enter__(self) -> None:
        self.world.fence.is_up = True

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        sys.settrace(None)
        if error and self.records and not isinstance(error, Stopped):
            self.seen.error = tw_errors.describe(error, self.world.project, {file for file, _ in self.seen.entered})
            self.note_statements()
        self.world.fence.is_up = self.world.mapper.protects = self.records = False

    def act(self, scope: dict[str, Any], module: dict[str, Any]) -> None:
        world = self.world
        self.scene = Scene(world, self.script, dict(scope), module)
        self.effects = Effects(self.scene, self.refreshes)
        if world.web:
            self.scene.was_signed_in = world.web.user_in_session(self.scene)
            world.web.listen()
        world.mapper.statements.clear()
        world.mapper.protects = not world.is_reset
        self.threads = set(threading.enumerate())
        self.records = self.seen.has_acted = True
        if DATED.search(self.own_text):
            sys.setprofile(self.profile)
        sys.settrace(self.trace)

    @property
    def own_text(self) -> str:
        return "\n".join([*self.script.arrange, *self.script.act])

    def profile(self, frame: FrameType, event: str, function: Any) -> None:
        if event == "c_call" and function.__name__ in ("now", "utcnow", "today"):
            stack = traceback.walk_stack(frame)
            self.reads_clock |= any(it.f_code.co_filename in self.world.project.own for it, _ in stack)

    def may_age(self, check: Check) -> bool:
        """A number that the test did not give may be the time since its date, and then is wrong on a later day."""
        is_count = check.actual.startswith("len(") or check.actual.endswith(("status_code", "exit_code", ".count()"))
        numbers = re.findall(r"\d+", check.expected if check.relation == "==" else check.actual)
        given = re.findall(r"\d+", DATED.sub("", self.own_text))
        return self.reads_clock and not is_count and not set(numbers) <= set(given)

    def done(self, scope: dict[str, Any]) -> None:
        sys.setprofile(None)
        sys.settrace(None)
        # What it left to a thread, such as sending mail, is its doing too.
        for thread in set(threading.enumerate()) - self.threads:
            thread.join(0 if thread.daemon or "AnyIO" in thread.name else THREAD_SECONDS)
        self.records = False
        world, seen = self.world, self.seen
        self.note_statements()
        if seen.wrote and (world.mapper.withheld or not world.is_fresh):
            world.fence.stop(SHARED)
        self.scene.scope = dict(scope)
        self.scene.new_keys = self.effects.new_keys() if seen.wrote else set()
        self.observe(self.scene, seen)
        # A query that the code only hands on is run by the look at it.
        self.note_statements()
        seen.checks += self.effects.checks()
        seen.changed_own_row = self.effects.is_any
        seen.checks += world.web.mail(self.scene, seen) if world.web else []
        seen.checks = [it for it in seen.checks if not self.may_age(it)]
        self.is_done = True

    def note_statements(self) -> None:
        world, seen, statements = self.world, self.seen, list(dict.fromkeys(self.world.mapper.statements))
        seen.used_database = bool(statements)
        seen.wrote = any(WRITES.match(it) for it in statements)
        tables = [table for it in statements if not WRITES.match(it) for table in READS.findall(it)]
        seen.read = [it.name for table in dict.fromkeys(tables) for it in world.models.values() if it.table == table]
        updated = [table for it in statements for table in UPDATES.findall(it)]
        seen.updated = [it.name for it in world.models.values() if it.table in updated]
        links = [link for it in world.models.values() for link in it.links]
        seen.links = [it for it in links if any(mentions(statement, it.table) for statement in statements)]

    def report(self) -> tuple[Seen, bool, bool]:
        # What is withheld from the database may make the code fail later on.
        withheld = SHARED * (self.world.mapper.withheld and self.seen.has_acted)
        self.seen.obstacle = self.world.fence.obstacle or withheld or self.seen.obstacle
        self.seen.way_out = self.seen.way_out or tw_stand_ins.way_out(self.world.project, self.world.fence.stack)
        holding = [it for it in self.world.folders if inside(self.world.fence.file, it)]
        self.seen.folder_setting = self.world.folders[max(holding, key=len)] if holding else ""
        return self.seen, self.is_done, self.world.fence.wants_services

    def note_way_out(self, frame: FrameType) -> None:
        stack = list(traceback.walk_stack(frame))
        self.seen.way_out = self.seen.way_out or tw_stand_ins.way_out(self.world.project, stack)

    def trace(self, frame: FrameType, *_: Any) -> Any:
        code = frame.f_code
        if self.records and code is threading.Thread.start.__code__:
            self.note_way_out(frame)
        if not self.records or code.co_filename not in self.world.project.own:
            return None
        seen, is_target = self.seen, code.co_filename == self.world.project.target
        seen.entered.add((code.co_filename, code.co_name))
        # It may get by without only because a key is not set here.
        if any(it in CLIENTS and frame.f_globals.get(it) for it in code.co_names) and not code.co_name.startswith("<"):
            seen.obstacle = NETWORK
            self.note_way_out(frame)
        last = 0

        def step(frame: FrameType, event: str, _: Any) -> Any:
            nonlocal last
            if event != "exception":
                line = (frame.f_lineno or 0) if event == "line" else 0
                seen.way.add(hash((code.co_filename, last, line)))
                if is_target:
                    seen.arcs.add((last, line))
                last = line
            return step

        return step
