"""Checks of what a command printed, and words for it."""

from __future__ import annotations

import contextlib
import json
import re

from tw_scene import Scene
from tw_terms import MOST_CHECKS, MOST_WORDS, Check, words

MONTHS = "January|February|March|April|May|June|July|August|September|October|November|December"
# Two runs in a row agree on these, and a run on another day does not. A short digest may be all digits.
FLEETING = re.compile(
    r"\d{4}-\d\d-\d\d\S*|\d+:\d\d\S*|\b(?:an?|\d+) \w+ ago\b|\b(?:just now|seconds ago)\b|\b(?:19|20)\d\d\b"
    r"|\b\d+(?:\.\d+)? ?(?:m?s|m|h|sec(?:ond)?s?|min(?:ute)?s?|hours?|days?|years?)\b|\b(?=[a-f]*\d)[0-9a-f]{7,}\b"
    rf"|\b(?:\d+ )?(?:{MONTHS})\b(?: \d+\b)?|\b(?:Mon|Tues?|Wed(?:nes)?|Thu(?:rs)?|Fri|Sat(?:ur)?|Sun)(?:day)?\b"
)
QUESTION = re.compile(r"\[[yY]/[nN]\]:")
# What a message is about, as against what it says.
PARTICULARS = re.compile(r"""(?<!\w)(?:"[^"]*"|'[^']*')|\[.*?\]|\(.*?\)""")
LOOSE_END = re.compile(r"(?:[\s,(:-]|\b(?:at|on|to|and|since)\b)+$")


def lasting(line: str, subjects: list[str]) -> str:
    """The part of a line that says most and holds on any day."""
    parts = FLEETING.split(line)
    if len(parts) == 1:
        return line.strip()
    parts = [LOOSE_END.sub("", it).strip() for it in parts]
    about = [it for it in parts if any(word in it for word in subjects)]
    return next(iter(about), parts[0] * (len(parts[0].split()) > 1))


def is_json(output: str) -> bool:
    with contextlib.suppress(ValueError):
        return isinstance(json.loads(output), (dict, list))
    return False


def shown(output: str, has_failed: bool, subjects: list[str]) -> list[str]:
    """The texts to look for, in their order."""
    # The usage that comes before an error is click's.
    lines = output.strip().splitlines()[-1:] if has_failed else output.splitlines()
    texts = [it for it in dict.fromkeys(lasting(it, subjects) for it in lines) if re.search(r"\w\w", it)]
    if is_json(output):
        texts = [it.rstrip(",") for it in texts if any(word in it for word in subjects)]
    best = sorted(texts, key=lambda it: not any(word in it for word in subjects))[: MOST_CHECKS - 1]
    return [it for it in texts if it in best]


def checks(scene: Scene, output: str, has_failed: bool, subjects: list[str]) -> list[Check]:
    is_whole = re.search(r"\w", output) and not (has_failed or FLEETING.search(output))
    whole = scene.speak_text(output) if is_whole else None
    exact = Check("==", "result.output", whole) if whole else None
    parts = filter(None, map(scene.speak_text, shown(output, has_failed, subjects)))
    return [*filter(None, [exact]), *(Check("in", it, "result.output", exact) for it in parts)]


def phrase(output: str, has_failed: bool, subjects: list[str]) -> str:
    """For a test's name. Empty if there is nothing to check."""
    texts = shown(output, has_failed, subjects)
    # What comes last is the outcome, where the lines are sentences.
    text = re.sub("^Error: ", "", texts[-1]) if texts else ""
    if not has_failed and output.startswith("Usage:"):
        return "prints usage"
    clause = re.split(r"[.!?:,](?: |$)", text if PARTICULARS.match(text) else PARTICULARS.sub("", text))[0].split()
    said = words(" ".join(it for it in clause if it not in subjects).replace("'", "")).split()
    is_sentence = len(clause) > 1 and (len(texts) == 1 or text.endswith((".", "!"))) and not is_json(output)
    if is_sentence and 1 < len(said) <= MOST_WORDS:
        return f"says {' '.join(said)}"
    about = [word for word in subjects if any(word in it for it in texts)]
    return "" if has_failed or not texts else f"prints {words(about[0]) if about else 'result'}"
