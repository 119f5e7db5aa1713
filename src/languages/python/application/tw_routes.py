"""Finds who may use a route, and explores it as that user."""

from __future__ import annotations

import re
from dataclasses import replace

import tw_answers as answers
from tw_payloads import named_models, related
from tw_plans import Trial
from tw_requests import Request, first_request, web_of
from tw_script import usual_fields
from tw_search import Search
from tw_terms import (
    ANONYMOUS,
    Actor,
    Code,
    Route,
)
from tw_tokens import BEARER

SIGNS_OUT = re.compile("log_?out|sign_?out")
PASSES_JSON = re.compile(r"request\.(json|get_json|data)\b")


def learn_login(search: Search, routes: list[Route]) -> None:
    """Where nothing else signs a user in, the application's own route may."""
    world = search.world
    for route in routes:
        trial = send(search, route, ANONYMOUS)
        answer = trial and not trial.seen.obstacle and trial.seen.result
        if answer and not answers.is_refusal(answer) and not answers.to_login(answer):
            keys = [it for it in answer.json if re.search("token|access", it)] if isinstance(answer.json, dict) else []
            header = BEARER * bool(keys)
            world.actors.append(Actor("signed in user", arguments=header, login=route, token_key="".join(keys[:1])))


def send(search: Search, route: Route, actor: Actor) -> Trial | None:
    return search.begin(route.code, lambda: first_request(search.world, route, actor))


def explore(search: Search, route: Route) -> None:
    world = search.world
    if not route.is_safe and not (world.is_fresh or world.is_scratch):
        search.defer(route.code, "it may change a database that is not the tests' own")
        return
    if not route.is_safe and not route.body and PASSES_JSON.search(route.code.text):
        # It hands the whole body to a model.
        fields = [it for model in named_models(world, route)[:1] for it in usual_fields(model, world.users)]
        route = replace(route, body=tuple(replace(it, required=True) for it in fields if it.kind != "row"))
    route = replace(route, body=tuple(it for it in route.body if it.kind != "row" or related(world, it).model))
    tried: list[tuple[Request, Trial]] = []
    actors = [*web_of(world).actors_for(route), *(it for it in world.actors if not it.is_impostor)]
    for actor in [*actors, ANONYMOUS] if SIGNS_OUT.search(route.name) else [ANONYMOUS, *actors]:
        trial = send(search, route, actor)
        if trial and isinstance(trial.plan, Request):
            tried.append((trial.plan, trial))
            if trial.plan.got_in(trial.seen) and not (trial.seen.result and trial.seen.result.status in (401, 403)):
                break
    inside = [(plan, trial) for plan, trial in tried if plan.got_in(trial.seen)]
    if not inside:
        reasons = [it.seen.obstacle for _, it in tried if it.seen.obstacle]
        if tried and not reasons:
            status = tried[-1][1].seen.result.status
            search.defer(route.code, f"no request got past what guards it (status {status})")
        return
    admitted = [it for it in inside if not it[1].seen.result or it[1].seen.result.status not in (401, 403)]
    plan, trial = (admitted or inside)[0]
    if plan.actor in world.actors:
        # The next route is likely to want the same.
        world.actors.sort(key=lambda it: it != plan.actor or bool(it.traits))
    if plan.actor != ANONYMOUS:
        search.guards += [it for first, it in tried[:1] if route.code.function and not first.got_in(it.seen)]
        for impostor in (it for it in world.actors if it.is_impostor and not route.code.function):
            send(search, route, impostor)
    search.grow(trial)


def stray() -> Route:
    """What an application's own error page answers."""
    return Route("unknown_page", "GET", "/no-such-page", Code())
