"""A request to a route: its source, its name, and how it is varied."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import tw_answers as answers
import tw_files
import tw_values as values
from tw_extras import Extra, Fixture
from tw_outcomes import complaint, outcome
from tw_payloads import PEOPLE, SIGNS_IN, holders, ordinary, value_for
from tw_script import Script, siblings
from tw_search import Crash, Plan, Trial
from tw_states import states
from tw_terms import (
    ANONYMOUS,
    Actor,
    Check,
    Code,
    Field,
    File,
    Link,
    Route,
    Row,
    Seen,
    Source,
    mentions,
    noun,
    plural,
    source_of_call,
    under,
    words,
)
from tw_watch import Scene
from tw_world import Web, World

SAFE_METHODS = ("GET", "HEAD")
REVOKES = re.compile("revoke|log_?out|sign_?out")
ABOUT_USERS = re.compile("(?i)auth|log|sign in|credential|token|user|permi|privileg|admin|allow|forbid")
ONLY_POST = re.compile(r"(?s)request\.method (!= .POST.|== .POST.:.*\n    else):\s+(raise|abort)")
MOST_READ = 3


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
    extras: tuple[Extra, ...] = ()

    @property
    def code(self) -> Code:
        return self.route.code

    @property
    def is_query(self) -> bool:
        return bool(self.query) and self.route.method in SAFE_METHODS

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
        is_named = any("{user}" in it for it in (*actor.lines, *actor.arguments))
        variable = script.source(user) if is_named else ""
        client = actor.client or stage.client
        arguments = [it.replace("{user}", variable) for it in actor.arguments]
        lines = [it.replace("{user}", variable) for it in actor.lines]
        if (self.route.method not in SAFE_METHODS and not self.route.is_json) or (login and not login.route.is_json):
            script.arrange += stage.before_form
        if client.endswith(")") and (login or (SIGNS_IN.search(self.route.name) and self.route.body)):
            lines, client = [*lines, f"client = {client}"], "client"
        script.client, script.only_reads = client, self.route.method in SAFE_METHODS
        if login:
            call = login.call(script, client, [])
            token = web_of(world).json.replace("response", call) + f'["{actor.token_key}"]'
            lines.append(f"token = {token}" if actor.token_key else call)
        for row in [*(it for it in self.path.values() if isinstance(it, Row)), *self.rows]:
            script.source(row)
        script.act.append(f"response = {self.call(script, client, arguments)}")
        script.arrange += lines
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
        json, rows = seen.result.json, [*subjects[-1:], *(it for it in self.rows if isinstance(it, Row))]
        # Not every row has a text to know it by.
        if json and not seen.shown and not answers.is_refusal(seen.result):
            fitting = (
                rows[-1:] if isinstance(json, list) else rows[:1] if isinstance(json, dict) and "id" in json else []
            )
            seen.shown = [it.model for it in fitting]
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
        groups = [it for it in seen.links if mentions(text, it.name) and it not in self.rows]
        if groups:
            return f"user outside {words(groups[0].other.model)}"
        if any(isinstance(it, Row) and it.index for it in self.path.values()):
            return "other user"
        return "non admin user" if re.search("admin|is_superuser", text) else "user without permission"

    def behaviour(self, seen: Seen) -> str:
        case = self.condition(seen)
        done = outcome(seen, self.route, case)
        added = [noun(it) for it in self.rows if isinstance(it, Row) and noun(it)[:-1] not in done]
        extra = (
            under(f"one {added[0]}") if added and not (case or seen.change or answers.is_refusal(seen.result)) else ""
        )
        done = re.sub("^lists", "returns", done) if mentions(words(self.route.name), "list") else done
        return f"{words(self.route.name)} {done} {extra}".strip()

    def is_telling(self, checks: list[Check], seen: Seen) -> bool:
        answer, is_safe = seen.result, self.route.method in SAFE_METHODS
        if any(it.claim for it in checks):
            return True
        if is_safe and answers.finds_nothing(seen):
            return False
        # It would pass if the change were not made.
        if (seen.changed_own_row or answer.status == 204) and not (is_safe or answer.signs or answer.json):
            return False
        # Nothing says what was wrong with it, so it may be the explorer's mistake.
        is_unexplained = answers.is_refusal(answer) and not (self.condition(seen) or complaint(answer))
        return not is_unexplained and (len(checks) > 1 or (bool(checks) and answer.status in (401, 403, 404)))

    def repeats(self, seen: Seen, usual: Trial) -> bool:
        plan = usual.plan
        is_alike = isinstance(plan, Request) and (plan.path, plan.actor) == (self.path, self.actor)
        is_in_vain = answers.is_refusal(seen.result) or (self.route.method in SAFE_METHODS and not self.query)
        is_in_vain |= isinstance(plan, Request) and plan.traits != self.traits and plan.body == self.body
        # Where a request may not go, or finds nothing, its sender and its path are the point.
        is_alike |= seen.result.status in (400, 409, 422)
        is_alike |= seen.result.status == 403 and seen.way == usual.seen.way
        return is_alike and is_in_vain and seen.checks == usual.seen.checks

    def refined(self, world: World, seen: Seen) -> Plan | None:
        shows_little = self.route.method not in SAFE_METHODS and not seen.change
        is_worth = (
            seen.result.place and (seen.result.messages or shows_little) and self.got_in(seen) and not seen.result.signs
        )
        return replace(self, follows=True) if is_worth and web_of(world).can_follow() else None

    def with_data(self, world: World, seen: Seen) -> Iterator[Plan]:
        if world.is_fresh and not seen.change:
            yield from (replace(self, rows=(*self.rows, it)) for it in seen.links[:MOST_READ] if it not in self.rows)
        if any(isinstance(it, File) and it.sample for it in self.body.values()) and not world.stage.owner:
            # A sample names the rows of the tests that it was made for.
            yield from (self.plus(Fixture(it)) for it in world.project.row_making_fixtures[:2])
        if (self.route.method in SAFE_METHODS or seen.error) and world.is_fresh:
            made = {it.model for it in self.write(world).rows}
            for name in [it for it in seen.read if it not in made][:MOST_READ]:
                model = world.models[name]
                text = re.sub(r"\.exclude\(.*", "", self.code.text)
                filters = re.findall(r"""\b(\w+?)(?:__exact)? ?==? ?(True|False|"\w+"|'\w+')""", text)
                wanted = {key: ast.literal_eval(value) for key, value in filters if model.get(key)}
                named = re.findall(r"\b(\w+)=(settings\.[A-Z_]+)\b", self.code.text)
                wanted.update({key: Source(value) for key, value in named if model.get(key)})
                asked = {key: it for key, it in self.query.items() if getattr(model.get(key), "kind", "") == "text"}
                if asked:
                    # One that it finds, and one that it leaves out.
                    traits = tuple((Row(name, 0, key), it) for key, it in {**wanted, **asked}.items())
                    traits += tuple(
                        (Row(name, 1, it.name), it.choices[-1])
                        for it in model.fields
                        if it.name in asked and it.choices
                    )
                    traits += siblings(world, Row(name, 1))
                    yield replace(self, rows=(*self.rows, Row(name), Row(name, 1)), traits=(*self.traits, *traits))
                # With two users in it, such as a message, it may be the other's row that shows.
                people = sum(it.model == getattr(world.users, "name", None) for it in model.fields)
                # And so it is where the path names the other user.
                people += any(isinstance(it, Row) and it.index for it in self.path.values())
                for index in range(max(1, min(2, people))):
                    traits = tuple((Row(name, index, key), value) for key, value in wanted.items())
                    filled = replace(self, rows=(*self.rows, Row(name, index)), traits=(*self.traits, *traits))
                    yield filled
                    # It may show only to a member of something.
                    links = [it for it in seen.links if it.owner in map(Row, made) and it not in self.rows]
                    yield from (replace(filled, rows=(*filled.rows, it)) for it in links[:1])

    def variations(self, world: World, seen: Seen) -> Iterator[Plan]:
        if seen.error:
            yield from self.with_parents(world)
        if seen.result and seen.result.status == 403 and not self.case:
            # What lets the user in is the ordinary use.
            made = self.write(world).rows
            yield from (replace(self, rows=(*self.rows, it)) for it in seen.links if {it.owner, it.other} <= set(made))
            yield from self.other_paths(world, seen)
            yield from self.other_states(world, seen)
        elif seen.result is None or not answers.is_refusal(seen.result) or not self.case:
            if not self.case and (seen.result is None or answers.is_refusal(seen.result)):
                yield from self.in_full(world)
            yield from self.other_paths(world, seen)
            yield from self.other_bodies(world)
            yield from self.other_states(world, seen)

    def with_parents(self, world: World) -> Iterator[Request]:
        """To be shown, a row may need a relation that its table lets be empty."""
        traits = tuple(
            (replace(row, attribute=it.name), Row(it.model, row.index, "pk" * it.is_key))
            for row in (*self.path.values(), *self.rows)
            if isinstance(row, Row)
            for it in world.models[row.model].fields
            if it.kind == "row" and not it.required and it.model in world.models and it.model != row.model
        )
        added = tuple(it for it in traits if it[0] not in dict(self.traits))
        yield from [replace(self, traits=(*self.traits, *added))] * bool(added and world.is_fresh)

    def in_full(self, world: World) -> Iterator[Request]:
        """The handler may need a field that its schema does not."""
        left = [
            it for it in self.route.body if it.name not in self.body and it.kind in ("text", "list", "int", "float")
        ]
        more = {
            it.name: value_for(world, self.route, it, self.route.model)
            for it in left
            if values.is_known(it) or it.choices
        }
        yield from [replace(self, body={**self.body, **more})] * bool(more)

    def other_paths(self, world: World, seen: Seen) -> Iterator[Request]:
        for field in self.route.parameters:
            value = self.path[field.name]

            def changed(to: Any, case: str, name: str = field.name) -> Request:
                return replace(self, path={**self.path, name: to}, case=case)

            if not isinstance(value, Row) or value.attribute.endswith(")"):
                label = words(re.sub("_?(id|pk)$", "", field.name)) or "id"
                yield changed(values.missing(field), f"{'invalid' if 'token' in label else 'unknown'} {label}")
                continue
            model = world.models[value.model]
            key = model.get(model.key if value.attribute == "pk" else value.attribute) or field
            if model.login and self.actor != ANONYMOUS and value.index:
                # Where nobody else will do, this is the ordinary use.
                yield changed(replace(value, index=0), "" if seen.result and seen.result.status == 403 else "oneself")
            elif world.users and self.actor != ANONYMOUS and any(it.model == world.users.name for it in model.fields):
                yield changed(replace(value, index=1), f"other users {words(model.name)}")
            yield changed(values.missing(key), f"unknown {words(model.name)}")
        columns = {it.name: it for name in seen.read for it in world.models[name].fields if it.choices}
        for field in (columns.get(it.name, it) for it in self.route.query if it.name not in self.query):
            if not (values.is_known(field) or field.choices or field.name in PEOPLE):
                continue
            value = value_for(world, self.route, field, next(iter(seen.read[-1:]), "") * (field.kind == "rows"))
            yield replace(self, query={**self.query, field.name: value}, case=f"given {words(field.name)} parameter")

    def other_bodies(self, world: World) -> Iterator[Request]:
        text, is_first = self.code.text, True
        for field in (it for it in self.route.body if it.kind != "button" or not it.required):
            label = words(field.name)

            def changed(to: Any, case: str, name: str = field.name) -> Request:
                return replace(self, body={**self.body, name: to}, case=case)

            given = self.body.get(field.name)
            if isinstance(given, File):
                yield from (changed(file, case) for file, case in tw_files.others(given, text))
                yield replace(
                    self, body={name: it for name, it in self.body.items() if it != given}, case="missing file"
                )
                continue
            if isinstance(given, Source) and "token" in field.name:
                yield changed(values.missing(field), "invalid token")
                yield changed(
                    replace(given, parts=(values.missing(self.field_of(world, given.parts[0])),)),
                    "token of unknown user",
                )
            if field.kind in ("date", "datetime") and given:
                yield changed(values.sent(field, values.LATER, ""), f"future {label}")
                yield changed(values.sent(field, 0, ""), f"earlier {label}")
            elif field.kind in ("int", "float", "decimal") and given and mentions(text, field.name):
                yield changed(-1, f"negative {label}")
            if field.name not in self.body:
                if mentions(text, field.name) and field.kind != "other":
                    # A text of no known meaning is likely a button's.
                    value = (
                        value_for(world, self.route, field, self.route.model)
                        if values.is_known(field) or field.choices
                        else "on"
                    )
                    yield changed(value, f"given {label}")
            elif is_first or mentions(text, field.name):
                is_first = False
                without = {name: it for name, it in self.body.items() if name != field.name}
                yield (
                    replace(self, body=without, case=f"missing {label}")
                    if self.route.is_json
                    else changed("", f"empty {label}")
                )
            if "password" in field.name and self.body.get(field.name) in values.PASSWORDS[:1]:
                yield changed(values.WRONG_PASSWORD, f"wrong {label}")
            elif isinstance(self.body.get(field.name), Row) and self.body[field.name].attribute != "pk":
                yield changed(values.missing(field), f"unknown {label}")
            elif field.same_as:
                yield changed(values.PASSWORDS[1], f"mismatched {words(field.same_as)}")
            else:
                for model in holders(world, self.route, field)[:1]:
                    index = int(self.actor != ANONYMOUS or self.route.method != "POST")
                    yield changed(Row(model.name, index, field.name), f"taken {label}")
            for choice in (it for it in field.choices[1:] if mentions(text, str(it))):
                yield changed(choice, f"{label} is {choice}")
            for known in world.hints.of("", field.name)[:2] if not world.models and field.kind == "text" else ():
                yield changed(known, f"{label} {known}")

    def field_of(self, world: World, row: Row) -> Field:
        return world.models[row.model].get(row.attribute) or Field(row.attribute)

    def other_states(self, world: World, seen: Seen) -> Iterator[Request]:
        text = self.code.text
        made = list(self.write(world).rows)
        # Whatever the sender has, most handlers name.
        others = [
            (replace(self, traits=(*self.traits, trait), case=case), isinstance(trait[1], bool))
            for trait, case in states(world, made, text)
            if isinstance(trait[1], bool) or not world.models[trait[0].model].login
        ]
        yield from (it for it, is_flag in others if is_flag)
        if re.search(r"user\b|session|token|authenticated", text):
            for actor in (it for it in world.actors if it != self.actor and not it.is_impostor and not it.traits):
                yield replace(self, actor=actor, case=actor.label)
            # An open page may do more for a user, but only for one who is confirmed.
            flagged = [it for it in world.actors if it.traits and not it.is_impostor and it.client]
            yield from (replace(self, actor=it, case=it.label) for it in flagged[:1] if self.actor == ANONYMOUS)
        if self.is_query and self.case:
            # Its rows come with its data, and its name stays that of its query.
            return
        for link in [it for it in seen.links if it not in self.rows][:MOST_READ]:
            yield replace(self, rows=(*self.rows, link), case=f"existing {noun(link)}")
        # A row that others refer to may refuse to go.
        for row in (it for it in self.path.values() if isinstance(it, Row) and self.deletes):
            for model in [it for it in world.models.values() if any(field.model == row.model for field in it.fields)][
                :2
            ]:
                yield replace(
                    self,
                    rows=(*self.rows, Row(model.name, row.index)),
                    case=f"{words(row.model)} with {words(model.name)}",
                )
        for name in [it for it in seen.read if Row(it) not in made][:MOST_READ]:
            yield replace(self, rows=(*self.rows, Row(name)), case=f"existing {words(name)}")
        yield from (it for it, is_flag in others if not is_flag)
        yield from self.with_second_rows(world, seen, made)

    def with_second_rows(self, world: World, seen: Seen, made: list[Row]) -> Iterator[Request]:
        if self.route.method not in SAFE_METHODS or not world.is_fresh:
            return
        for model in [
            world.models[it] for it in seen.read if mentions(self.code.text, it) and not world.models[it].login
        ][-MOST_READ:]:
            second = Row(model.name, 1)
            if second not in made:
                traits = siblings(world, second)
                rows = (*self.rows, Row(model.name), second)
                yield replace(self, rows=rows, traits=(*self.traits, *traits), case=f"two {plural(model.name)}")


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
