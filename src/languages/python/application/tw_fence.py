"""Stops explored code before it reaches a service, another program, or a file that is not the test's own."""

from __future__ import annotations

import contextlib
import functools
import importlib
import os
import re
import socket
import sys
import tempfile
import traceback
from collections.abc import Callable
from types import CodeType, FrameType
from typing import Any, NoReturn

import tw_loop_cache

NETWORK = "uses the network or an outside service"
FILES = "changes files outside a temporary folder"
HOME = "reads the user's home folder"
NETWORK_EVENTS = ("socket.connect", "socket.getaddrinfo", "socket.gethostbyname", "socket.sendto", "smtplib.connect")
PROGRAM_EVENTS = (
    "subprocess.Popen",
    "os.system",
    "os.exec",
    "os.posix_spawn",
    "os.spawn",
    "os.kill",
    "webbrowser.open",
)
# With the number of leading arguments that are paths.
FILE_EVENTS = {"os.remove": 1, "os.rmdir": 1, "os.mkdir": 1, "os.chmod": 1, "os.truncate": 1, "shutil.rmtree": 1}
FILE_EVENTS.update({"os.rename": 2, "os.link": 2, "os.symlink": 2})
# Their connections are made in C, where no audit event tells of them.
DRIVERS = ("psycopg", "psycopg2", "MySQLdb", "pyodbc", "oracledb", "mariadb")
MAPPERS = ("/sqlalchemy/", "/django/db/")


class Stopped(BaseException):
    """Not an `Exception`, which code would handle by trying again."""


def inside(path: str, folder: str) -> bool:
    return os.path.join(path, "").startswith(os.path.join(folder, ""))


def by_mapper() -> bool:
    frames = traceback.walk_stack(None)
    return any(name in frame.f_code.co_filename for frame, _ in frames for name in MAPPERS)


def is_own_setting(path: str) -> bool:
    """Whether an installed library is looking into its own folder at home, as plotly does into `.plotly`."""
    name = re.match(r"\.(?:config/|cache/)?(\w+)", path)
    frames = traceback.walk_stack(sys._getframe())
    return name is not None and any(f"/site-packages/{name[1]}/" in it.f_code.co_filename for it, _ in frames)


def deletes_files(code: CodeType) -> bool:
    names = set(code.co_names)
    from_storage = "delete" in names and any("storage" in it for it in names)
    return bool(names & {"unlink", "rmtree", "rmdir"}) or {"os", "remove"} <= names or from_storage


