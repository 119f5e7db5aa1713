"""The request that a run answers, and its records: one line of JSON for each event."""

from __future__ import annotations

import contextlib
import json
import os
import traceback
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tw_loop_resident import Resident

# Suites patch these.
_write, _dumps, _getpid = os.write, json.dumps, os.getpid
MESSAGE_LIMIT = 4000
TREE = os.environ["TW_LOOP_TREE"]


def is_projects(file: str) -> bool:
    return file.startswith(TREE) and "-packages" not in file


class Job:
    """Mirrors `Job` in job.rs."""

    def __init__(self, text: str, resident: Resident | None = None) -> None:
        self.resident = resident
        self.read(text)

    def read(self, text: str) -> None:
        fields = json.loads(text)
        self.framework: str = fields["framework"]
        self.folder: str = fields["folder"]
        self.suite: bool = fields["suite"]
        self.files: list[str] = fields["files"]
        self.ignore: list[str] = fields["ignore"]
        self.tests: list[tuple[str, list[str]]] | None = fields["tests"]
        self.rows: list[tuple[str, list[str], str | None]] = fields["rows"]
        self.measure: list[str] | None = fields["measure"]
        self.fail_fast: bool = fields["fail_fast"]
        self.every_subtest: bool = fields["every_subtest"]
        self.warm: bool = fields["warm"]
        self.variation: int = fields["variation"]
        self.reverse: bool = fields["reverse"]
        flags = os.O_WRONLY | os.O_CREAT | os.O_APPEND
        self._records = os.open(os.path.join(self.folder, "records"), flags, 0o600)
        self._pid = _getpid()
        self._subtests: dict[tuple[str, str], int] = {}

    def wants(self, file: str, name: list[str]) -> bool:
        return self.tests is None or any(file == wanted_file and name == wanted for wanted_file, wanted in self.tests)

    def record(self, event: str, **fields: Any) -> None:
        if _getpid() == self._pid:  # Not a fork that a test let run on.
            _write(self._records, (_dumps({"event": event, **fields}) + "\n").encode())

    def name_subtest(self, test: str, description: str) -> str:
        """Numbers the subtests of one test that describe themselves alike."""
        count = self._subtests[test, description] = self._subtests.get((test, description), 0) + 1
        return f"{description} #{count}" if count > 1 and self.every_subtest else description

    def record_broken(self, file: str | None, error: BaseException) -> None:
        self.record("broken", file=file, message=describe(error)["message"])


def describe(error: BaseException) -> dict[str, Any]:
    """The facts from which tw-loop tells a failed check from a crash."""
    while len(getattr(error, "exceptions", ())) > 0 and hasattr(error, "subgroup"):
        error = error.exceptions[0]  # type: ignore[attr-defined]
    kinds = [kind.__name__ for kind in type(error).__mro__]
    text = "<unprintable>"
    with contextlib.suppress(Exception):
        text = str(error).strip()[:MESSAGE_LIMIT]
    plain = kinds[0] == "AssertionError" and text.startswith("assert ")
    message = text if plain else f"{kinds[0]}: {text}" if text else kinds[0]
    frames = [
        (frame.f_code.co_filename, line or 0, frame.f_code.co_name)
        for frame, line in traceback.walk_tb(error.__traceback__)
    ]
    # Lone surrogates are not valid in JSON text.
    message = message.encode("utf-8", "backslashreplace").decode()
    return {"kinds": kinds, "message": message, "frames": frames}


def never_ran(test: object) -> bool:
    """Whether unittest passed this test by making a coroutine or generator of it."""
    import inspect
    import unittest

    method = getattr(test, getattr(test, "_testMethodName", ""), None)
    if not (inspect.iscoroutinefunction(method) or inspect.isgeneratorfunction(method)):
        return False
    return all(
        getattr(type(test), name, None) is getattr(unittest.TestCase, name, None)
        for name in ("run", "__call__", "_callTestMethod")
    )
