"""A run of one of click's commands, with another before it to give it something to work on."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import tw_command_output as output
import tw_values as values
from tw_click import Parameter
from tw_command_lines import Line, value_of
from tw_extras import Extra
from tw_files import CONTENTS
from tw_plans import Plan
from tw_scene import Scene
from tw_script import Script
from tw_terms import Check, Code, Row, Seen, literal, source_of_call, words
from tw_world import World

MOST_READ = 2


@dataclass(frozen=True)
class Place:
    """Where the commands keep their files: the working folder, unless an option or a variable says."""

    option: str = ""
    variable: str = ""
    # Its name, if that is a file in the temporary folder and not the folder.
    file: str = ""

    def source(self, script: Script) -> str:
        return f"str({script.folder()}{f' / {literal(self.file)}' * bool(self.file)})"


@dataclass(frozen=True)
class Made:
    """A line that stores something, and the line that then shows its subject."""

    line: Line
    reader: Line | None


@dataclass(frozen=True)
class Outcome:
    has_failed: bool
    said: str
    questions: int
    # The line that shows what it stored.
    reader: Line | None


@dataclass(frozen=True)
class Invocation(Plan):
    line: Line
    examples: tuple[Line, ...] = ()
    # Lines that show what is stored, and take nothing.
    readers: tuple[Line, ...] = ()
    before: Made | None = None
    place: Place | None = None
    # What is typed at a question.
    answer: str = ""
    rows: tuple[Row, ...] = ()
    case: str = ""
    extras: tuple[Extra, ...] = ()

    @property
    def code(self) -> Code:
        return self.line.command.code

    @property
    def lines(self) -> list[Line]:
        return [self.before.line, self.line] if self.before else [self.line]

    @property
    def subjects(self) -> list[str]:
        return [word for it in reversed(self.lines) for word in it.subjects()]

    @property
    def afterwards(self) -> list[str]:
        return [it.command.name for it in self.readers]

    @property
    def is_in_folder(self) -> bool:
        kinds = [it.field.kind for line in self.lines for it in line.command.parameters if it.key in line.given]
        return self.place == Place() or "file" in kinds or "folder" in kinds

    @property
    def runner(self) -> str:
        is_shared = self.is_in_folder or self.before or self.readers or self.place
        return "runner" if is_shared else self.line.command.runner

    def write(self, world: World) -> Script:
        script, runner = Script(world, tested=self.code.text), self.line.command.runner
        for row in self.rows:
            script.source(row)
        script.opening += [f"runner = {runner}"] * (self.runner != runner)
        script.contexts += ["runner.isolated_filesystem()"] * self.is_in_folder
        if self.place and self.place.variable:
            script.arrange.append(f"env = {{{literal(self.place.variable)}: {self.place.source(script)}}}")
        script.arrange += dict.fromkeys(it for line in self.lines for it in files_for(line))
        script.arrange += [self.call(script, self.before.line)] if self.before else []
        script.act.append(f"result = {self.call(script, self.line, self.answer)}")
        script.sent = [word for it in self.line.given.values() for word in it]
        script.counts_rows = True
        return script

    def call(self, script: Script, line: Line, answer: str = "") -> str:
        command, place = line.command, self.place or Place()
        first = [literal(place.option), place.source(script)] if place.option else []
        given = [*first, *map(literal, [*command.path * (not command.is_direct), *line.words()])]
        listed = f"{'args=' * (not command.callee)}[{', '.join(given)}]" * bool(given)
        typed = answer and "input=" + literal(f"{answer}\n")
        more = [*command.passed, "env=env" * bool(place.variable), typed]
        return source_of_call(f"{self.runner}.invoke", command.callee, listed, *more)

    def observe(self, scene: Scene, seen: Seen) -> None:
        result = scene.scope["result"]
        if result.exception and not isinstance(result.exception, SystemExit):
            seen.obstacle = f"ends in {type(result.exception).__name__}: {result.exception}"
        has_failed = result.exit_code != 0
        seen.checks.append(Check("==", "result.exit_code", str(result.exit_code)))
        seen.checks += output.checks(scene, result.output, has_failed, self.subjects)
        seen.checks += self.written(scene) if not has_failed else []
        reader, check = next(self.witnesses(scene), (None, None)) if not has_failed else (None, None)
        seen.checks += [check] if check else []
        said = output.phrase(result.output, has_failed, self.subjects)
        seen.result = Outcome(has_failed, said, len(output.QUESTION.findall(result.output)), reader)

    def written(self, scene: Scene) -> Iterator[Check]:
        for it in self.line.command.parameters:
            for name in self.line.given.get(it.key, ()) if it.field.kind == "file" and not it.is_read else ():
                actual = f"Path({literal(name)}).read_text()"
                text = scene.evaluate(f"Path({literal(name)}).is_file()") and scene.speak_text(scene.evaluate(actual))
                yield from [Check("==", actual, text, claim="writes file")] if text else []

    def witnesses(self, scene: Scene) -> Iterator[tuple[Line, Check]]:
        """That a reader now shows what this line is about, or no longer what the one before it was."""
        made = self.before.line.subjects()[:1] if self.before else []
        for reader in (it for it in self.readers if all(one.command != self.line.command for one in self.readers)):
            source = f"{self.call(scene.script, reader)}.output"
            text, name = scene.evaluate(source), reader.command.name
            for word in (it for it in self.line.subjects()[:1] if it in text and it not in made):
                yield reader, Check("in", literal(word), source, claim=f"puts {words(word)} in {name}")
            for word in (it for it in made if self.before and reader == self.before.reader and it not in text):
                yield reader, Check("not in", literal(word), source, claim=f"takes {words(word)} out of {name}")

    def behaviour(self, seen: Seen) -> str:
        outcome: Outcome = seen.result
        done = (
            " and ".join(filter(None, ["fails", outcome.said])) if outcome.has_failed else seen.change or outcome.said
        )
        after = f"after {self.before.line.command.name}" if self.before and outcome.has_failed else ""
        return " ".join(filter(None, [self.line.command.name, self.case and f"with {self.case}", after, done]))

    def is_ordinary(self, seen: Seen) -> bool:
        return not self.case and not (seen.result and seen.result.has_failed)

    def is_telling(self, checks: list[Check], seen: Seen) -> bool:
        outcome: Outcome | None = seen.result
        if outcome is None or outcome.questions > bool(self.answer):
            return False
        # Nothing says what was wrong, so it may be the explorer's mistake.
        is_unexplained = outcome.has_failed and not (outcome.said or self.case)
        return len(checks) > 1 and self.code.entry in seen.entered and not is_unexplained

    def simpler(self, world: World, seen: Seen) -> Iterator[Plan]:
        yield from super().simpler(world, seen)
        yield from [replace(self, before=None)] * bool(self.before)
        yield from [replace(self, answer="")] * bool(self.answer and not seen.result.questions)

    def with_data(self, world: World, seen: Seen) -> Iterator[Plan]:
        yield from (replace(self, rows=(Row(it),)) for it in seen.read[:MOST_READ] if not seen.change)

    def variations(self, world: World, seen: Seen) -> Iterator[Plan]:
        def varied(case: str, **changes: Any) -> Invocation:
            return replace(self, case=" and ".join(filter(None, [self.case, case])), **changes)

        if seen.obstacle:
            return
        if seen.result.questions and not self.answer:
            yield from (varied(f"answer {it}", answer=it[0]) for it in ("yes", "no"))
            return
        # A second option would hide that the first has no effect.
        if " and " in self.case or (self.case and not self.is_telling(seen.checks, seen)):
            return
        for it in self.line.command.parameters:
            yield from (varied(case, line=line) for line, case in self.other_lines(it) if line != self.line)
        if seen.result.questions and self.answer == "y" and not self.case:
            yield varied("answer no", answer="n")
        for model in seen.read[:MOST_READ] if seen.change and not self.rows else ():
            yield varied(f"existing {words(model)}", rows=(Row(model),))

    def other_lines(self, it: Parameter) -> Iterator[tuple[Line, str]]:
        line, noun = self.line, words(it.option or it.field.name)
        given = line.given.get(it.key)
        if it.option and given is not None and not it.field.required:
            return
        yield from ((line.plus(it, one), f"{noun} {one}") for one in it.field.choices)
        if given is None and not it.field.choices:
            shown = [one.given[it.key] for one in self.examples if it.key in one.given][:1]
            is_known = it.is_flag or (values.is_known(it.field) and it.count == 1)
            for value in shown or [value_of(it, line.command) for _ in range(is_known)]:
                yield line.plus(it, *value), noun
        if it.field.kind == "int" and not it.is_flag:
            yield line.plus(it, "0"), f"zero {noun}"
            yield from [(line.plus(it, "-1"), f"negative {noun}")] * bool(it.option)
        if given and self.before and (it.field.kind == "int" or given[0] in self.before.line.subjects()):
            yield line.plus(it, str(values.missing(it.field))), f"unknown {noun}"
        if given and it.count < 0:
            yield line.without(it), f"no {noun}"


def files_for(line: Line) -> Iterator[str]:
    """The statements that make what it reads."""
    named = [(it, name) for it in line.command.parameters for name in line.given.get(it.key, ())]
    yield from (f"Path({literal(name)}).mkdir()" for it, name in named if it.field.kind == "folder")
    for at, name in enumerate(name for it, name in named if it.is_read and it.field.kind == "file"):
        # A second file differs from the first.
        content = CONTENTS[name.rpartition(".")[2]].replace("10", str(10 + 5 * at))
        yield f"Path({literal(name)}).write_text({literal(content)})"