class Fence:
    def __init__(self, root: str, has_services: bool) -> None:
        self.root = root
        self.has_services = has_services
        self.temporary = os.path.realpath(tempfile.gettempdir())
        self.home = os.path.expanduser("~")
        self.is_up = False
        self.obstacle = ""
        # The file that it would have changed.
        self.file = ""
        # Where that was met, innermost first.
        self.stack: list[tuple[FrameType, int]] = []
        # A database that outlasts the run was opened, and no mapper tells what is done to it.
        self.has_unwatched_database = False
        self.opened_by_set_up: set[str] = set()
        self.wants_services = False

    def install(self) -> None:
        sys.addaudithook(self.audit)
        for name in ("send", "sendall"):
            self.before(socket.socket, name, self.check_socket)
        self.before(os, "stat", lambda path, *_: self.check_look(path))
        for name in DRIVERS:
            with contextlib.suppress(ImportError):
                self.before(importlib.import_module(name), "connect", self.check_driver)

    def before(self, owner: Any, name: str, check: Callable[..., None]) -> None:
        original = getattr(owner, name)

        @functools.wraps(original)
        def checked(*arguments: Any, **options: Any) -> Any:
            if arguments or name == "connect":
                check(*arguments)
            return original(*arguments, **options)

        # Up to Python 3.10, pathlib keeps `os.stat` in a class, where a function would become a method.
        is_method = isinstance(owner, type)
        setattr(owner, name, checked if is_method else functools.update_wrapper(functools.partial(checked), original))

    def stop(self, obstacle: str) -> NoReturn:
        if not self.obstacle:
            self.obstacle, self.stack = obstacle, list(traceback.walk_stack(sys._getframe()))
        raise Stopped(f"it {obstacle}")

    def is_throwaway(self, database: str) -> bool:
        """Of an SQLite database's name."""
        return database in ("", ":memory:") or "mode=memory" in database or self.is_temporary(database)

    def is_temporary(self, path: str) -> bool:
        path = os.path.abspath(path)
        # In the sandbox, these may lie in the temporary folder. On the user's machine they will not.
        is_users = any(inside(path, it) and not inside(self.temporary, it) for it in (self.root, self.home))
        return inside(path, self.temporary) and not is_users

    def check_socket(self, connection: socket.socket, *_: Any) -> None:
        # A pair of sockets, such as wakes an event loop, has no address.
        if self.is_up and connection.getpeername():
            self.stop(NETWORK)

    def check_driver(self, *_: Any) -> None:
        if not by_mapper():
            self.has_unwatched_database = True
            if self.is_up:
                self.stop(NETWORK)

    def check_read(self, path: Any) -> None:
        if not self.is_up or not isinstance(path, (str, os.PathLike)):
            return
        path = os.path.abspath(path)
        known = [self.root, tw_loop_cache.FOLDER, sys.prefix, sys.base_prefix, *filter(None, sys.path)]
        is_known = self.is_temporary(path) or any(inside(path, it) or inside(it, path) for it in filter(None, known))
        if inside(path, self.home) and not is_known and not is_own_setting(os.path.relpath(path, self.home)):
            self.stop(HOME)

    def check_look(self, path: Any) -> None:
        """Code that deletes files may find none here, and find the user's where its test is run."""
        self.check_read(path)
        if self.is_up and isinstance(path, (str, os.PathLike)) and not self.is_temporary(os.fspath(path)):
            codes = [frame.f_code for frame, _ in traceback.walk_stack(sys._getframe())]
            own = [it for it in codes if inside(it.co_filename, self.root) and "/site-packages/" not in it.co_filename]
            if any(map(deletes_files, own)) and not any("importlib" in it.co_filename for it in codes):
                self.stop(FILES)

    def check_write(self, path: Any) -> None:
        if isinstance(path, int) or path == os.devnull:
            return
        path = os.fsdecode(path)
        is_bytecode = "__pycache__" in path or inside(path, tw_loop_cache.FOLDER or os.devnull)
        if not (is_bytecode or self.is_temporary(path)):
            self.file = self.file or os.path.abspath(path)
            self.stop(FILES)

    def check_sqlite(self, database: str) -> None:
        if self.is_throwaway(database):
            return
        if not inside(os.path.abspath(database.replace("file:", "", 1)), self.root):
            self.stop("opens a database outside the project")
        if by_mapper():
            return
        if self.is_up and database not in self.opened_by_set_up:
            self.stop("uses a database that is not the tests' own")
        self.opened_by_set_up.add(database)
        self.has_unwatched_database = True

    def audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "sqlite3.connect":
            self.check_sqlite(os.fsdecode(arguments[0]))
        elif not self.is_up:
            return
        elif event == "open":
            path, _, flags = arguments
            (self.check_write if flags & (os.O_WRONLY | os.O_RDWR) else self.check_read)(path)
        elif event in ("os.listdir", "os.scandir"):
            self.check_look(arguments[0] or ".")
        elif event in NETWORK_EVENTS:
            self.stop(NETWORK)
        elif event in PROGRAM_EVENTS:
            self.stop("runs another program")
        # A path that is relative to an open folder, as `rmtree` passes them, was checked with that folder.
        elif event in FILE_EVENTS and not (event in ("os.remove", "os.rmdir") and arguments[-1] != -1):
            for path in arguments[: FILE_EVENTS[event]]:
                self.check_write(path)
