"""Makes command lines for a function that reads its own with argparse."""

from __future__ import annotations

import argparse
import itertools
import os
import traceback
from collections.abc import Iterator
from types import FrameType

from tw_fixtures import quoted
from tw_types import FILE_NAME, FOLDER_NAME

VARIABLE = "sys.argv"
LIBRARY = os.path.dirname(argparse.__file__)
MOST_LINES = 24
MOST_CHOICES = 4


def is_at_work(frame: FrameType) -> bool:
    """It runs for argparse, and not for a function that argparse was given."""
    files = (it.f_code.co_filename for it, _ in traceback.walk_stack(frame))
    return argparse.__file__ in itertools.takewhile(lambda it: it.startswith(("<frozen", LIBRARY)), files)


def reads_command_line(frame: FrameType) -> bool:
    return frame.f_code is argparse.ArgumentParser.parse_known_args.__code__ and frame.f_locals["args"] is None


def command_lines(parser: argparse.ArgumentParser, program: str) -> list[str]:
    """In the search's notation: what is required, and that with each option in turn."""
    return [f"[{', '.join([quoted(program), *it])}]" for it in list(arguments(parser))[:MOST_LINES]]


def arguments(parser: argparse.ArgumentParser) -> Iterator[list[str]]:
    # These two print what argparse and the package say, and nothing of the function's.
    actions = [it for it in parser._actions if not isinstance(it, (argparse._HelpAction, argparse._VersionAction))]
    commands = [it for it in actions if isinstance(it, argparse._SubParsersAction)]
    ways = {it: list(spellings(it)) for it in actions if it not in commands}

    def line(chosen: argparse.Action | None = None, way: int = 0) -> list[str]:
        given = (it for it in ways if it.required or it is chosen)
        return [word for it in given for word in ways[it][way if it is chosen else 0]]

    for name, inner in (it for command in commands for it in command.choices.items()):
        yield from ([*line(), quoted(name), *it] for it in arguments(inner))
    yield line()
    yield from (line(it, way) for it in ways for way in range(it.required, len(ways[it])))


def spellings(action: argparse.Action) -> Iterator[list[str]]:
    flag = [quoted(max(action.option_strings, key=len))] if action.option_strings else []
    count = action.nargs if isinstance(action.nargs, int) else 1
    return ([*flag, *[it] * count] for it in values(action)[: MOST_CHOICES if count else 1])


def values(action: argparse.Action) -> list[str]:
    name = action.dest.lower().rstrip("s")
    if action.choices:
        return [quoted(it) for it in action.choices]
    if action.type in (int, float):
        return ['"3"', '"0"']
    if name.startswith("out"):
        return [f"str(no_file(file_name={quoted(name + '.txt')}))"]
    if isinstance(action.type, argparse.FileType) or FILE_NAME.search(name) or name.startswith(("input", "infile")):
        existing = r'str(a_file(file_name="notes.txt", content="one\ntwo\n"))'
        return [existing, 'str(no_file(file_name="missing.txt"))']
    return ["str(a_folder())"] if FOLDER_NAME.search(name) else [quoted(action.dest)]
