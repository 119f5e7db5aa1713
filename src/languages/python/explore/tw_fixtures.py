"""Gives a probe what pytest's fixtures give a test: a temporary folder, variables, input, and captured output."""

from __future__ import annotations

import io
import itertools
import logging
import os
import pathlib
import re
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from types import FrameType
from typing import Any, NoReturn

FOLDER, VARIABLES, OUTPUT, INPUT = "tmp_path", "monkeypatch", "capsys", "sys.stdin"
WORKING_FOLDER, WARNING = "os.chdir", "pytest.warns"
# The events that act on nothing but the paths that they are given.
ON_PATHS = re.compile(
    r"open$|(shutil|glob|tempfile)\.|os\.(listdir|scandir|walk|mkdir|rmdir|remove|rename|link|symlink|chmod|utime|\w+xattr)"
)
MOST_FILES = 6


def paths_among(values: Iterable[Any]) -> list[Any]:
    # A proxy may raise when it is asked for its class.
    return [it for it in values if issubclass(type(it), (str, bytes, os.PathLike))]


def is_in(folder: str, path: Any, start: str = "") -> bool:
    """A relative path counts from `start`."""
    return os.path.normpath(os.path.join(start, os.fsdecode(path))).startswith(folder + "/")


def stays_in(folder: str, event: str, arguments: tuple[Any, ...], start: str = "") -> bool:
    """Whether an audited event acts only inside `folder`. No link leads out, since none can be made."""
    if not ON_PATHS.match(event):
        return False
    paths = paths_among(arguments[: 1 if event == "open" else 2])
    is_open_already = isinstance(arguments[0], int) and arguments[0] > 2
    return all(is_in(folder, it, start) for it in paths) if paths else is_open_already


def quoted(name: object) -> str:
    return repr(str(name)).replace("'", '"') if not {"'", '"'} & set(str(name)) else repr(str(name))


class Terminal(io.TextIOBase):
    """Standard input, until a probe says what is typed."""

    def __init__(self, ask: Callable[[], NoReturn]) -> None:
        self.ask = ask

    def read(self, *_: Any) -> Any:
        self.ask()

    readline = read


class Variables:
    """Answers as pytest's `monkeypatch` does."""

    def __init__(self) -> None:
        self.before: dict[str, str | None] = {}
        # By full name: the holder of an attribute, its name, and what it was.
        self.replaced: dict[str, tuple[Any, str, object]] = {}
        # What each was set to. pytest restores only these, whatever a test then does to them.
        self.given: dict[str, str | None] = {}
        self.first_folder, self.working_folder = os.getcwd(), ""
        self.is_busy = False

    def chdir(self, path: object) -> None:
        self.is_busy = True
        try:
            os.chdir(str(path))
            self.working_folder = str(path)
        finally:
            self.is_busy = False

    def setenv(self, name: str, value: str | None) -> None:
        self.is_busy = True
        try:
            self.given[name] = value
            self.before.setdefault(name, os.environ.get(name))
            os.environ.pop(name, None) if value is None else os.environ.update({name: value})
        finally:
            self.is_busy = False

    def delenv(self, name: str, raising: bool) -> None:
        self.setenv(name, None)

    def setattr(self, target: str, value: object) -> None:
        path, _, name = target.rpartition(".")
        module, _, owner = path.rpartition(".")
        holder = sys.modules.get(path) or getattr(sys.modules[module], owner)
        self.replaced.setdefault(target, (holder, name, vars(holder)[name]))
        setattr(holder, name, value)

    def is_used(self) -> bool:
        return bool(self.before or self.replaced or self.working_folder)

    def undo(self) -> None:
        for name, value in list(self.before.items()):
            self.setenv(name, value)
        for holder, name, was in self.replaced.values():
            setattr(holder, name, was)
        if self.working_folder:
            self.chdir(self.first_folder)
        self.working_folder = ""
        self.before.clear()
        self.given.clear()
        self.replaced.clear()


class Stage:
    def __init__(self) -> None:
        self.root = os.path.realpath(tempfile.mkdtemp(prefix="stage-"))
        self.place = re.compile(re.escape(self.root) + r"/[\d-]+(?:/(.+))?")
        self.numbers = itertools.count()
        self.folders: list[pathlib.Path] = []
        self.variables = Variables()
        self.streams: list[Any] = []
        # The project's code used the folder; it read a listing whose order the file system decides.
        self.is_used = self.is_unordered = False
        # Under a runner, a log does not go to the terminal.
        logging.lastResort = logging.NullHandler()

    def begin(self, terminal: Terminal) -> None:
        self.is_used = self.is_unordered = False
        if not self.streams or any(it.closed or it.buffer.tell() for it in self.streams):
            self.streams = [io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True) for _ in range(2)]
        sys.stdin, (sys.stdout, sys.stderr) = terminal, self.streams

    def fixtures(self, with_folder: bool) -> dict[str, Any]:
        if not with_folder:
            return {VARIABLES: self.variables}
        self.folders.append(pathlib.Path(self.root, f"{os.getpid()}-{next(self.numbers)}"))
        self.folders[-1].mkdir()
        return {VARIABLES: self.variables, FOLDER: self.folders[-1]}

    def end(self) -> None:
        self.variables.undo()
        while self.folders:
            shutil.rmtree(self.folders.pop(), ignore_errors=True)

    def output(self) -> Iterator[tuple[str, str]]:
        """The view of the first stream that was written to, and its text."""
        for name, stream in zip(("out", "err"), self.streams):
            if stream.buffer.tell():
                yield f"{{0}}.readouterr().{name}", stream.buffer.getvalue().decode(errors="replace")
                return

    def allows(self, event: str, arguments: tuple[Any, ...], frame: FrameType) -> bool:
        if not self.folders:
            return False
        # It was audited with its whole path, and then goes by names within folders that it holds open.
        if frame.f_code.co_name.startswith("_rmtree_safe_fd"):
            return True
        return stays_in(self.root, event, arguments, self.variables.working_folder)

    def allows_look(self, frame: FrameType) -> bool:
        """A native look at a file does not show its path, so its caller's variables have to."""
        paths, start = paths_among(frame.f_locals.values()), self.variables.working_folder
        is_relative = bool(start) and all(is_in(self.root, it, start) for it in paths)
        return bool(self.folders) and (is_relative or any(is_in(self.root, it) for it in paths))

    def has_order_by_chance(self) -> bool:
        return self.is_unordered and any(len(it[1] + it[2]) > 1 for it in os.walk(self.folders[0]))

    def source(self, path: object) -> str | None:
        """How a test spells a path in its folder."""
        found = self.place.fullmatch(str(path))
        return found and (f"{FOLDER} / {quoted(found[1])}" if found[1] else FOLDER)

    def looks(self, path: pathlib.Path) -> Iterator[tuple[str, Callable[[], object]]]:
        if path.is_file():
            yield "{0}.read_text()", path.read_text
        elif path.is_dir():
            for file in sorted(it for it in path.rglob("*") if it.is_file())[:MOST_FILES]:
                yield f"({{0}} / {quoted(file.relative_to(path))}).read_text()", file.read_text
            if path not in self.folders:
                yield "{0}.is_dir()", path.is_dir
            yield "sorted(entry.name for entry in {0}.iterdir())", lambda: sorted(os.listdir(path))
        else:
            yield "{0}.exists()", path.exists
