"""A request to a route: its source, its checks and its name."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, cast

import tw_answers as answers
import tw_variations
from tw_extras import Extra
from tw_outcomes import complaint, outcome
from tw_payloads import SIGNS_IN, ordinary
from tw_plans import Crash, Plan
from tw_scene import Scene
from tw_script import Script
from tw_terms import (
    ANONYMOUS,
    Actor,
    Check,
    Code,
    File,
    Link,
    Route,
    Row,
    Seen,
    literal,
    mentions,
    noun,
    plural,
    source_of_call,
    under,
    words,
)
from tw_world import Web, World

REVOKES = re.compile("revoke|log_?out|sign_?out")
ABOUT_USERS = re.compile("(?i)auth|log|sign in|credential|token|user|permi|privileg|admin|allow|forbid")
PAGING = re.compile(r"\b(page|limit|skip|offset|size)\b")
ONLY_POST = re.compile(r"(?s)request\.method (!= .POST.|== .POST.:.*\n    else):\s+(raise|abort)")


@dataclass(frozen=True)
class Request(Plan):
    route: Route
    actor: Actor
    path: dict[str, Any]
    body: dict[str, Any]
    query: dict[str, Any]
    # Rows that are there to be found.
    rows: tuple[Row | Link, ...] = ()
    traits: tuple[tuple[Row, Any], ...] = ()
    case: str = ""
    follows: bool = False
    has_addresses: bool = True
    extras: tuple[Extra, ...] = ()

    @property
    def code(self) -> Code:
        return self.route.code

    @property
    def is_query(self) -> bool:
        return bool(self.query) and self.route.is_safe

    @property
    def deletes(self) -> bool:
        """The row that its path names, and not something of that row's, such as a like."""
        is_named = re.search(
            "delete|destroy|remove", self.route.name.replace("_delete", "", self.route.method == "DELETE")
        )
        is_last = self.route.method == "DELETE" and re.search(r"(\}|\)|delete)/?$", self.route.path)
        return self.route.method in ("DELETE", "POST") and bool(is_named or is_last)

    def write(self, world: World) -> Script:
        actor, stage, users = self.actor, world.stage, world.users
        user = Row(users.name if users else "User")
        login = actor.login and first_request(world, actor.login, ANONYMOUS)
        traits = [(replace(user, attribute=name), value) for name, value in actor.traits]
        script = Script(world, [*traits, *self.traits, *(login.traits if login else ())], self.code.text)
        script.has_addresses &= self.has_addresses
        script.opening += self.route.before
        script.stored_users = actor.stored
        # A helper signs its user in as the set-up left them.
        script.arrange += actor.lines if actor.stored else ()
        is_named = actor.stored or any("{user}" in it for it in (*actor.lines, *actor.arguments))
        variable = script.source(user) if is_named else ""
        client = actor.client or stage.client
        arguments = [it.replace("{user}", variable) for it in actor.arguments]
        lines = [it.replace("{user}", variable) for it in actor.lines if not actor.stored]
        if (not self.route.is_safe and not self.route.is_json) or (login and not login.route.is_json):
            script.arrange[:0] = stage.before_form
        if client.endswith(")") and (login or (SIGNS_IN.search(self.route.name) and self.route.body)):
            lines, client = [*lines, f"client = {client}"], "client"
        script.client, script.only_reads = client, self.route.is_safe
        if login:
            call = login.call(script, client, [])
            token = web_of(world).json.replace("response", call) + f'["{actor.token_key}"]'
            lines.append(f"token = {token}" if actor.token_key else call)
        for row in [*(it for it in self.path.values() if isinstance(it, Row)), *self.rows]:
            script.source(row)
        script.act.append(f"response = {self.call(script, client, arguments)}")
        script.arrange += lines
        script.asked = [script.source(it) for it in self.query.values()]
        told = {it.name: self.body[it.name] for it in self.route.body if it.name in self.body and it.kind != "button"}
        script.sent = [it for it in answers.leaves([told, self.query]) if not isinstance(it, File)]
        return script

    def call(self, script: Script, client: str, arguments: list[str]) -> str:
        web, route = web_of(script.world), self.route
        url = web.url(route, {name: script.source(it) for name, it in self.path.items()})
        apart = {name: it for name, it in self.body.items() if isinstance(it, File) and web.uploads_argument}
        fields = {name: it for name, it in self.body.items() if name not in apart}
        has_body = route.body and (fields or not apart)
        fields = {route.envelope: fields} if route.envelope else fields
        body = script.source(as_json(script.world, fields) if route.is_json else fields) if has_body else ""
        query = script.source(self.query) if self.query else ""
        carried = web.arguments(route, body, query, self.follows, client)
        carried += [f"{web.uploads_argument}={script.source(apart)}"] if apart else []
        return source_of_call(f"{client}.{route.method.lower()}", url, *carried, *arguments)

    def observe(self, scene: Scene, seen: Seen) -> None:
        users = scene.world.users
        subjects = [Row(it.model, it.index) for it in self.path.values() if isinstance(it, Row)]
        sender = Row(users.name) if users else None
        answers.observe(scene, seen, self.follows, None if sender in subjects else sender)
        if seen.result.json and not answers.is_refusal(seen.result):
            seen.shown = list(dict.fromkeys([*self.answered_with(scene, seen, subjects), *seen.shown]))
            made = sum(it.model in seen.shown[:1] for it in scene.script.rows)
            seen.leaves_out = any(0 < len(it) < made for it in answers.lists_in(seen.result.json)[:1])
        if REVOKES.search(self.route.name) and "Bearer" in scene.script.act[-1] and seen.result.status < 300:
            again = f"{scene.script.act[-1].partition(' = ')[2]}.status_code"
            seen.checks += [Check("==", again, "401", claim="invalidates token")] * (scene.evaluate(again) == 401)
        for row in subjects[-1:] if self.deletes and scene.world.is_fresh else ():
            variable = scene.script.rows[row]
            if scene.keys[variable] in scene.world.mapper.tables(scene).get(row.model, ()):
                gone = scene.world.mapper.deleted(scene, scene.rows[variable], variable)
                claim = "" if seen.wrote else f"keeps {words(row.model)}"
                seen.checks.append(
                    replace(gone, relation={"false": "true", "not in": "in"}[gone.relation], claim=claim)
                )

    def answered_with(self, scene: Scene, seen: Seen, subjects: list[Row]) -> list[str]:
        """The model that its JSON is about. Its rows may have no text, or show beside those that they refer to."""
        json, rows = seen.result.json, [it.model for it in self.rows if isinstance(it, Row)]
        if any(answers.lists_in(json)):
            is_declared = not subjects and any(it.model == self.route.model for it in scene.script.rows)
            return [self.route.model] if is_declared else [it for it in rows[-1:] if it in seen.shown or not seen.shown]
        is_row = isinstance(json, dict) and "id" in json
        named = [*(it.model for it in subjects[-1:]), *rows][:1]
        return [it for it in named if is_row and (it in (*seen.shown, self.route.model) or not seen.shown)]

    def got_in(self, seen: Seen) -> bool:
        if self.code.entry:
            return self.code.entry in seen.entered
        return seen.result is not None and seen.result.status not in (401, 403) and not answers.to_login(seen.result)

    def crash(self, seen: Seen) -> Crash | None:
        error, is_plain = seen.error, not self.case and not self.actor.is_impostor
        if not (error and (error.is_always_a_bug or (error.is_a_bug and is_plain))):
            return None
        because = f"the route takes a {self.route.method} request from this user, and no input calls for this error"
        return Crash(f"{words(self.route.name)} does not crash", because, Check("<", "response.status_code", "500"))

    def is_ordinary(self, seen: Seen) -> bool:
        return self.got_in(seen) and not answers.is_refusal(seen.result) and not self.case

    def condition(self, seen: Seen) -> str:
        """What sets it apart, which for a refusal may be its sender or its rows."""
        answer = seen.result
        if self.case or self.actor.is_impostor:
            return self.case or self.actor.label
        # The handler itself may want something else of it, such as a signature.
        is_explained = self.got_in(seen) and complaint(answer) and not ABOUT_USERS.search(answer.detail or "user")
        if (answer.status in (401, 403) and not is_explained) or (answers.to_login(answer) and not self.got_in(seen)):
            return self.actor.label if self.actor == ANONYMOUS else self.lack(seen)
        if not answers.is_refusal(answer):
            return ""
        files = [f"{it.name.rpartition('.')[2]} file" for it in self.body.values() if isinstance(it, File)]
        links = [f"existing {noun(it)}" for it in self.rows if isinstance(it, Link)]
        absent = [
            f"no {noun(it)}" for it in seen.links if self.route.method == "DELETE" and mentions(self.code.text, it.name)
        ]
        return next(iter(files + links + absent), "")

    def lack(self, seen: Seen) -> str:
        """Of a user who is signed in, and turned away."""
        text = self.code.text
        if seen.result.status == 401 and not self.got_in(seen):
            return ""
        looked_at_rows = any(mentions(text, it) for it in seen.read)
        if self.route.method == "GET" and self.got_in(seen) and ONLY_POST.search(text) and not looked_at_rows:
            return "get request"
        groups = self.memberships(seen)
        if groups:
            return f"user outside {words(groups[0].other.model)}"
        if any(isinstance(it, Row) and it.index for it in self.path.values()):
            return "other user"
        return "non admin user" if re.search("admin|is_superuser", text) else "user without permission"

    def memberships(self, seen: Seen) -> list[Link]:
        """Those that the code asks for, and that its rows lack."""
        return [it for it in seen.links if mentions(self.code.text, it.name) and it not in self.rows]

    def behaviour(self, seen: Seen) -> str:
        case = self.condition(seen)
        parameter = re.fullmatch("given (.*) parameter", case)
        if parameter and seen.leaves_out and seen.shown and not PAGING.search(parameter[1]):
            return f"{words(self.route.name)} filters {plural(seen.shown[0])} by {parameter[1]}"
        is_past_end = case == "given page parameter" and not seen.shown and seen.result.status >= 300
        done = outcome(seen, self.route, "page past the last" if is_past_end else case)
        added = [noun(it) for it in self.rows if isinstance(it, Row) and noun(it)[:-1] not in done]
        extra = (
            under(f"one {added[0]}") if added and not (case or seen.change or answers.is_refusal(seen.result)) else ""
        )
        done = re.sub("^lists", "returns", done) if mentions(words(self.route.name), "list") else done
        return f"{words(self.route.name)} {done} {extra}".strip()

    def is_telling(self, checks: list[Check], seen: Seen) -> bool:
        answer, is_safe = seen.result, self.route.is_safe
        # That a field may be left out says nothing, unless a check shows what becomes of it.
        left_out = re.fullmatch("(?:missing|empty) (.*)", self.case)
        if left_out and not answers.is_refusal(answer) and not any(left_out[1] in words(it.actual) for it in checks):
            return False
        if any(it.claim for it in checks):
            return True
        if is_safe and answers.finds_nothing(seen):
            return False
        if self.is_query and not seen.shown and any(it.expected == "[]" for it in checks):
            return False
        # It would pass if the change were not made.
        if (seen.changed_own_row or answer.status == 204) and not (is_safe or answer.signs or answer.json):
            return False
        # Nothing says what was wrong with it, so it may be the explorer's mistake.
        is_unexplained = answers.is_refusal(answer) and not (self.condition(seen) or complaint(answer))
        return not is_unexplained and (len(checks) > 1 or (bool(checks) and answer.status in (401, 403, 404)))

    def echoes(self, check: Check) -> bool:
        is_rows = check.actual.startswith(("list(", "["))
        stated = any(check.expected == literal(it) for it in self.query.values())
        return stated or (self.is_query and "context" in check.actual and not is_rows and check.expected[:1] == '"')

    def control(self, seen: Seen) -> Plan | None:
        cause = self.condition(seen)
        if cause.startswith("user outside"):
            return replace(self, rows=(*self.rows, *self.memberships(seen)[:1]))
        if cause == "other user":
            path = {name: replace(it, index=0) if isinstance(it, Row) else it for name, it in self.path.items()}
            return replace(self, path=path)
        return None

    def needs_control(self, seen: Seen) -> bool:
        return self.is_query and bool(seen.shown) and not seen.leaves_out

    def simpler(self, world: World, seen: Seen) -> Iterator[Plan]:
        # It may be turned away before its row is looked for.
        for name, row in self.path.items() if not self.got_in(seen) or seen.result.status == 403 else ():
            if isinstance(row, Row) and row == Row(row.model, 0, "pk") and row.model not in seen.read:
                key = world.models[row.model].get(world.models[row.model].key)
                yield from [replace(self, path={**self.path, name: 1})] * bool(key and key.kind == "int")
        for name in (it.name for it in self.route.query if it.name in self.query and not it.required):
            yield replace(self, query={key: it for key, it in self.query.items() if key != name})
        # The two values that a filter tells apart are both stated.
        twins = [
            it for it, _ in self.traits if replace(it, index=1 - it.index) in dict(self.traits) and seen.leaves_out
        ]
        yield from (it for it in super().simpler(world, seen) if set(twins) <= set(dict(cast(Request, it).traits)))
        yield replace(self, has_addresses=False)

    def refined(self, world: World, seen: Seen) -> Plan | None:
        shows_little = not self.route.is_safe and not seen.change
        is_worth = (
            seen.result.place and (seen.result.messages or shows_little) and self.got_in(seen) and not seen.result.signs
        )
        return replace(self, follows=True) if is_worth and web_of(world).can_follow() else None

    def with_data(self, world: World, seen: Seen) -> Iterator[Plan]:
        return tw_variations.with_data(self, world, seen)

    def variations(self, world: World, seen: Seen) -> Iterator[Plan]:
        return tw_variations.variations(self, world, seen)


def web_of(world: World) -> Web:
    assert world.web is not None
    return world.web


def as_json(world: World, value: Any) -> Any:
    """JSON has no UUID."""
    if isinstance(value, dict):
        return {name: as_json(world, it) for name, it in value.items()}
    if isinstance(value, Row) and value.attribute == "pk":
        model = world.models[value.model]
        key = model.get(model.key)
        return replace(value, attribute=f"{model.key}.hex") if key and key.kind == "uuid" else value
    return value


def first_request(world: World, route: Route, actor: Actor) -> Request:
    it = ordinary(world, route, actor)
    return Request(route, actor, it.path, it.body, it.query, traits=it.traits, case=it.case)
