"""The command lines that a project's docs and tests show, and values for those that they do not."""

from __future__ import annotations

import ast
import contextlib
import functools
import glob
import os
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, replace

import tw_values as values
from tw_click import Command, Parameter, invocations
from tw_files import extension_read
from tw_project import Project, text_of
from tw_terms import Unbuildable, words
from tw_world import World

MOST_DOCUMENTS = 30
# A placeholder, the shell's own syntax, a place on the reader's machine, or a time of day, which may be yet to come.
NO_VALUE = re.compile(r"[<>|\[\]{}$`&;]|\.\.\.|^[~/]|^[A-Z_]{3,}$|^\d\d?:\d\d(:\d\d)?$")
SCRIPT = re.compile(r"""([\w-]+) ?= ?["']?[\w.]+:\w+""")


@dataclass(frozen=True)
class Line:
    command: Command
    # The words of each parameter, by its key. A flag has none.
    given: dict[str, tuple[str, ...]]

    def words(self) -> list[str]:
        """Those after the command's name."""
        known = [it for it in self.command.parameters if it.key in self.given]
        return [word for it in known for word in (*filter(None, [it.option]), *self.given[it.key])]

    def subjects(self) -> list[str]:
        """The words that say what it is about, those of its arguments first."""
        texts = [it for it in self.command.parameters if it.field.kind == "text" and not it.field.choices]
        given = [word for it in sorted(texts, key=lambda it: bool(it.option)) for word in self.given.get(it.key, ())]
        return [it for it in given if re.match(r"[^\W\d]\w\w", it)]

    def plus(self, parameter: Parameter, *given: str) -> Line:
        return replace(self, given={**self.given, parameter.key: given})

    def without(self, parameter: Parameter) -> Line:
        return replace(self, given={key: it for key, it in self.given.items() if key != parameter.key})


@functools.lru_cache(maxsize=None)
def manual(project: Project) -> str:
    root = glob.escape(project.root)
    names = ("README*", "docs/**/*.md", "docs/**/*.rst")
    files = [it for name in names for it in sorted(glob.glob(os.path.join(root, name), recursive=True))]
    return "\n".join(map(text_of, files[:MOST_DOCUMENTS]))


@functools.lru_cache(maxsize=None)
def programs(project: Project) -> str:
    """A pattern for how the project's own is started. Its docs run others too, such as `git add`."""
    packaging = "\n".join(text_of(os.path.join(project.root, it)) for it in ("pyproject.toml", "setup.py", "setup.cfg"))
    package = project.module_name(project.target).partition(".")[0]
    names = "|".join(map(re.escape, [*SCRIPT.findall(packaging), package, package.replace("_", "-"), "flask"]))
    return rf"(?:python3? (?:-m )?|\./)?(?:{names})(?:\.py)?"


def examples(world: World, command: Command) -> list[Line]:
    lines = (parse(command, it) for it in (*in_docs(world.project, command), *in_tests(world, command)))
    return list({tuple(it.words()): it for it in lines if it}.values())


def in_docs(project: Project, command: Command) -> Iterator[list[str]]:
    # Without a prompt, a sentence may start like a command line.
    start = " ".join([r"\$", programs(project), *map(re.escape, command.path)])
    text = f"{command.doc}\n{manual(project)}".replace("\\\n", " ")
    for rest in re.findall(rf"(?m)^\s*{start}( .*)?$", text):
        with contextlib.suppress(ValueError):
            yield shlex.split(rest, comments=True)


def in_tests(world: World, command: Command) -> Iterator[list[str]]:
    path = list(command.path)
    for call in invocations(world):
        first = call.args[0] if call.args else None
        is_direct = getattr(first, "attr", getattr(first, "id", "")) == command.code.function
        for node in [*call.args, *(it.value for it in call.keywords if it.arg == "args")]:
            given = [getattr(it, "value", None) for it in node.elts] if isinstance(node, ast.List) else [None]
            texts = [it for it in given if isinstance(it, str) and not values.MEANT_TO_FAIL.search(it)]
            if texts == given and (is_direct or (path and texts[: len(path)] == path)):
                yield texts if is_direct else texts[len(path) :]


def parse(command: Command, given: list[str]) -> Line | None:
    """Without what would not hold in a test. None if the command would not take it."""
    options = {spelling: it for it in command.parameters for spelling in it.spellings}
    left = [part for it in given for part in (it.split("=", 1) if it.startswith("--") else [it])]
    found: list[tuple[Parameter, list[str]]] = []
    loose: list[str] = []
    while left:
        word = left.pop(0)
        if word in options:
            found.append((options[word], left[: options[word].count]))
            del left[: options[word].count]
        elif re.match(r"-\D", word):
            return None
        else:
            loose.append(word)
    for it in (it for it in command.parameters if not it.option and loose):
        count = len(loose) if it.count < 0 else it.count
        found.append((it, loose[:count]))
        del loose[:count]
    line = Line(command, {})
    for it, own in found:
        if it.field.kind in ("file", "folder"):
            line = line.plus(it, *value_of(it, command))
        elif len(own) >= it.count and not any(map(NO_VALUE.search, own)):
            line = line.plus(it, *own)
    return None if loose else line


def value_of(it: Parameter, command: Command) -> tuple[str, ...]:
    name = words(it.field.name).replace(" ", "-")
    if it.is_flag:
        return ()
    if it.field.kind in ("file", "folder"):
        return (name if it.field.kind == "folder" else f"{name}.{extension_read(command.code.text)}",)
    if not (values.is_known(it.field) or it.field.choices) or it.count > 1:
        raise Unbuildable(f"`{it.field.name}`")
    is_first = it.field.kind == "text" or re.search("(^|_)(id|index|number)$", it.field.name)
    index = 0 if is_first or re.search("^(from|start|since)", name) else 1
    return ("Ada" if name == "name" else str(values.sent(it.field, index, "")),)


def plain(command: Command, example: Line | None = None, subject: str = "") -> Line:
    """With no option that it can do without. A text that it needs is the `subject`, if there is one."""
    line = Line(command, {})
    for it in command.parameters:
        shown = example.given.get(it.key) if example and (it.field.required or not it.option) else None
        if subject and it.field.required and it.field.kind == "text" and not (it.field.choices or it.is_flag):
            shown, subject = (subject,), ""
        if shown is not None or it.field.required:
            line = line.plus(it, *(value_of(it, command) if shown is None else shown))
    return line
