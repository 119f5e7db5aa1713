"""Says what a request came to, for its test's name."""

from __future__ import annotations

import re

from tw_answers import is_invalid, is_refusal, to_login
from tw_terms import Route, Seen, gist, words
from tw_world import Answer


def outcome(seen: Seen, route: Route, case: str) -> str:
    """Completes a test's name. `case` is what sets the request apart."""
    answer: Answer = seen.result
    taken = case.replace("existing", "taken")
    if case == "anonymous user" and (answer.status == 401 or to_login(answer)):
        return "requires login"
    if case and (answer.status in (401, 403) or is_invalid(answer)):
        return f"{'forbids' if answer.status == 403 and 'token' not in case else 'rejects'} {taken}"
    if answer.status == 403 and route.parameters:
        return "forbids user without rights"
    if is_refusal(answer) and answer.status < 400 and not answer.errors and not answer.signs:
        return f"rejects {taken}" if case and not case.startswith("given") else said(answer)
    done = what_it_did(seen, route)
    noun, _, detail = case.partition(" with ")
    if detail and done.endswith(noun):
        return f"{done} with {detail}"
    return f"{done} for {case}" if case else done


def said(answer: Answer) -> str:
    return f"says {gist(answer.messages[0])}" if answer.messages else "is refused"


def what_it_did(seen: Seen, route: Route) -> str:
    answer: Answer = seen.result
    if answer.status >= 400:
        return f"returns {answer.status}"
    if answer.errors:
        return "shows form errors"
    if seen.change:
        return seen.change
    if answer.signs:
        return f"signs user {answer.signs}"
    if answer.place:
        return said(answer) if answer.messages else f"redirects to {answer.place}"
    if answer.json is not None:
        return what_json_holds(seen)
    if answer.status == 204:
        return "returns no content"
    takes_form = answer.has_form and re.search("validate_on_submit|is_valid", route.code.text)
    shown = ["form"] * bool(takes_form or (answer.has_form and not seen.shown)) + [words(it) for it in seen.shown[:1]]
    page = f"shows {' and '.join(shown)}" if shown else "renders page"
    return page if route.method == "GET" else f"{route.method.lower()} {page}"


def what_json_holds(seen: Seen) -> str:
    json = seen.result.json
    if isinstance(json, bool):
        return f"returns {str(json).lower()}"
    fields = json if isinstance(json, dict) else {}
    lists = [it for it in (json, *fields.values()) if isinstance(it, list)]
    if seen.shown:
        return f"{'lists' if lists else 'returns'} {words(seen.shown[0])}"
    if lists and not any(lists):
        return "returns empty list"
    checked = [key for it in seen.checks for key in re.findall(r'\["(\w+)"\]', it.actual)[:1]]
    return "returns " + (" and ".join(words(it) for it in (checked or list(fields))[:2]) or "json")
