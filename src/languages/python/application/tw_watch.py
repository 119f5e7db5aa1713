"""Watches one run from inside its fork: the lines that it takes, and what becomes of the database."""

from __future__ import annotations

import builtins
import importlib
import re
import sys
import threading
import traceback
from collections.abc import Callable
from types import FrameType, ModuleType
from typing import Any
from uuid import UUID

import tw_errors
import tw_stand_ins
from tw_effects import Effects
from tw_fence import NETWORK, Stopped
from tw_script import STANDARD, Script
from tw_terms import Check, Row, Seen, literal, mentions, snake, words
from tw_world import World

SHARED = "changes a database that outlasts the test"
WRITES = re.compile(r"\s*(INSERT|UPDATE|DELETE|REPLACE|MERGE|TRUNCATE|CREATE|DROP|ALTER)\b", re.IGNORECASE)
READS = re.compile(r'\bFROM\s+["`]?(\w+)')
UPDATES = re.compile(r'^UPDATE\s+["`]?(\w+)')
# Dates, times, tokens and addresses.
UNSTEADY = re.compile(
    r"\d{4}-\d\d-\d\d|\d\d:\d\d|[0-9a-f]{8}-[0-9a-f]{4}|\b(?=\w*\d)(?=\w*[g-zA-Z])\w{20,}|0x[0-9a-f]{6}"
)
DATED = re.compile(r"\bdate(time)?\(\d{4}[^)]*|\d{4}-\d\d-\d\d[T:\d]*")
LONGEST_TEXT = 160
THREAD_SECONDS = 2
CLIENTS = {"requests", "httpx", "aiohttp", "urlopen", "smtplib", "boto3", "stripe", "openai"}


