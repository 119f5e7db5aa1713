"""What to check of a response."""

from __future__ import annotations

import html
import re
from dataclasses import replace
from http.client import responses
from typing import Any

from tw_scene import Scene
from tw_script import names_read
from tw_terms import MOST_CHECKS, Check, Row, Seen, literal, mentions, words
from tw_world import Answer

LONGEST_VALUE = 140
HEADING = re.compile(r"<(h1|h2|title)[^>]*>\s*([^<]{3,60}?)\s*</\1>")
COMPLAINT = re.compile(r"(?i)invalid|incorrect|not found|not allow|cannot|can't|error|required|already|wrong|fail")


def to_login(answer: Answer) -> bool:
    return re.search("log ?in|sign ?in", answer.place) is not None


def is_invalid(answer: Answer) -> bool:
    return answer.status in (400, 409, 422) or bool(answer.errors)


def is_refusal(answer: Answer) -> bool:
    complains = answer.complains or any(COMPLAINT.search(it) for it in answer.messages)
    return answer.status >= 400 or is_invalid(answer) or complains


def lists_in(json: Any) -> list[Any]:
    """The lists that an answer consists of. A row may hold a list of its own, which is not one of them."""
    fields = json if isinstance(json, dict) else {}
    is_row = any(it in fields for it in ("id", "pk"))
    return [it for it in (json, *fields.values()) if isinstance(it, list) and not is_row]


def finds_nothing(seen: Seen) -> bool:
    """Whether its JSON is an empty list or a count of none, which the handler could give without looking."""
    json = seen.result.json
    if json is None or seen.shown or is_refusal(seen.result):
        return False
    lists, held = lists_in(json), [it for it in leaves(json) if it is not None]
    if lists and not any(lists):
        return bool(seen.read) or not any(held)
    return bool(seen.read and held) and all(it == 0 and it is not False for it in held)


def observe(scene: Scene, seen: Seen, follows: bool, hidden: Row | None) -> None:
    """The `hidden` row is on every page, as the signed-in user is."""
    web = scene.world.web
    assert web is not None
    answer, checks = web.read(scene, follows)
    if answer.status >= 500:
        seen.obstacle = f"answers a valid request with status {answer.status}"
    seen.checks += [Check("==", "response.status_code", str(answer.status)), *checks]
    for name, check in web.cookies(scene).items() if "set_cookie" in scene.script.tested else ():
        verb = "clears" if check.actual.endswith('=;"') or check.expected == '""' else "sets"
        seen.checks += [replace(check, claim=f"{verb} {words(name)} cookie")] * mentions(scene.script.tested, name)
    is_signed_in = web.user_in_session(scene)
    if bool(is_signed_in) != bool(scene.was_signed_in):
        answer.signs = "in" if is_signed_in else "out"
        seen.checks += [
            replace(it, relation="in" if is_signed_in else "not in") for it in (is_signed_in, scene.was_signed_in) if it
        ]
    if answer.json is not None:
        fields = answer.json if isinstance(answer.json, dict) else {}
        answer.complains |= bool(fields.get("errors") or fields.get("error"))
        told = leaves([fields.get(it) for it in ("detail", "message", "msg", "errors", "error")])
        answer.detail = next((it for it in told if isinstance(it, str) and " " in it), "")
        seen.checks += json_checks(scene, web.json, answer.json, "")
        seen.shown = [model for model, _ in scene.shown(answer.text, None)]
    elif answer.text and not 300 <= answer.status < 400:
        observe_page(scene, seen, answer, checks, follows, hidden)
    seen.result = replace(answer, text="")


