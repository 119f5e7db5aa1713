"""Says what a request came to, for its test's name."""

from __future__ import annotations

import re
from http.client import responses

from tw_answers import is_invalid, is_refusal, lists_in, to_login
from tw_terms import Route, Seen, brief, plural, under, words
from tw_world import Answer


def outcome(seen: Seen, route: Route, case: str) -> str:
    """Completes a test's name. `case` is what sets the request apart."""
    answer: Answer = seen.result
    if case == "anonymous user" and (answer.status in (401, 403) or to_login(answer)):
        return "requires login"
    is_turned_down = answer.status in (401, 403) or is_invalid(answer)
    if case and (is_turned_down or (is_refusal(answer) and answer.status < 400 and not answer.signs)):
        verb = "forbids" if answer.status == 403 and "token" not in case else "rejects"
        is_state = re.match("given |no |two |.* is |.* (on|off)$", case)
        return f"is refused {under(case)}" if is_state else f"{verb} {case}"
    if is_refusal(answer) and not case and not answer.signs:
        return complaint(answer) or (f"returns {answer.status}" if answer.status >= 400 else "is refused")
    done, case = what_it_did(seen, route), re.sub("^taken ", "existing ", case)
    noun, _, detail = case.partition(" with ")
    if detail and done.endswith(noun):
        return f"{done} with {detail}"
    return f"{done} {under(case)}".strip()


def complaint(answer: Answer) -> str:
    """What the answer itself says is wrong, if it says more than its status does."""
    if answer.invalid:
        return f"rejects invalid {words(answer.invalid[0])}"
    said = [it for it in (*answer.messages, *answer.errors, answer.detail) if it not in responses.values()]
    return next((f"says {brief(it)}" for it in said if brief(it)), "")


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
        # To see a message a test may follow the redirect, and end on another page than the first.
        said = answer.messages and brief(answer.messages[0])
        unsaid = "redirects with message" if answer.messages else f"redirects to {answer.place}"
        return f"says {said}" if said else unsaid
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
    lists = lists_in(json)
    if seen.shown:
        return f"lists {plural(seen.shown[0])}" if any(lists) else f"returns {words(seen.shown[0])}"
    if lists and not any(lists):
        return "returns empty list"
    checked = [key for it in seen.checks for key in re.findall(r'\["(\w+)"\]', it.actual)[:1]]
    return "returns " + (" and ".join(words(it) for it in list(dict.fromkeys(checked or fields))[:2]) or "json")