class Scene:
    """A test's variables, and how to speak of what they hold."""

    def __init__(self, world: World, script: Script, scope: dict[str, Any], module: dict[str, Any]) -> None:
        self.world = world
        self.script = script
        self.scope = scope
        self.module = module
        # The keys of the rows that the action made.
        self.new_keys: set[str] = set()
        self.was_signed_in: Check | None = None
        # The latest first: a row is made after those that it refers to.
        self.rows = {variable: world.models[row.model] for row, variable in reversed(list(script.rows.items()))}
        self.keys = {variable: model.key_of(scope[variable]) for variable, model in self.rows.items()}
        self.texts = {
            (variable, it.name): getattr(scope[variable], it.name)
            for variable, model in self.rows.items()
            for it in model.fields
            if it.kind in ("text", "email") and not it.choices and getattr(scope[variable], it.name, None)
        }

    def evaluate(self, source: str) -> Any:
        scope = {**self.module, **self.scope}
        root = re.split(r"\W", source)[0]
        if root not in scope and not hasattr(builtins, root):
            exec({**STANDARD, **self.world.names}[root], scope)
        return eval(source, scope)

    def variable(self, key: Any, about: str = "") -> str | None:
        """Of the row with this key. Keys repeat from table to table, so the words `about` it decide."""
        found = [it for it, value in self.keys.items() if str(value) == str(key)]
        named = [it for it in found if snake(self.rows[it].name).replace("_", "") in snake(about).replace("_", "")]
        users = [it for it in found if self.rows[it].login and re.search("author|owner|creator|sender", about)]
        is_of_another = str(key) in self.new_keys or any(about == f"{snake(it)}_id" for it in self.world.models)
        return next(iter(named or users or found * (not is_of_another)), None)

    def subject(self, fields: dict[Any, Any], name: str) -> str:
        """The words for one of these fields. A bare `id` is that of the row whose texts or fields are beside it."""
        owners = [self.rows[it].name for (it, _), text in self.texts.items() if text in fields.values()]
        names = {re.sub("_id$", "", str(key)) for key in fields}
        shared = {
            model.name: len(names & {re.sub("_id$", "", it.name) for it in model.fields})
            for model in (self.world.models.values() if name in ("id", "pk") else ())
        }
        owners += [it for it, count in shared.items() if count == max(shared.values()) > 1]
        return f"{snake(owners[0])}_{name}" if name in ("id", "pk") and owners else name

    def key(self, value: Any, about: str) -> str | None:
        variable = self.variable(value, about)
        return variable and f"{variable}.{self.rows[variable].key}"

    def speak(self, value: Any, about: str = "") -> str | None:
        """Source that equals the value in every run, if there is any."""
        if value is None or isinstance(value, bool):
            return repr(value)
        if isinstance(value, dict):
            pairs = [(literal(key), self.speak(it, self.subject(value, str(key)))) for key, it in value.items()]
            return None if any(it is None for _, it in pairs) else "{" + ", ".join(f"{k}: {v}" for k, v in pairs) + "}"
        if type(value) in (list, tuple):
            items = [self.speak(it, about) for it in value]
            inner = ", ".join(filter(None, items))
            return (
                None
                if None in items
                else f"[{inner}]"
                if type(value) is list
                else f"({inner}{',' * (len(items) == 1)})"
            )
        for variable, model in self.rows.items():
            if type(value).__name__ == model.name and model.key_of(value) == self.keys[variable]:
                return variable
        if isinstance(value, UUID) or (re.search("(^|_)(id|pk)$", about) and self.world.models):
            source = self.key(value, about)
            is_text = isinstance(value, str) and not isinstance(self.keys.get(self.variable(value, about) or ""), str)
            return f"str({source})" if source and is_text else source
        # A token is new each time, and is the one that was stored.
        for variable in self.rows if about.endswith(("token", "key")) else ():
            if getattr(self.scope[variable], about, None) == value:
                return f"{variable}.{about}"
        if isinstance(value, str):
            return self.speak_text(str(value))
        is_count = re.search("count|total|pages", about) and not self.world.is_fresh
        return repr(value) if type(value) in (int, float) and abs(value) < 1e8 and not is_count else None

    def speak_text(self, text: str) -> str | None:
        borrowed = {value: f"{it}.{name}" for (it, name), value in self.texts.items() if it in self.script.borrowed}
        if text in borrowed:
            return borrowed[text]
        if len(text) > LONGEST_TEXT or self.world.project.root in text:
            return None
        holes = {it: source for it, source in borrowed.items() if len(it) > 3}
        holes.update(
            {
                str(it): f"{variable}.{self.rows[variable].key}"
                for variable, it in self.keys.items()
                if isinstance(it, UUID)
            }
        )
        template = text.replace("{", "{{").replace("}", "}}")
        filled = template
        for part, source in holes.items():
            filled = filled.replace(part, f"{{{source}}}")
        if re.match("/|https?://", text) and self.world.models:
            for about, key in re.findall(r"(\w*)/(\d+)(?=/|\?|$)", filled):
                source_of_key = self.key(key, about)
                if source_of_key is None:
                    return None
                filled = filled.replace(f"{about}/{key}", f"{about}/{{{source_of_key}}}", 1)
        for model in self.world.models:
            for about, key in re.findall(rf"(?i)\b({words(model)} (?:id )?#?)(\d+)\b", filled):
                variable = self.variable(key, model)
                if variable is None or self.rows[variable].name != model:
                    return None
                filled = filled.replace(about + key, f"{about}{{{variable}.{self.rows[variable].key}}}", 1)
        if UNSTEADY.search(filled) and text not in self.script.sent:
            return None
        return literal(text) if filled == template else f"f{literal(filled)}"

    def shown(self, text: str, hidden: Row | None) -> list[tuple[str, str]]:
        """The model and source of one text for each row that a page shows, other than the `hidden` one."""
        found: dict[str, tuple[str, str]] = {}
        for (variable, name), value in self.texts.items():
            is_there = len(value) > 2 and re.search(rf"\b{re.escape(value)}\b", text)
            if is_there and variable != self.script.rows.get(hidden or Row("")):
                found.setdefault(variable, (self.rows[variable].name, f"{variable}.{name}"))
        return list(found.values())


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
        self.records = True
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
        self.seen.obstacle = self.world.fence.obstacle or self.seen.obstacle
        self.seen.way_out = self.seen.way_out or tw_stand_ins.way_out(self.world.project, self.world.fence.stack)
        return self.seen, self.is_done, self.world.fence.wants_services

    def trace(self, frame: FrameType, *_: Any) -> Any:
        code = frame.f_code
        if not self.records or code.co_filename not in self.world.project.own:
            return None
        seen, is_target = self.seen, code.co_filename == self.world.project.target
        seen.entered.add((code.co_filename, code.co_name))
        # It may get by without only because a key is not set here.
        if any(it in CLIENTS and frame.f_globals.get(it) for it in code.co_names) and not code.co_name.startswith("<"):
            seen.obstacle = NETWORK
            seen.way_out = seen.way_out or tw_stand_ins.way_out(self.world.project, list(traceback.walk_stack(frame)))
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
