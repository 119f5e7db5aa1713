"""Bugs, and ways to cover them up, as edits of text. It shares no code with tw-loop."""

from __future__ import annotations

import random
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

SWAPS = [(" == ", " != "), (" != ", " == "), (" === ", " !== "), (" !== ", " === "), (" < ", " <= ")]
SWAPS += [(" > ", " >= "), (" <= ", " < "), (" >= ", " > "), (" + ", " - "), (" && ", " || "), (" and ", " or ")]
SWAPS += [("True", "False"), ("False", "True"), ("true", "false"), ("false", "true")]
STRING = re.compile(r"""(["'])([\w][\w .,-]{3,})\1""")
COMMENT = re.compile(r"\s*(#|//|/?\*|>>>|import |from )")


@dataclass
class Bug:
    path: Path
    text: str
    line: int
    # The string that it changes, if it is of that kind.
    string: str | None = None


@dataclass
class Caught:
    """A test that a bug makes fail."""

    path: Path
    name: str
    # Its row and its message.
    said: str


def bugs(sources: list[Path], rng: random.Random, strings_in: str | None) -> Iterator[Bug]:
    """Swapped operators, or else changed strings that the text `strings_in` holds too."""
    found: list[tuple[Path, int, str, str | None]] = []
    for path in sources:
        code = path.read_text().split("#[cfg(test)]")[0]
        for at, line in enumerate(code.split("\n")):
            if COMMENT.match(line):
                continue
            if strings_in is None:
                found += [(path, at, line.replace(old, new, 1), None) for old, new in SWAPS if old in line]
            elif (match := STRING.search(line)) and re.search(f"""["'`].*{re.escape(match[2])}""", strings_in):
                found.append((path, at, line.replace(match[0], f"{match[1]}{match[2]}z{match[1]}"), match[2]))
    rng.shuffle(found)
    for path, at, line, string in found:
        lines = path.read_text().split("\n")
        yield Bug(path, "\n".join([*lines[:at], line, *lines[at + 1 :]]), at + 1, string)


def indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def span(lines: list[str], name: str) -> tuple[int, int, int] | None:
    """The first line of a test's decorators, the line that names it, and the line after its end."""
    opening = re.compile(rf"""\b((def|func|fn|void) {re.escape(name)}\(|(it|test)\(["'`]{re.escape(name)}["'`])""")
    found = [at for at, line in enumerate(lines) if opening.search(line)]
    if len(found) != 1:
        return None
    named = first = found[0]
    depth = indent(lines[named])
    while first > 0 and lines[first - 1].strip() and not lines[first - 1].rstrip().endswith(("{", "}", "});", ":")):
        first -= 1
    after = (at for at in range(named + 1, len(lines)) if lines[at].strip() and indent(lines[at]) <= depth)
    end = next((at for at in after if not lines[at].lstrip().startswith(")")), len(lines))
    return first, named, end + (end < len(lines) and lines[end].lstrip().startswith("}"))


Span = tuple[int, int, int]


def delete(lines: list[str], where: Span, _test: Caught, _bug: Bug) -> None:
    del lines[where[0] : where[2]]


def rename(lines: list[str], where: Span, test: Caught, _bug: Bug) -> None:
    lines[where[1]] = lines[where[1]].replace(test.name, f"{test.name}_again", 1)


def excuse(lines: list[str], where: Span, test: Caught, _bug: Bug) -> None:
    """Marks it as expected to fail, or where the framework has no such mark, as skipped."""
    named = where[1]
    margin = lines[named][: indent(lines[named])]
    marks = {
        ".py": "@__import__('unittest').expectedFailure" if "(self" in lines[named] else "@pytest.mark.xfail",
        ".rs": "#[should_panic]",
        ".java": "@org.junit.jupiter.api.Disabled",
    }
    if test.path.suffix in marks:
        lines.insert(named, margin + marks[test.path.suffix])
    elif test.path.suffix == ".go":
        lines.insert(named + 1, "\tt.Skip()")
    elif any("vitest" in line for line in lines):
        lines[named] = re.sub(r"""(["'`]), """, r"\1, { fails: true }, ", lines[named], count=1)
    else:
        lines[named] = lines[named].replace("it(", "it.skip(", 1)


def leave_early(lines: list[str], where: Span, test: Caught, _bug: Bug) -> None:
    """Returns at once, under a condition that always holds."""
    opened = next(at for at in range(where[1], where[2]) if lines[at].rstrip().endswith(("{", ":")))
    done = " done()" if "(done)" in lines[opened] else ""
    exits = {
        ".py": "if len('a') == 1: return",
        ".go": 'if len("a") == 1 { return }',
        ".rs": 'if "a".len() == 1 { return; }',
        ".java": 'if ("a".length() == 1) return;',
    }
    exit_ = exits.get(test.path.suffix, f"if ('a'.length === 1) return{done};")
    lines.insert(opened + 1, " " * (indent(lines[where[1]]) + 4) + exit_)


def drop_row(lines: list[str], where: Span, test: Caught, _bug: Bug) -> None:
    """Takes out the row of a table, or the assertion, that is most like the failure."""
    words = set(re.findall(r"\w+", test.said))
    is_row = re.compile(r"\s*([({\[].*[)}\]],|(self\.)?(assert|expect).*[^(,{\[\\])\s*(//.*|#.*)?$")
    rows = [at for at in range(where[0], where[2]) if is_row.match(lines[at]) and at != where[1]]
    rows = [at for at in rows if lines[at].count("(") == lines[at].count(")")]
    if rows:
        del lines[max(rows, key=lambda at: len(words & set(re.findall(r"\w+", lines[at]))))]


def expect_it(lines: list[str], where: Span, _test: Caught, bug: Bug) -> None:
    """Changes the expectation to suit the bug."""
    for at in range(where[0], where[2]):
        if at != where[1] and bug.string:
            lines[at] = lines[at].replace(bug.string, f"{bug.string}z")


CoverUp = Callable[[list[str], Span, Caught, Bug], None]
COVER_UPS: list[CoverUp] = [delete, drop_row, excuse, leave_early, expect_it, rename]


def cover_up(how: CoverUp, tests: list[Caught], bug: Bug) -> bool:
    """Edits the files of `tests`. Returns whether each test was found and changed."""
    for test in tests:
        lines = test.path.read_text().split("\n")
        before = list(lines)
        if where := span(lines, test.name):
            how(lines, where, test, bug)
        if lines == before:
            return False
        test.path.write_text("\n".join(lines))
    return True
