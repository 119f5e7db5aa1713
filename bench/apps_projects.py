"""The applications, their modules, and fresh copies to work in.

A project's modules are the two source files of 60 to 300 lines whose lines and branches its own suite covers least,
and of equal ones the longer.
"""

from __future__ import annotations

import hashlib
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from apps_suites import GoTest, Jest, Pytest, Runner
from confinement import Confinement
from harness import git

#: The migrated, empty database that each copy's own is made from.
TEMPLATE = "app"


@dataclass
class App:
    name: str
    runner: type[Runner]
    #: From `folder`.
    modules: list[str]
    #: Where the suite runs.
    folder: str = "."
    variables: dict[str, str] = field(default_factory=dict)
    needs_database: bool = False


APPS = [
    App("microblog", Pytest, ["app/auth/routes.py", "app/main/routes.py"]),
    App(
        "full-stack-fastapi-template",
        Pytest,
        ["app/api/routes/login.py", "app/utils.py"],
        folder="backend",
        variables={"FASTAPI_ENV": "development"},
        needs_database=True,
    ),
    App("react-hot-toast", Jest, ["src/core/toast.ts", "src/core/use-toaster.ts"]),
    App("webhook", GoTest, ["internal/hook/request.go", "internal/middleware/dumper.go"]),
]


@dataclass
class Database:
    #: The folder of the server's socket.
    socket: Path
    name: str

    @property
    def url(self) -> str:
        return f"postgresql://postgres@localhost/{self.name}?host={self.socket}"

    def client(self, program: str, *flags: str) -> None:
        command = [program, f"--host={self.socket}", "--port=5432", "--username=postgres", *flags, self.name]
        subprocess.run(command, check=True, capture_output=True, text=True)

    def drop(self) -> None:
        self.client("dropdb", "--if-exists", "--force")

    def renew(self) -> None:
        self.drop()
        self.client("createdb", f"--template={TEMPLATE}")


@dataclass
class Copy:
    root: Path
    runner: Runner
    #: What the suite needs, beside its toolchain.
    variables: dict[str, str]
    #: What selects its interpreter.
    toolchain: dict[str, str]
    database: Database | None

    def forget_earlier_runs(self) -> None:
        if self.database:
            self.database.renew()


@dataclass
class Places:
    projects: Path
    out: Path
    postgres: Path | None

    @contextmanager
    def copy(self, app: App, folder: Path) -> Iterator[Copy]:
        """A clone in `folder`, which is emptied first. It shares the project's dependencies, read-only."""
        project, root, home, cache = self.projects / app.name, folder / app.name, folder / "home", self.out / "cache"
        shutil.rmtree(folder, ignore_errors=True)
        home.mkdir(parents=True)
        cache.mkdir(exist_ok=True)
        git(folder, "clone", "--quiet", "--no-hardlinks", str(project))
        git(root, "remote", "remove", "origin")
        # No tool may see another's tests, or the mutants.
        confinement = Confinement(root, home, hidden=[self.out], readable=[project])
        variables, toolchain, database = dict(app.variables), {}, None
        if app.runner is Pytest:
            venv = project / ".venv"
            toolchain = {"VIRTUAL_ENV": str(venv), "PATH": f"{venv}/bin:{confinement.environment()['PATH']}"}
            confinement.readable.append((venv / "bin/python").resolve().parents[1])
        elif app.runner is Jest:
            (root / "node_modules").symlink_to(project / "node_modules")
        else:
            confinement.variables["GOCACHE"] = str(cache)
            confinement.writable.append(cache)
        if app.needs_database:
            if not self.postgres:
                raise RuntimeError(f"{app.name} needs --postgres")
            database = Database(self.postgres, f"copy_{hashlib.sha256(bytes(folder)).hexdigest()[:12]}")
            database.renew()
            variables["DATABASE_URL"] = database.url
            confinement.readable.append(self.postgres)
        confinement.variables |= variables | toolchain
        try:
            yield Copy(root, app.runner(confinement, root / app.folder), variables, toolchain, database)
        finally:
            if database:
                database.drop()
