"""Keeps what a model wrote, commands or tests, within one copy of a project. It needs `bwrap` on PATH."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path


@dataclass
class Confinement:
    """No network, none of the user's variables, and a home of its own, which is also its `/tmp`."""

    root: Path
    home: Path
    variables: dict[str, str] = field(default_factory=dict)
    #: Folders that look empty, as the user's home does, but for the paths below.
    hidden: list[Path] = field(default_factory=list)
    readable: list[Path] = field(default_factory=list)
    writable: list[Path] = field(default_factory=list)

    def environment(self) -> dict[str, str]:
        return {"PATH": os.environ["PATH"], "LANG": "C.UTF-8", "HOME": str(self.home), **self.variables}

    def flags(self) -> list[str]:
        """For `bwrap`."""
        flags = ["--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "--bind", str(self.home), "/tmp"]
        for folder in (Path("/run"), Path.home(), *self.hidden):
            flags += ["--tmpfs", str(folder)]
        for path in self.readable:
            flags += ["--ro-bind", str(path), str(path)]
        for path in (self.root, self.home, *self.writable):
            flags += ["--bind", str(path), str(path)]
        return [*flags, "--unshare-net", "--unshare-pid", "--cap-drop", "ALL", "--die-with-parent", "--new-session"]

    def run(self, command: Sequence[str], folder: Path, seconds: float) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            ["bwrap", *self.flags(), *command],
            cwd=folder,
            env=self.environment(),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=seconds,
            check=False,
        )