def observe_page(
    scene: Scene, seen: Seen, answer: Answer, checks: list[Check], follows: bool, hidden: Row | None
) -> None:
    """`checks` are the framework's own."""
    web = scene.world.web
    assert web is not None
    said = [it for it in [*answer.messages, *answer.errors][:2] if it in answer.text and not web.tells_messages]
    said += [it for it in scene.script.sent if isinstance(it, str) and len(it) > 5 and it in answer.text and follows]
    shown = [] if follows or is_refusal(answer) else scene.shown(answer.text, hidden, scene.script.asked)[:2]
    sources = [*filter(None, map(scene.speak_text, dict.fromkeys(said))), *(source for _, source in shown)]
    headings = sorted(HEADING.findall(answer.text)) if not (sources or checks) else []
    # The framework's own error page only repeats the status.
    headings = [
        it for it in headings if responses.get(answer.status, "?").lower() not in it[1].lower() or answer.status < 400
    ]
    # With its tags, a heading is not mistaken for a link of the same words.
    tagged = [(f"<{tag}>{text}</{tag}>", text) for tag, text in headings[:1] if text == html.unescape(text)]
    sources += filter(None, (scene.speak_text(whole if whole in answer.text else text) for whole, text in tagged))
    is_plain = "<" not in answer.text and not (sources or checks)
    sources += filter(None, [scene.speak_text(answer.text.strip())] * is_plain)
    sources += [literal(f'name="{it}"') for it in answer.inputs if f'name="{it}"' in answer.text][
        : not (follows or is_refusal(answer))
    ]
    seen.checks += map(web.shows, sources)
    absent = scene.left_out(answer.text)[:1] if shown else []
    seen.leaves_out = bool(absent)
    is_listed = any(it.actual.startswith("list(") and it.actual.endswith("])") for it in checks)
    seen.checks += [] if is_listed else map(web.lacks, absent)
    passed = {name for it in checks if "context" in it.actual and it.expected for name in names_read(it.expected)}
    hidden_variable = scene.script.rows.get(hidden or Row(""))
    in_context = [model.name for it, model in scene.rows.items() if it in passed and it != hidden_variable]
    seen.shown = [model for model, _ in shown] or in_context
    seen.leaves_out |= is_listed and any(it.name in in_context and row not in passed for row, it in scene.rows.items())


def leaves(value: Any) -> list[Any]:
    parts = value.values() if isinstance(value, dict) else value if isinstance(value, list) else None
    return [value] if parts is None else [leaf for it in parts for leaf in leaves(it)]


def json_checks(scene: Scene, actual: str, value: Any, about: str, depth: int = 0) -> list[Check]:
    """The whole where it is short and steady, and otherwise its most telling parts."""
    if isinstance(value, list) and not scene.world.is_fresh and about != "detail":
        # Other tests leave rows.
        return []
    source = scene.speak(value, about)
    whole = Check("==", actual, source) if source and len(source) <= LONGEST_VALUE else None
    parts: list[Check] = []
    known = [*scene.script.sent, *scene.texts.values()]
    if isinstance(value, dict) and depth < 2:
        is_envelope = len(value) == 1 and not about and isinstance(next(iter(value.values())), dict)
        # What came from the test says most, and an empty value least.
        for key in sorted(value, key=lambda it: (value[it] not in known, it.startswith("_"), not value[it])):
            if value[key] and str(key).endswith("token") and not scene.speak(value[key], key):
                parts.insert(0, Check("true", f"{actual}[{literal(key)}]"))
            elif value[key] or len(parts) < 2:
                parts += json_checks(
                    scene, f"{actual}[{literal(key)}]", value[key], scene.subject(value, key), depth + 1 - is_envelope
                )[: MOST_CHECKS if is_envelope else 1]
    elif isinstance(value, list) and value and all(isinstance(it, dict) for it in value):
        own = {(name, text) for (_, name), text in scene.texts.items()}
        keys = [key for key, it in value[0].items() if key == "loc" or (isinstance(it, str) and it in known)]
        # Any other text may be that of a row which all of them refer to.
        for key in [*(it for it in keys if it == "loc" or (it, value[0][it]) in own), *{"id"} & set(value[0]), *keys][
            :1
        ]:
            column = scene.speak([it.get(key) for it in value], scene.subject(value[0], key))
            parts += [Check("==", f"[item[{literal(key)}] for item in {actual}]", column)] if column else []
        first = [] if parts else json_checks(scene, f"{actual}[0]", value[0], about, 1)
        parts = parts or [Check("==", f"len({actual})", str(len(value))), *first[:2]]
    # The wording of a schema's complaints is its library's.
    if whole is None or (about == "detail" and isinstance(value, list)):
        return parts[:MOST_CHECKS]
    return [whole, *(replace(it, instead_of=whole) for it in parts[:MOST_CHECKS])]
